"""Opening a file or a folder as whatever it holds."""

import re
from collections.abc import Callable, Iterator, Set
from dataclasses import replace
from pathlib import Path

import polars as pl

from nbswarm.errors import BadInput, NotFound
from nbswarm.tables import limits
from nbswarm.tables.arff import open_arff
from nbswarm.tables.decoding import text_blocks
from nbswarm.tables.delimited import open_delimited
from nbswarm.tables.excel import open_excel
from nbswarm.tables.folders import files_under, visible
from nbswarm.tables.names import Names, listed, tidy
from nbswarm.tables.records import open_json, open_json_lines
from nbswarm.tables.source import Chunk, Request, Source, text_cells

_ARFF = re.compile(rb"(?:\s|%.*)*+@relation\s", re.I)
_JSON = re.compile(rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')
_OTHER_FORMATS = {
    "HTML or XML": re.compile(rb"\s*<(\?xml|!doctype|html|table)[\s>]", re.I),
    "LIBSVM's index:value pairs": re.compile(rb"[-+\d.]+( \d+:[-+\d.e]+){2,} *\n"),
}
_NEVER_TEXTS = (".csv", ".csv.gz", ".tsv", ".parquet", ".xlsx", ".arff", ".jsonl")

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
    opener = _TEXT_FORMATS.get(suffix, open_delimited)
    return (_by_content(request) if opener is open_delimited else opener)(request)


def _by_content(request: Request) -> Callable[[Request], Source]:
    """Browsers and editors add .txt to anything."""
    if request.options.delimiter or request.one_feature:  # a message may start with anything
        return open_delimited
    start = next(text_blocks(request), b"")
    for what, pattern in _OTHER_FORMATS.items():
        if pattern.match(start):
            raise BadInput(f"{request.name} holds {what}, not a table; save it as CSV or .xlsx")
    if found := _JSON.match(start):
        return open_json if found[1] else open_json_lines
    return open_arff if _ARFF.match(start) else open_delimited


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

    return Source(names, chunks, declares_types=True)


def _flat(column: pl.Series) -> list[pl.Series]:
    if column.dtype != pl.Struct:
        return [column]
    fields = column.struct.unnest()
    return [flat for field in fields for flat in _flat(field.alias(f"{column.name}.{field.name}"))]


def _inside(request: Request, path: Path) -> Request:
    name = f"{request.name}/{path.relative_to(request.path).as_posix()}"
    return replace(request, path=path, name=name)


def _open_folder(request: Request) -> Source:
    entries = visible(request.path)
    if classes := [entry for entry in entries if entry.is_dir()]:
        if loose_files := [entry.name for entry in entries if not entry.is_dir()]:
            request.note(f"files outside the class folders were skipped: {listed(loose_files)}")
        return _open_documents(request, classes)
    if files := [entry for entry in entries if entry.name.lower().endswith(SUFFIXES)]:
        if others := [entry.name for entry in entries if entry not in files]:
            request.note(f"files that are not tables were skipped: {listed(others)}")
        return _open_parts([_inside(request, file) for file in files])
    raise BadInput(f"{request.name} holds no table files, and no folder of texts for each class")


def _open_documents(request: Request, classes: list[Path]) -> Source:
    files = [(file, folder.name) for folder in classes for file in files_under(folder)]
    if files and all(file.name.lower().endswith(_NEVER_TEXTS) for file, _ in files):
        raise BadInput(
            f"the subfolders of {request.name} hold tables, not the texts of a class; "
            "give one table, or the folder that the tables are in"
        )
    splits = [folder for folder in classes if re.search(r"(^|[-_])(train|test)$", folder.name)]
    if len(splits) == 2 and all(any(map(Path.is_dir, visible(folder))) for folder in splits):
        raise BadInput(
            f"in {request.name}, {listed([folder.name for folder in splits])} are splits, not "
            "classes; give one of those folders"
        )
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
