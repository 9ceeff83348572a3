"""Fitting rows that arrive in a message, not in a file, to a model's columns."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain
from numbers import Real
from types import NoneType
from typing import Any

import numpy as np
import polars as pl

from nbcore.values import is_missing
from nbswarm.errors import BadInput
from nbswarm.tables.grid import FEW_ROWS, Grid
from nbswarm.tables.names import (
    Names,
    are_positions,
    counted,
    listed,
    mismatch_notes,
    plain_text,
    plain_texts,
    quoted,
)
from nbswarm.tables.numerals import MISSING_WORDS, TRUTHS, AmbiguousNumber, parse_number
from nbswarm.tables.options import NUMBER_KINDS
from nbswarm.tables.source import nulls

Rows = list[dict[str, Any]] | dict[str, list[Any]] | np.ndarray | pl.DataFrame

_ABSENT = object()
_MARKERS = MISSING_WORDS - {"NA"}  # if NA is no category of the model's, it says nothing anyway


class Conformer:
    """Rows that are already right are returned as they came, since this runs for every request."""

    def __init__(self, kinds: Mapping[str, str]) -> None:
        self._kinds = dict(kinds)
        self._all, self._blank = list(kinds), dict.fromkeys(kinds)
        self._names = Names(kinds)
        self._used = [name for name, kind in kinds.items() if kind != "ignore"]
        self._numeric = {name for name, kind in kinds.items() if kind in NUMBER_KINDS}
        self._unnamed = all(map(str.isdecimal, kinds))

    def conform(self, rows: object) -> tuple[Rows, list[str]]:
        """The rows with the model's names and types, and notes for the user."""
        if isinstance(rows, list | tuple):
            if not rows:
                raise BadInput("there are no rows to classify")
            if isinstance(rows[0], Mapping):
                return self._records(rows)
            return self._lists(rows), []
        if isinstance(rows, np.ndarray):
            return self._array(rows), []
        if isinstance(rows, Grid):
            return self._grid(rows)
        if isinstance(rows, pl.DataFrame):
            return self._frame(rows)
        raise BadInput(f"rows must be a list of objects or of lists, not {quoted(rows)}")

    def _is_right(self, row: object) -> bool:
        if type(row) is not dict or row.keys() != self._kinds.keys():
            return False
        for name, value in row.items():
            if type(value) is float:
                if value - value:  # NaN or infinite
                    return False
            elif type(value) is str:
                if name in self._numeric or value in _MARKERS:
                    return False
                if not value.isascii() and value != plain_text(value):
                    return False
            elif value is not None and not (type(value) is int and abs(value) < 2**63):
                return False
        return True

    def _records(self, rows: Sequence[Any]) -> tuple[Rows, list[str]]:
        if type(rows) is list and len(rows) <= FEW_ROWS and all(map(self._is_right, rows)):
            return rows, []
        matches: dict[tuple[Any, ...], dict[str, Any]] = {}
        wanted: dict[tuple[Any, ...], list[Any]] = {}  # the key of each used column
        lists = []
        for number, row in enumerate(rows, 1):
            if not isinstance(row, dict | Mapping):
                raise BadInput(f"row {number} is {quoted(row)}, but row 1 is an object")
            if (keys := tuple(row)) not in matches:
                matches[keys] = found = self._match(keys, f"row {number}")
                wanted[keys] = [found.get(name, _ABSENT) for name in self._used]
            lists.append(list(map(row.get, wanted[keys])))
        return self._table(self._used, lists), self._notes(matches)

    def _grid(self, grid: Grid) -> tuple[Rows, list[str]]:
        if grid.keys == self._all:
            return self._table(self._all, grid.rows), []
        found = self._match(grid.keys, "the table")
        names = {key: name for name, key in found.items()}
        table = self._table([names.get(key) for key in grid.keys], grid.rows)
        return table, self._notes({tuple(grid.keys): found})

    def _match(self, keys: Sequence[Any], where: str) -> dict[str, Any]:
        """The key that holds each of the model's columns."""
        found: dict[str, Any] = {}
        texts = list(map(str, keys))
        # A model from a file with no header has numbers for names, with a gap at the target.
        by_position = not self._unnamed and "0" not in texts
        for key, text in zip(keys, texts, strict=True):
            name = self._names.find(text) if by_position else self._names.match(text)
            if name in found:
                raise BadInput(
                    f"{where}: {quoted(found[name])} and {quoted(key)} both mean the column "
                    f"{quoted(name)}"
                )
            if name is not None:
                found[name] = key
        if self._used and found.keys().isdisjoint(self._used):
            raise BadInput(
                f"{where}: no column ({listed(texts) or 'it is empty'}) is one that the model "
                f"uses ({listed(self._used)})"
            )
        return found

    def _notes(self, matches: Mapping[tuple[Any, ...], dict[str, Any]]) -> list[str]:
        absent = [name for name in self._used if any(name not in m for m in matches.values())]
        extra: dict[str, None] = {}
        for keys, found in matches.items():
            taken = set(found.values())
            extra.update((str(key), None) for key in keys if key not in taken)
        return mismatch_notes(absent, list(extra))

    def _in_order(self, width: int, where: str) -> list[str]:
        if width == len(self._kinds):
            return self._all
        if width == len(self._used):
            return self._used
        raise BadInput(
            f"{where} has {counted(width, 'value')}, but the model takes {len(self._kinds):,}: "
            f"{listed(list(self._kinds))}"
        )

    def _lists(self, rows: Sequence[Any]) -> Rows:
        if set(map(type, rows)) <= {list, tuple} and len(set(map(len, rows))) == 1:
            return self._table(self._in_order(len(rows[0]), "row 1"), rows)
        lists = []
        for number, row in enumerate(rows, 1):
            if isinstance(row, str) and len(self._used) == 1:
                row = [row]
            if not isinstance(row, list | tuple | np.ndarray):
                raise BadInput(f"row {number} is {quoted(row)}, not a list of values")
            record = dict(zip(self._in_order(len(row), f"row {number}"), row, strict=True))
            lists.append([record[name] for name in self._used])
        return self._table(self._used, lists)

    def _array(self, rows: np.ndarray) -> Rows:
        if rows.ndim != 2 or not len(rows):
            raise BadInput(f"an array of rows has two dimensions and a row, not shape {rows.shape}")
        return self._table(self._in_order(rows.shape[1], "row 1"), rows)

    def _table(self, names: Sequence[str | None], rows: Any) -> Rows:
        """From an array, or lists of one length, whose columns have these names; None is extra."""
        is_array = isinstance(rows, np.ndarray)
        finite = is_array and rows.dtype.kind in "fiub" and not np.isinf(rows).any()
        if finite and names is self._all:
            return np.asarray(rows)
        places = {name: at for at, name in enumerate(names) if name is not None}
        if finite and rows.dtype.kind == "f":
            return self._spread(places, rows)
        rows = rows.tolist() if is_array else rows
        if len(rows) <= FEW_ROWS:
            return [
                self._blank | {name: self._cell(row[at], name, n) for name, at in places.items()}
                for n, row in enumerate(rows, 1)
            ]
        cells = list(chain.from_iterable(rows))
        if (numbers := _as_floats(cells)) is not None:
            return self._spread(places, numbers.reshape(len(rows), len(names)))
        return {
            name: self._values(cells[places[name] :: len(names)], name)
            if name in places
            else [None] * len(rows)
            for name in self._all
        }

    def _spread(self, places: Mapping[str, int], numbers: np.ndarray) -> np.ndarray:
        """The model's columns in order, with NaN for those that have no place in `numbers`."""
        order = [places.get(name, -1) for name in self._all]
        if order == list(range(numbers.shape[1])):
            return numbers
        return np.pad(numbers, ((0, 0), (0, 1)), constant_values=np.nan).take(order, axis=1)

    def _frame(self, frame: pl.DataFrame) -> tuple[Rows, list[str]]:
        if not frame.height:
            raise BadInput("there are no rows to classify")
        keys = tuple(frame.columns)
        if are_positions(keys) and not (self._unnamed and len(keys) > len(self._kinds)):
            found = dict(zip(self._in_order(len(keys), "each row"), keys, strict=True))
        else:
            found = self._match(keys, "the table")
        columns = [
            self._column(frame.get_column(found[name]), name)
            if name in found and kind != "ignore"
            else nulls(frame.height, self._dtype(name)).alias(name)
            for name, kind in self._kinds.items()
        ]
        return pl.DataFrame(columns), self._notes({keys: found})

    def _dtype(self, name: str) -> type[pl.DataType]:
        return pl.Float64 if name in self._numeric else pl.String

    def _column(self, cells: pl.Series, name: str) -> pl.Series:
        if cells.dtype.is_integer() or cells.dtype == pl.Boolean:
            return cells.alias(name)
        if cells.dtype.is_float() and not np.isinf(cells.to_numpy()).any():
            return cells.alias(name)
        if cells.dtype in (pl.String, pl.Categorical, pl.Enum) and name not in self._numeric:
            cells = cells.cast(pl.String)
            return plain_texts(cells).set(cells.is_in(_MARKERS).fill_null(False), None).alias(name)
        return pl.Series(name, self._values(cells.to_list(), name), self._dtype(name), strict=False)

    def _values(self, cells: list[Any], name: str) -> list[Any]:
        if set(map(type, cells)) <= {str, NoneType}:
            with suppress(BadInput):  # which is raised again below, with its row
                meanings = {cell: self._cell(cell, name, 0) for cell in set(cells)}
                return list(map(meanings.__getitem__, cells))
        elif _as_floats(cells) is not None:
            return cells
        return [self._cell(cell, name, row) for row, cell in enumerate(cells, 1)]

    def _cell(self, value: Any, name: str, row: int) -> Any:
        if type(value) is float and not value - value:  # neither NaN nor infinite
            return value
        if type(value) is str and name not in self._numeric:
            return None if value.strip() in _MARKERS else plain_text(value)
        if isinstance(value, np.generic):
            value = value.item()
        if self._kinds[name] == "ignore" or is_missing(value):
            return None
        try:
            if isinstance(value, list | tuple | dict | set | np.ndarray):
                raise ValueError("is not a single value")
            if name in self._numeric:
                return _number(value, self._kinds[name])
        except ValueError as problem:
            raise BadInput(f"row {row}, column {quoted(name)}: {quoted(value)} {problem}") from None
        return value if isinstance(value, Real) else self._cell(str(value), name, row)


def _as_floats(cells: list[Any]) -> np.ndarray | None:
    """The cells as an array, if all are missing, or finite numbers that a float holds exactly."""
    types = set(map(type, cells))
    if types <= {float, int, NoneType}:
        with suppress(OverflowError):
            numbers = np.fromiter(cells, np.float64, len(cells))
            if not (abs(numbers) >= (2**53 if int in types else np.inf)).any():
                return numbers
    return None


def _number(value: object, kind: str) -> float | None:
    text = str(value).strip().casefold()
    if isinstance(value, bool) or (kind == "bernoulli" and text in TRUTHS):
        return TRUTHS[text]
    try:
        number = value if isinstance(value, float) else parse_number(text)
    except AmbiguousNumber:
        raise ValueError("may hold thousands or decimals; write it without a comma") from None
    if number is None or math.isinf(number):
        raise ValueError("is not a finite number")
    return None if math.isnan(number) else number
