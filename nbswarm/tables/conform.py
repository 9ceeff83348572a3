"""Fitting rows that arrive in a message, not in a file, to a model's columns."""

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from nbcore.values import is_missing
from nbswarm.errors import BadInput
from nbswarm.tables.names import (
    Names,
    counted,
    listed,
    mismatch_notes,
    plain_text,
    plain_texts,
    positions,
    quoted,
)
from nbswarm.tables.numerals import MISSING_WORDS, TRUTHS, AmbiguousNumber, parse_number
from nbswarm.tables.options import NUMBER_KINDS
from nbswarm.tables.source import nulls

Rows = list[dict[str, Any]] | np.ndarray | pl.DataFrame

_MARKERS = MISSING_WORDS - {"NA"}  # if NA is no category of the model's, it says nothing anyway


class Conformer:
    """Rows that are already right are returned as they came, since this runs for every request."""

    def __init__(self, kinds: Mapping[str, str]) -> None:
        self._kinds = dict(kinds)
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
        if type(rows) is list and all(map(self._is_right, rows)):
            return rows, []
        matches: dict[tuple[Any, ...], dict[str, Any]] = {}
        records = []
        for number, row in enumerate(rows, 1):
            if not isinstance(row, Mapping):
                raise BadInput(f"row {number} is {quoted(row)}, but row 1 is an object")
            if (keys := tuple(row)) not in matches:
                matches[keys] = self._match(keys, f"row {number}")
            record = dict.fromkeys(self._kinds)
            for name, key in matches[keys].items():
                record[name] = self._cell(row[key], name, number)
            records.append(record)
        return records, self._notes(matches)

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

    def _in_order(self, width: int, where: str) -> Iterable[str]:
        if width == len(self._kinds):
            return self._kinds
        if width == len(self._used):
            return self._used
        raise BadInput(
            f"{where} has {counted(width, 'value')}, but the model takes {len(self._kinds):,}: "
            f"{listed(list(self._kinds))}"
        )

    def _lists(self, rows: Sequence[Any]) -> list[dict[str, Any]]:
        records = []
        for number, row in enumerate(rows, 1):
            if isinstance(row, str) and len(self._used) == 1:
                row = [row]
            if not isinstance(row, list | tuple | np.ndarray):
                raise BadInput(f"row {number} is {quoted(row)}, not a list of values")
            record = dict.fromkeys(self._kinds)
            for name, value in zip(self._in_order(len(row), f"row {number}"), row, strict=True):
                record[name] = self._cell(value, name, number)
            records.append(record)
        return records

    def _array(self, rows: np.ndarray) -> Rows:
        if rows.ndim != 2 or not len(rows):
            raise BadInput(f"an array of rows has two dimensions and a row, not shape {rows.shape}")
        if rows.shape[1] == len(self._kinds) and rows.dtype.kind in "fiub":
            return self._lists(rows.tolist()) if np.isinf(rows).any() else rows
        return self._lists(rows.tolist())

    def _frame(self, frame: pl.DataFrame) -> tuple[Rows, list[str]]:
        if not frame.height:
            raise BadInput("there are no rows to classify")
        keys = tuple(frame.columns)
        was_array = list(keys) == positions(len(keys))
        if was_array and not (self._unnamed and len(keys) > len(self._kinds)):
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
        if cells.dtype.is_float() and not cells.is_infinite().any():
            return cells.alias(name)
        if cells.dtype == pl.String and name not in self._numeric:
            return plain_texts(cells).set(cells.is_in(_MARKERS).fill_null(False), None).alias(name)
        values = [self._cell(value, name, row) for row, value in enumerate(cells.to_list(), 1)]
        return pl.Series(name, values, self._dtype(name), strict=False)

    def _cell(self, value: Any, name: str, row: int) -> Any:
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
        if isinstance(value, Real):
            return value
        return None if str(value).strip() in _MARKERS else plain_text(str(value))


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
