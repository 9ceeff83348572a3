"""Opening a file or a folder as whatever it holds."""

from collections.abc import Iterator, Set
from dataclasses import replace
from pathlib import Path

import msgspec
import polars as pl

from nbswarm.errors import BadInput, NotFound
from nbswarm.tables import limits
from nbswarm.tables.arff import open_arff
from nbswarm.tables.decoding import text_blocks
from nbswarm.tables.delimited import open_delimited
from nbswarm.tables.excel import open_excel
from nbswarm.tables.names import Names, listed, tidy
from nbswarm.tables.records import open_json, open_json_lines
from nbswarm.tables.source import Chunk, Request, Source, text_cells

KINDS_KEY = "nbswarm.kinds"  # in the metadata of a folder that was packed for upload

_TEXT_FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt", ".data"), open_delimited),
    ".json": open_json,
    ".jsonl": open_json_lines,
    ".ndjson": open_json_lines,
    ".arff": open_arff,
}
SUFFIXES = (
    *(suffix + ".gz" for suffix in _TEXT_FORMATS),
    *_TEXT_FORMATS,
    *(".parquet", ".xlsx", ".xlsm", ".xls", ".ods"),
)


def stem(path: Path) -> str:
    """A file's name without its ending, of one part or two: 'iris' for iris.csv.gz."""
    suffix = next((suffix for suffix in SUFFIXES if path.name.lower().endswith(suffix)), None)
    return path.name[: -len(suffix)] if suffix else path.name if path.is_dir() else path.stem


def open_source(request: Request) -> Source:
    path = request.path
    if path.is_dir():
        return _open_folder(request)
    if not path.is_file():
        raise NotFound(f"there is no file {request.name}")
    limits.check_size(request.name, path.stat().st_size)
    with path.open("rb") as file:
        magic = file.read(4)
    # Binary formats go by content, since a CSV file named .xls is a common sight.
    if magic == b"PAR1":
        return _open_parquet(request)
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return open_excel(request)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    return _TEXT_FORMATS.get(suffix, open_delimited)(request)


def _open_parquet(request: Request) -> Source:
    def read(start: int, rows: int) -> list[pl.Series]:
        # A scan for each slice, so that the pages mapped for the last one are given back.
        try:
            scan = pl.scan_parquet(request.path, glob=False, hive_partitioning=False)
            columns = scan.slice(start, rows).collect().get_columns()
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            raise BadInput(f"{request.name} is a damaged or incomplete Parquet file") from None
        # pandas stores a shuffled or filtered index as a last column, where the target belongs.
        return [
            flat for c in columns if not c.name.startswith("__index_level_") for flat in _flat(c)
        ]

    names = tidy(column.name for column in read(0, 0))
    limits.check_width(request.name, len(names))
    if not names:
        raise BadInput(f"{request.name} is empty")

    def chunks(plain: Set[int]) -> Iterator[Chunk]:
        start, step = 0, limits.batch_rows(len(names))
        while rows := len((columns := read(start, 4 * step))[0]):
            for at in range(0, rows, step):
                numbers = range(start + at + 1, start + min(at + step, rows) + 1)
                yield Chunk([c.slice(at, step) for c in columns], numbers, request.name, "row")
            start += rows

    packed = pl.read_parquet_metadata(request.path).get(KINDS_KEY)
    if packed is None:
        return Source(names, chunks)
    try:
        return Source(names, chunks, msgspec.json.decode(packed, type=dict[str, str]))
    except msgspec.DecodeError:
        raise BadInput(f"{request.name} has damaged {KINDS_KEY} metadata") from None


def _flat(column: pl.Series) -> list[pl.Series]:
    if column.dtype != pl.Struct:
        return [column]
    fields = column.struct.unnest()
    return [flat for field in fields for flat in _flat(field.alias(f"{column.name}.{field.name}"))]


def _visible(folder: Path) -> list[Path]:
    litter = ("thumbs.db", "desktop.ini", "_success", "__macosx")
    return sorted(
        path
        for path in folder.iterdir()
        if not path.name.startswith((".", "~$")) and path.name.lower() not in litter
    )


def _inside(request: Request, path: Path) -> Request:
    name = f"{request.name}/{path.relative_to(request.path).as_posix()}"
    return replace(request, path=path, name=name)


def _open_folder(request: Request) -> Source:
    entries = _visible(request.path)
    if classes := [entry for entry in entries if entry.is_dir()]:
        if loose_files := [entry.name for entry in entries if not entry.is_dir()]:
            request.note(f"files outside the class folders were skipped: {listed(loose_files)}")
        return _open_documents(request, classes)
    if files := [entry for entry in entries if entry.name.lower().endswith(SUFFIXES)]:
        if others := [entry.name for entry in entries if entry not in files]:
            request.note(f"files that are not tables were skipped: {listed(others)}")
        return _open_parts([_inside(request, file) for file in files])
    raise BadInput(f"{request.name} holds no table files, and no folder of texts for each class")


def _files_under(folder: Path) -> Iterator[Path]:
    for entry in _visible(folder):
        if entry.is_file():
            yield entry
        elif entry.is_dir() and not entry.is_symlink():
            yield from _files_under(entry)


def _open_documents(request: Request, classes: list[Path]) -> Source:
    files = [(file, folder.name) for folder in classes for file in _files_under(folder)]
    limits.check_size(request.name, sum(file.stat().st_size for file, _ in files))

    def chunks(plain: Set[int]) -> Iterator[Chunk]:
        rows, size = [], 0
        for number, (file, label) in enumerate(files, 1):
            text = b"".join(text_blocks(_inside(request, file))).decode().strip()
            rows.append((text, label))
            size += len(text)
            if size > limits.BLOCK_BYTES or number == len(files):
                numbers = range(number - len(rows) + 1, number + 1)
                yield Chunk(text_cells(rows), numbers, request.name, "file")
                rows, size = [], 0

    return Source(["text", "label"], chunks, {"text": "text"}, declares_missing=True)


def _open_parts(parts: list[Request]) -> Source:
    """Several files with the same columns, in any order, as one table."""
    first = open_source(parts[0])

    def chunks(plain: Set[int]) -> Iterator[Chunk]:
        for part in parts:
            source = first if part is parts[0] else open_source(part)
            own = Names(source.columns)
            order = [own.match(name) or "" for name in first.columns]
            if sorted(order) != sorted(source.columns):
                raise BadInput(
                    f"{part.name} has the columns {listed(source.columns)}, but {parts[0].name} "
                    f"has {listed(first.columns)}; the files of one folder must agree"
                )
            for chunk in source.chunks(plain if order == source.columns else frozenset()):
                by_name = dict(zip(source.columns, chunk.cells, strict=True))
                yield replace(chunk, cells=[by_name[name] for name in order])

    return replace(first, chunks=chunks)
