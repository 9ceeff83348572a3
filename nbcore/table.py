"""Several layouts of rows behind one interface, so that no input is copied into another's form."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np

from nbcore.arrays import Array, Ints, Matrix, block_rows, dense, row_span
from nbcore.columns import Cells, is_series, to_list, to_numbers

Places = Sequence[int]  # positions of columns, in rising order


class Table(ABC):
    """Rows whose columns go by position. Without `names`, messages count them from 1."""

    rows: int
    width: int
    names: Sequence[str] | None
    categories: frozenset[str] = frozenset()  # columns whose type says that they are categories

    def name(self, place: int) -> str:
        return str(place + 1) if self.names is None else self.names[place]

    @abstractmethod
    def column(self, place: int) -> Cells:
        """The cells of one column."""

    @abstractmethod
    def span(self, rows: slice) -> "Table":
        """Consecutive rows."""

    @abstractmethod
    def take(self, rows: Ints) -> "Table":
        """Any rows."""

    @abstractmethod
    def select(self, places: Sequence[int | None], names: Sequence[str]) -> "Table":
        """Other columns under other names; None stands for a column of missing cells."""

    def numbers(self, places: Places, truths: bool = False) -> Matrix:
        """Columns as a matrix of any numeric type, with NaN for missing."""
        matrix = np.empty((len(places), self.rows))
        for row, place in zip(matrix, places, strict=True):
            row[:] = to_numbers(self.column(place), self.name(place), truths)
        return matrix.T

    def flat(self, places: Places) -> Iterable[Any]:
        """The cells of some columns as Python values, row after row."""
        return chain.from_iterable(zip(*(to_list(self.column(p)) for p in places), strict=True))

    def block_rows(self, classes: int) -> int:
        """How many rows to score at once; many, where each column costs a call."""
        return max(64, min(32_768, 2**20 // (self.width + classes)))

    def cells(self) -> int:
        """A measure of the work that reading the table takes."""
        return self.rows * self.width

    def batch_rows(self) -> int:
        """How many rows to learn at once, which bounds the copies that learning makes."""
        return max(256, 2**20 // max(self.width, 1))


class MatrixTable(Table):
    """A dense or sparse matrix of numbers."""

    def __init__(self, matrix: Matrix, names: Sequence[str] | None = None) -> None:
        self.matrix, self.names = matrix, names
        self.rows, self.width = matrix.shape

    def column(self, place: int) -> Cells:
        return dense(self._by_column[:, place : place + 1])[:, 0]

    @cached_property
    def _by_column(self) -> Matrix:
        return self.matrix if isinstance(self.matrix, np.ndarray) else self.matrix.tocsc()

    def span(self, rows: slice) -> Table:
        return MatrixTable(row_span(self.matrix, rows), self.names)

    def take(self, rows: Ints) -> Table:
        if isinstance(self.matrix, np.ndarray):
            return PickedTable(self, rows)
        return MatrixTable(self.matrix[rows], self.names)

    def select(self, places: Sequence[int | None], names: Sequence[str]) -> Table:
        if isinstance(places, range):
            return MatrixTable(self.matrix, names)
        columns = [None if place is None else self.column(place) for place in places]
        return ColumnTable(columns, self.rows, names)

    def numbers(self, places: Places, truths: bool = False) -> Matrix:
        return self.matrix if len(places) == self.width else self.matrix[:, places]

    def flat(self, places: Places) -> Iterable[Any]:
        return dense(self.numbers(places)).ravel().tolist()

    def block_rows(self, classes: int) -> int:
        return block_rows(self.matrix, classes)

    def cells(self) -> int:
        return int(self.matrix.size) * (1 if isinstance(self.matrix, np.ndarray) else 3)


class PickedTable(Table):
    """Some rows of a dense matrix, which are copied only a batch at a time."""

    def __init__(self, whole: MatrixTable, picked: Ints) -> None:
        self.whole, self.picked = whole, picked
        self.rows, self.width, self.names = len(picked), whole.width, whole.names

    def column(self, place: int) -> Cells:
        return self.whole.matrix[self.picked, place]

    def span(self, rows: slice) -> Table:
        return MatrixTable(self.whole.matrix[self.picked[rows]], self.names)

    def take(self, rows: Ints) -> Table:
        return PickedTable(self.whole, self.picked[rows])

    def select(self, places: Sequence[int | None], names: Sequence[str]) -> Table:
        return self.whole.select(places, names).take(self.picked)

    def numbers(self, places: Places, truths: bool = False) -> Matrix:
        return self.span(slice(0, self.rows)).numbers(places)


class ColumnTable(Table):
    """A frame, or a dict of columns."""

    def __init__(self, columns: list[Cells], rows: int, names: Sequence[str] | None) -> None:
        self.columns, self.rows, self.names = columns, rows, names
        self.width = len(columns)

    def column(self, place: int) -> Cells:
        cells = self.columns[place]
        return np.full(self.rows, np.nan) if cells is None else cells

    def span(self, rows: slice) -> Table:
        columns = [None if cells is None else cells[rows] for cells in self.columns]
        return ColumnTable(columns, rows.stop - rows.start, self.names)

    def take(self, rows: Ints) -> Table:
        columns = [None if cells is None else take_cells(cells, rows) for cells in self.columns]
        return ColumnTable(columns, len(rows), self.names)

    def select(self, places: Sequence[int | None], names: Sequence[str]) -> Table:
        columns = [None if place is None else self.columns[place] for place in places]
        return ColumnTable(columns, self.rows, names)


class RecordTable(Table):
    """A list of dicts, as requests bring them. A record need not have every key."""

    def __init__(self, records: Sequence[Any], keys: Sequence[Any], names: Sequence[str]) -> None:
        self.records, self.keys, self.names = records, keys, names
        self.rows, self.width = len(records), len(keys)

    def column(self, place: int) -> Cells:
        key = self.keys[place]
        return [record.get(key) for record in self.records]

    def span(self, rows: slice) -> Table:
        return RecordTable(self.records[rows], self.keys, self.names or ())

    def take(self, rows: Ints) -> Table:
        return RecordTable(take_cells(self.records, rows), self.keys, self.names or ())

    def select(self, places: Sequence[int | None], names: Sequence[str]) -> Table:
        keys = [object() if place is None else self.keys[place] for place in places]
        return RecordTable(self.records, keys, names)

    def numbers(self, places: Places, truths: bool = False) -> Matrix:
        try:
            cells: Array = np.fromiter(self.flat(places), np.float64, self.rows * len(places))
        except (TypeError, ValueError, OverflowError):
            return super().numbers(places, truths)  # blank cells, or an error to name
        return cells.reshape(self.rows, len(places))

    def flat(self, places: Places) -> Iterable[Any]:
        if len(places) == 1:
            return list(self.column(places[0]))
        keys = self.keys if len(places) == self.width else itemgetter(*places)(self.keys)
        try:
            return chain.from_iterable(list(map(itemgetter(*keys), self.records)))
        except KeyError:
            return chain.from_iterable(map(record.get, keys) for record in self.records)


def take_cells(cells: Cells, rows: Ints) -> Cells:
    if isinstance(cells, np.ndarray):
        return cells[rows]
    return cells.gather(rows) if is_series(cells) else [cells[row] for row in rows.tolist()]
