"""Tables that live in memory, as one frame or one file to upload."""

from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from types import NoneType
from typing import Any

import numpy as np
import polars as pl

from nbcore.columns import as_cells
from nbcore.values import is_missing
from nbswarm.errors import BadInput
from nbswarm.tables.names import are_positions, counted, positions, quoted, tidy
from nbswarm.tables.records import flatten, series

_SHORT, _SHORT_FLOATS = 1000, 32  # rows
_PLAIN_TYPES = {pl.Float64, pl.Int64, pl.String, pl.Boolean, pl.Null}


def pack_table(table: object, path: Path) -> None:
    as_frame(table).write_parquet(path)


def as_frame(table: object) -> pl.DataFrame:
    """A pandas or polars frame, a dict of columns, a list of dicts or of lists, or a 2-D array."""
    if isinstance(table, pl.LazyFrame):
        return table.collect()
    if isinstance(table, pl.DataFrame):
        return table
    names, columns = _columns(table)
    cells = [_series(name, column) for name, column in zip(tidy(names), columns, strict=True)]
    if not cells:
        raise BadInput("the table has no columns")
    for column in cells:
        if len(column) != len(cells[0]):
            raise BadInput(
                f"column {quoted(column.name)} has {counted(len(column), 'value')}, but "
                f"{quoted(cells[0].name)} has {len(cells[0]):,}"
            )
    return pl.DataFrame(cells)


def few_records(frame: pl.DataFrame) -> list[dict[str, Any]] | None:
    """A short frame as dicts, which travel more cheaply. Numbered columns go by order, so stay."""
    types = set(frame.dtypes)
    plain = frame.height <= (_SHORT_FLOATS if types == {pl.Float64} else _SHORT)
    plain &= types <= _PLAIN_TYPES
    return frame.to_dicts() if plain and not are_positions(frame.columns) else None


def holds_named_floats(frame: pl.DataFrame) -> bool:
    floats = frame.height > 0 and set(frame.dtypes) == {pl.Float64}
    return floats and not are_positions(frame.columns)


def _columns(table: Any) -> tuple[list[str], list[Any]]:
    if hasattr(table, "iloc") and table.ndim == 2:  # pandas, whose own conversion needs pyarrow
        width = table.shape[1]
        unnamed = list(table.columns) == list(range(width))
        names = positions(width) if unnamed else list(map(str, table.columns))
        if set(table.dtypes) == {np.dtype(float)}:
            return names, list(table.to_numpy().T)
        return names, [as_cells(column, "a column") for _, column in table.items()]
    if isinstance(table, Mapping):
        return list(map(str, table)), list(table.values())
    if isinstance(table, np.ndarray) and table.dtype.names:
        return list(table.dtype.names), [table[name] for name in table.dtype.names]
    if isinstance(table, np.ndarray) and table.ndim == 2:
        return positions(table.shape[1]), list(table.T)
    if isinstance(table, list | tuple) and all(isinstance(row, Mapping) for row in table):
        types = set(map(type, chain.from_iterable(record.values() for record in table)))
        records = list(map(flatten, table)) if any(issubclass(t, dict) for t in types) else table
        keys = list(dict.fromkeys(chain.from_iterable(records)))
        return list(map(str, keys)), [[record.get(key) for record in records] for key in keys]
    if isinstance(table, list | tuple) and all(map(_is_sequence, table)):
        for number, row in enumerate(table, 1):
            if len(row) != len(table[0]):
                raise BadInput(
                    f"row {number} has {counted(len(row), 'value')}, but row 1 has {len(table[0])}"
                )
        return positions(len(table[0])), list(zip(*table, strict=True))
    raise BadInput(
        "a table is a data frame, a dict of columns, a list of dicts or of lists, or a 2-D array, "
        f"not {quoted(table)}"
    )


def _is_sequence(value: object) -> bool:
    return isinstance(value, Sequence | np.ndarray) and not isinstance(value, str | bytes)


def _series(name: str, column: Any) -> pl.Series:
    if isinstance(column, pl.Series):
        return column.alias(name)
    dtype = getattr(column, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "fiub" and column.ndim == 1:
        return pl.Series(name, np.asarray(column), nan_to_null=True)
    if not (_is_sequence(column) or hasattr(column, "iloc")):
        raise BadInput(f"column {quoted(name)} is {quoted(column)}, not a list of values")
    types = set(map(type, column))
    if float in types and types <= {float, NoneType}:
        return pl.Series(name, np.array(column, float), nan_to_null=True)
    if types <= {str, int, bool, NoneType}:
        return series(name, list(column))
    values = (value.item() if isinstance(value, np.generic) else value for value in column)
    return series(name, [None if is_missing(value) else value for value in values])
