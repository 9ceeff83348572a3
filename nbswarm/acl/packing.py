"""Rows to predict, in the binary form that suits how the caller holds them."""

from contextlib import suppress
from datetime import datetime
from operator import itemgetter
from typing import Any

import msgspec
import numpy as np

from nbswarm.acl.content import decode
from nbswarm.acl.tasks import Packed
from nbswarm.errors import BadInput, NotUnderstood
from nbswarm.tables.grid import FEW_ROWS, Grid

Rows = Any  # a list of dicts or of lists, a 2-D array of numbers, or a polars frame

_DTYPES = ("<f8", "<f4", "<i8")


def _plain(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas' missing values
        return None
    raise TypeError(f"a cell can't be of type {type(value).__name__}")


_encode = msgspec.msgpack.Encoder(enc_hook=_plain).encode


def as_rows(table: Any) -> Rows:
    """Any table that a caller may hold, as Rows."""
    if isinstance(table, list | tuple):
        first = table[0] if table else None
        if hasattr(first, "_asdict"):  # named tuples go by name
            return as_rows([getattr(row, "_asdict", lambda row=row: row)() for row in table])
        if not (type(first) is dict and _holds_time(first)):
            return table if isinstance(table, list) else list(table)
    elif isinstance(table, np.ndarray) and not table.dtype.names:
        if table.ndim != 2:
            raise BadInput(f"rows must be a 2-D array, not one of shape {table.shape}")
        if hasattr(table, "mask"):
            return table.tolist()  # with None where it is masked
        if table.dtype.str in _DTYPES:
            return table
        return table.astype("<f8") if table.dtype.kind == "f" else table.tolist()
    if isinstance(table, dict) and all(np.ndim(value) == 0 for value in table.values()):
        return [table]
    from nbswarm.tables.packing import as_frame, few_records  # polars takes a while to import

    frame = as_frame(table)
    return few_records(frame) or frame


def _holds_time(row: dict[Any, Any]) -> bool:
    """Times must be spelled as they were in training, which is as a frame spells them."""
    return any(issubclass(kind, datetime) for kind in set(map(type, row.values())))


def pack(rows: Rows) -> Packed:
    if isinstance(rows, list):
        grid = _as_grid(rows)
        try:
            return Packed("records", _encode(grid.rows), keys=grid.keys)
        except (TypeError, ValueError, OverflowError, RecursionError) as error:
            raise BadInput(f"can't send these rows: {error}") from None
    if isinstance(rows, np.ndarray):
        return Packed("array", rows.tobytes(), rows.dtype.str, rows.shape[1])
    from nbswarm.tables.packing import holds_named_floats
    from nbswarm.tables.spool import encode_frame

    if holds_named_floats(rows):  # a frame has a cost for each column, and an array has none
        return msgspec.structs.replace(pack(rows.to_numpy()), keys=rows.columns)
    return Packed("arrow", encode_frame(rows))


def _as_grid(rows: list[Any]) -> Grid:
    """Dicts that share their keys as a Grid; any other rows as they are, with no keys."""
    if len(rows) > FEW_ROWS and set(map(type, rows)) == {dict}:
        keys = list(rows[0])
        if len(keys) > 1 and set(map(type, keys)) == {str} and set(map(len, rows)) == {len(keys)}:
            with suppress(KeyError):
                return Grid(keys, list(map(itemgetter(*keys), rows)))
    return Grid([], rows)


def unpack(packed: Packed) -> Rows:
    rows = _unpack(packed)
    if not packed.keys:
        return rows
    widths = set(map(len, rows)) if packed.form == "records" else {rows.shape[1]}
    if packed.form == "arrow" or widths != {len(packed.keys)}:
        raise NotUnderstood("each row needs a cell for each key")
    return Grid(packed.keys, rows)


def _unpack(packed: Packed) -> Rows:
    if packed.form == "records":
        return decode(packed.data, list[list[Any]] if packed.keys else list[Any])
    if packed.form == "array":
        if packed.dtype not in _DTYPES or packed.width < 1:
            raise BadInput(f"an array needs columns, and one of the types {', '.join(_DTYPES)}")
        try:
            return np.frombuffer(packed.data, packed.dtype).reshape(-1, packed.width)
        except ValueError as error:
            raise NotUnderstood(f"the array is damaged: {error}") from None
    from nbswarm.tables.spool import decode_frame

    return decode_frame(packed.data)
