"""Writing predictions beside the rows that they are for."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

from nbswarm.errors import BadInput, TooLarge
from nbswarm.tables.names import add_name

Batch = tuple[pl.DataFrame, Sequence[Any], np.ndarray]

# A spreadsheet runs a cell that starts like this, unless it is a number or a lone sign.
_FORMULA = r"^(?:\s*[=+@-]|[\t\r])"
_HARMLESS = r"^\s*[+-]?(?:[\d.,]+(?:[eE][+-]?\d+)?%?)?\s*$"
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?", re.A)
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_LETTERS = 1_048_576, 16_384, 32_767


def check_output(path: Path) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise BadInput(f"can't write {path}: its name must end in one of {', '.join(_WRITERS)}")
    if path.is_dir():
        raise BadInput(f"can't write {path}: it is a folder")
    if not path.parent.is_dir():
        raise BadInput(f"can't write {path}: there is no folder {path.parent}")


def write_predictions(path: Path, batches: Iterable[Batch], classes: Sequence[Any]) -> None:
    """Write the rows with `prediction` and a `probability_CLASS` for each class, or nothing."""
    check_output(path)
    try:
        with TemporaryDirectory(dir=path.parent, prefix=".nbswarm-") as folder:
            draft = Path(folder, path.name)
            _WRITERS[path.suffix.lower()](draft, _frames(batches, classes))
            draft.replace(path)
    except PermissionError:
        raise BadInput(f"can't write {path}: it is open in another program, or read-only") from None


def _frames(batches: Iterable[Batch], classes: Sequence[Any]) -> Iterator[pl.DataFrame]:
    for rows, labels, probabilities in batches:
        taken = dict.fromkeys(rows.columns)
        added = [pl.Series(add_name(taken, "prediction"), labels, strict=False)]
        for label, column in zip(classes, np.asarray(probabilities).T, strict=True):
            added.append(pl.Series(add_name(taken, f"probability_{label}"), column))
        yield rows.hstack(added)


def _writable(cells: pl.Series) -> pl.Series:
    """Anything that is not a number or a boolean, as text."""
    if cells.dtype.is_numeric() or cells.dtype in (pl.String, pl.Boolean):
        return cells
    texts = [None if cell is None else str(cell) for cell in cells.to_list()]
    return pl.Series(cells.name, texts, pl.String)


def _defused(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells
    risky = (cells.str.contains(_FORMULA) & ~cells.str.contains(_HARMLESS)).fill_null(False)
    return ("'" + cells).zip_with(risky, cells).alias(cells.name) if risky.any() else cells


def _write_delimited(path: Path, frames: Iterable[pl.DataFrame]) -> None:
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    with path.open("wb") as file:
        for index, frame in enumerate(frames):
            if index == 0:
                header = pl.DataFrame([_defused(pl.Series(frame.columns))]).transpose()
                header.write_csv(file, include_header=False, separator=separator)
            safe = pl.DataFrame([_defused(_writable(cells)) for cells in frame])
            safe.write_csv(file, include_header=False, separator=separator)


def _write_parquet(path: Path, frames: Iterable[pl.DataFrame]) -> None:
    """Stream frames to one file. They wait on disk, since a late one may widen a column's type."""
    with TemporaryDirectory(dir=path.parent, prefix=".nbswarm-") as folder:
        parts = []
        for index, frame in enumerate(frames):
            frame.write_parquet(part := Path(folder, str(index)), compression="lz4")
            parts.append(pl.scan_parquet(part, glob=False, hive_partitioning=False))
        if not parts:
            raise BadInput("there are no rows to write")
        pl.concat(parts, how="vertical_relaxed").sink_parquet(path)


def _write_excel(path: Path, frames: Iterable[pl.DataFrame]) -> None:
    import xlsxwriter

    settings = {"constant_memory": True, "nan_inf_to_errors": True, "tmpdir": str(path.parent)}
    with xlsxwriter.Workbook(path, settings) as book:
        sheet, row = book.add_worksheet("predictions"), 0
        sheet.freeze_panes(1, 0)
        for frame in frames:
            if max(row, 1) + frame.height > _SHEET_ROWS or frame.width > _SHEET_COLUMNS:
                raise TooLarge(
                    f"an Excel sheet holds {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns; "
                    "write .csv or .parquet instead"
                )
            if row == 0:
                for column, name in enumerate(frame.columns):
                    sheet.write_string(0, column, name)
                row = 1
            for values in pl.DataFrame(list(map(_writable, frame))).iter_rows():
                for column, value in enumerate(values):
                    _write_cell(sheet, row, column, value)
                row += 1


def _write_cell(sheet: Any, row: int, column: int, value: Any) -> None:
    # Never `sheet.write`, which turns text into formulas and links.
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif isinstance(value, str) and not _PLAIN_NUMBER.fullmatch(value.strip()):
        if len(value) > _CELL_LETTERS:
            raise TooLarge(
                f"row {row:,} has a text of more than {_CELL_LETTERS:,} characters, which Excel "
                "can't hold; write .csv or .parquet instead"
            )
        sheet.write_string(row, column, value)
    elif value is not None:
        sheet.write_number(row, column, float(value))


_WRITERS: dict[str, Callable[[Path, Iterable[pl.DataFrame]], None]] = {
    ".csv": _write_delimited,
    ".tsv": _write_delimited,
    ".parquet": _write_parquet,
    ".xlsx": _write_excel,
}
