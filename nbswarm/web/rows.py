"""A request's input tensors as a model's rows."""

from collections import Counter

import numpy as np
import polars as pl

from nbcore.arrays import Array
from nbswarm.acl.packing import Rows
from nbswarm.errors import BadInput, not_found
from nbswarm.tables.names import Names, are_positions, listed, quoted

FEW_ROWS = 256  # up to here, dicts are quicker than a frame
_EXACT_KINDS = ("categorical", "binned")  # to these, 0.1 and the nearest FP32 are not the same


def rows_of(names: list[str], arrays: list[Array], kinds: dict[str, str]) -> Rows:
    """One input for each column, by name, or one input of rows by columns in training order."""
    first = arrays[0]
    if len(arrays) == 1 and first.ndim == 2 and first.shape[1] > 1:
        return _matrix(first, kinds)
    columns: dict[str, Array] = {}
    for name, values in zip(names, arrays, strict=True):
        if values.size != len(values):
            raise BadInput(f"input {quoted(name)} is one of several, so its shape must be [rows]")
        if len(values) != len(first):
            raise BadInput(
                f"input {quoted(name)} has {len(values):,} rows, but {quoted(names[0])} has "
                f"{len(first):,}"
            )
        columns[name] = values.ravel()
    if len(columns) < len(names):
        raise BadInput(f"the input {quoted(Counter(names).most_common(1)[0][0])} is given twice")
    framed = len(first) > FEW_ROWS
    if columns.keys() != kinds.keys():
        columns, kinds = _matched(columns, kinds)
        # A frame whose columns are named 1, 2, ... would be matched by order, not by name.
        framed = framed and not are_positions(list(columns))
    cells = [_widened(values, kinds.get(name) in _EXACT_KINDS) for name, values in columns.items()]
    if framed:
        return pl.DataFrame(dict(zip(columns, map(_series, cells), strict=True)))
    rows = zip(*[values.tolist() for values in cells], strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _matched(
    columns: dict[str, Array], kinds: dict[str, str]
) -> tuple[dict[str, Array], dict[str, str]]:
    """The inputs, and the kinds under the inputs' names. An unknown input beside an absent column
    is refused: it is most likely misspelt, and programs don't read notes."""
    known = Names(kinds)
    found = {name: known.match(name) for name in columns}
    given = set(found.values())
    used = [name for name, kind in kinds.items() if kind != "ignore"]
    if None in given and (absent := [name for name in used if name not in given]):
        stray = next(name for name in found if found[name] is None)
        if len(columns) == len(used) == 1:
            return {used[0]: columns[stray]}, kinds
        raise BadInput(
            f"{not_found('column', stray, absent)} (send an input for each of {listed(used)}, or "
            f"one of shape [rows, {len(kinds)}])"
        )
    return columns, {name: kinds[column] for name, column in found.items() if column}


def _matrix(values: Array, kinds: dict[str, str]) -> Array:
    matrix = _widened(values, False)
    if matrix is not values:
        width = values.shape[1]
        present = [kind for kind in kinds.values() if kind != "ignore" or width == len(kinds)]
        exact = [at for at, kind in enumerate(present[:width]) if kind in _EXACT_KINDS]
        if exact:
            matrix[:, exact] = _widened(values[:, exact], True)
    return matrix


def _widened(values: Array, as_written: bool) -> Array:
    """Narrow floats as FP64. `as_written` takes the shortest decimal that each stands for."""
    if values.dtype.kind != "f" or values.itemsize == 8:
        return values
    return (values.astype(str) if as_written else values).astype(np.float64)


def _series(values: Array) -> pl.Series:
    return pl.Series(values.tolist() if values.dtype == object else values, strict=False)
