"""What every file format is turned into: named columns of raw cells, a chunk at a time."""

from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from nbswarm.tables.names import counted, quoted
from nbswarm.tables.options import ReadOptions


@dataclass(frozen=True)
class Request:
    """A file to open, and what is known about it beforehand."""

    path: Path
    name: str  # for messages
    options: ReadOptions
    known_columns: Sequence[str] = ()  # a row that holds these is the header
    known_labels: Sequence[str] = ()
    for_model: bool = False  # `known_columns` are all that the file should have
    one_feature: bool = False  # the file may be a single column whose commas are only commas
    notes: dict[str, None] = field(default_factory=dict)  # ordered, and each said once

    def note(self, text: str) -> None:
        self.notes[text] = None

    def note_skipped(self, lines: Sequence[int], what: str) -> None:
        if lines:
            self.note(
                f"{self.name}: skipped {counted(len(lines), what)}, the first on line {lines[0]:,}"
            )


@dataclass(frozen=True)
class Chunk:
    cells: list[pl.Series]  # a series for each column
    numbers: Sequence[int]  # where each row is in the file
    file: str
    unit: str = "line"

    def __len__(self) -> int:
        return len(self.numbers)

    def place(self, row: int, column: str) -> str:
        return f"{self.file}, {self.unit} {self.numbers[row]:,}, column {quoted(column)}"

    def keep(self, rows: pl.Series) -> "Chunk":
        return replace(
            self,
            cells=[column.filter(rows) for column in self.cells],
            numbers=pl.Series(self.numbers).filter(rows).to_list(),
        )


@dataclass(frozen=True)
class Source:
    columns: list[str]
    # Each call starts again. The argument is a live set of the columns that have held only plain
    # numbers so far, which a format may hand over as floats where that is quicker.
    chunks: Callable[[Set[int]], Iterator[Chunk]]
    kinds: dict[str, str] = field(default_factory=dict)  # declared by the file
    declares_missing: bool = False  # the format marks missing values itself, so NA is a word
    declares_types: bool = False  # so a label that is stored as the text "1" is no number
    delimiter: str | None = None


def text_cells(rows: Sequence[Sequence[str | None]]) -> list[pl.Series]:
    return [pl.Series(column, dtype=pl.String) for column in zip(*rows, strict=True)]


def nulls(length: int, dtype: type[pl.DataType] = pl.String) -> pl.Series:
    return pl.Series(dtype=dtype).clear(length)


def repeats(cells: pl.Series) -> bool:
    """Whether a long column starts with few distinct values."""
    return len(cells) > 500 and cells.head(500).n_unique() < 250


def spread(cells: pl.Series, most: int) -> pl.Series:
    """Up to about `most` of the filled cells, from all over a column that may be sorted."""
    # Each call to polars has a fixed cost, which adds up over thousands of columns.
    filled = cells.drop_nulls() if cells.has_nulls() else cells
    return filled.gather_every(len(filled) // most) if len(filled) >= 2 * most else filled
