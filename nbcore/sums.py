"""Checked sums of numeric columns by class, in one pass over the memory."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from nbcore.arrays import (
    BLOCK_CELLS,
    Array,
    Floats,
    Ints,
    Matrix,
    block_rows,
    product,
    row_span,
    spans,
    stored,
    with_values,
)
from nbcore.errors import InputError
from nbcore.labels import Labels
from nbcore.parallel import over_rows
from nbcore.table import Places, Table

# Takes a block to the same with zero for missing cells, and a matrix that marks those, if any.
Reader = Callable[[Matrix], tuple[Matrix, Matrix | None]]

FEW_CLASSES = 8  # up to here, multiplying by a one-hot matrix beats gathering each class's rows
CLASS_CELLS = 8000  # what the calls for one class cost, which threads can't share
LARGEST = 1e150  # squares of larger numbers overflow

# Read as unsigned integers, negative numbers, infinities and NaN all lie above any valid count.
_BOUNDS: dict[np.dtype[Any], tuple[Any, int]] = {
    np.dtype(np.float64): (np.uint64, int(np.float64(LARGEST).view(np.uint64))),
    np.dtype(np.float32): (np.uint32, int(np.float32(np.inf).view(np.uint32))),
    np.dtype(np.int64): (np.uint64, 2**63),
}
_highest = np.maximum.reduce


def checked(
    block: Matrix, table: Table, places: Places, signed: bool = True
) -> tuple[Matrix, Matrix | None]:
    """A Reader's result, after refusing infinities and, unless `signed`, negative numbers."""
    values = stored(block)
    bits, bound = _BOUNDS.get(values.dtype, (None, 0))
    if not values.size or (bits and _highest(values.view(bits), None) < bound):
        return block, None
    if not signed:
        refuse(block, values < 0, table, places, "Negative values in data are not counts")
    if values.dtype.kind != "f" or np.isfinite(values).all():
        return block, None
    refuse(block, np.isinf(values), table, places, "numbers must be finite")
    missing = np.isnan(values)
    return with_values(block, np.where(missing, 0, values)), with_values(block, missing)


def refuse(block: Matrix, wrong: Array, table: Table, places: Places, rule: str) -> None:
    """Raise InputError about the first stored value that is marked as wrong, if any is."""
    if wrong.any():
        at = np.unravel_index(wrong.argmax(), wrong.shape)
        column = at[1] if isinstance(block, np.ndarray) else block.indices[at]
        raise InputError(
            f"{rule}: column {table.name(places[int(column)])!r} holds {stored(block)[at]}"
        )


def refuse_overflow(values: Floats, table: Table, places: Places) -> None:
    """Raise InputError if statistics, with columns along the last axis, are out of range."""
    if values.size and not -1e305 < values.min() <= values.max() < 1e305:
        column = np.nonzero(~(np.abs(values) < 1e305))[-1][0]
        raise InputError(
            f"column {table.name(places[column])!r} holds numbers too large to sum: "
            f"scale them below {LARGEST:g}"
        )


def class_sums(matrix: Matrix, labels: Labels, read: Reader) -> tuple[Floats, Floats | None]:
    """Classes x columns: the weighted sums, and the weight of missing cells if there are any."""
    shape = (labels.count, matrix.shape[1])
    is_dense = isinstance(matrix, np.ndarray)
    # A gathered sparse block costs some calls and a dense row, so each class must hold enough.
    enough = is_dense or matrix.nnz > labels.count * max(shape[1], BLOCK_CELLS // 4)
    order = by_class(labels) if enough and labels.count > FEW_CLASSES else None

    def work(run: slice) -> list[Floats]:
        sums = [np.zeros(shape)]
        for block, add in _blocks(matrix, labels, run, order):
            for layer, values in enumerate(read(block)):
                if values is not None:
                    if layer == len(sums):
                        sums.append(np.zeros(shape))
                    add(sums[layer], values)
        return sums

    # Each thread fills a table of its own, which must be small beside its share of the rows.
    cells = matrix.size * (1 if is_dense else 3) - shape[0] * (4 * shape[1] + CLASS_CELLS)
    results = over_rows(np.errstate(over="ignore")(work), matrix.shape[0], cells)
    missing = [sums[1] for sums in results if len(sums) > 1]
    return _total([sums[0] for sums in results]), _total(missing) if missing else None


def by_class(labels: Labels) -> Ints:
    """The rows, sorted by class."""
    return np.argsort(labels.codes.astype(np.uint16), kind="stable")  # a radix sort at this width


def class_blocks(
    matrix: Matrix, labels: Labels, order: Ints
) -> Iterator[tuple[int, Matrix, Floats]]:
    """Small copies of rows that share a class, each after that class and before the weights."""
    step = block_rows(matrix)
    ones = np.ones(min(step, len(order)))
    # take is the faster, but first copies the whole of a matrix in any other layout.
    by_rows = isinstance(matrix, np.ndarray) and matrix.flags.c_contiguous
    start = 0
    for code, stop in enumerate(np.bincount(labels.codes[order]).cumsum().tolist()):
        for span in spans(start, stop, step):
            rows = order[span]
            block = matrix.take(rows, axis=0) if by_rows else matrix[rows]
            yield code, block, ones[: len(rows)] if labels.weights is None else labels.weights[rows]
        start = stop


def add_sparse(sums: Floats, block: Matrix, labels: Labels) -> None:
    """Add each row of a sparse block to its class's row of `sums`."""
    lengths = np.diff(block.indptr)
    cells = np.repeat(labels.codes * block.shape[1], lengths)
    cells += block.indices
    values = block.data.astype(np.float64, copy=False)
    if labels.weights is not None:
        values = values * np.repeat(labels.weights, lengths)
    np.add.at(sums.reshape(-1), cells, values)


def _blocks(
    matrix: Matrix, labels: Labels, run: slice, order: Ints | None
) -> Iterator[tuple[Matrix, Callable[[Floats, Matrix], Any]]]:
    """Blocks of rows, each with the function that adds a matrix of its shape to the sums."""
    if order is not None:
        for code, block, weights in class_blocks(matrix, labels, order[run]):
            yield block, lambda sums, values, c=code, w=weights: _add(sums[c], w, values)  # type: ignore[misc]
        return
    one_hot = np.eye(min(labels.count, FEW_CLASSES))
    for span in spans(run.start, run.stop, block_rows(matrix, len(one_hot))):
        part = labels[span]
        if isinstance(matrix, np.ndarray):
            members = one_hot.take(part.codes, axis=0).T
            if part.weights is not None:
                members *= part.weights
            yield matrix[span], lambda sums, values, w=members: _add(sums, w, values)  # type: ignore[misc]
        else:
            yield row_span(matrix, span), lambda sums, values, p=part: add_sparse(sums, values, p)  # type: ignore[misc]


def _add(sums: Floats, weights: Floats, values: Matrix) -> None:
    if weights.shape[:-1] == (2,):
        sums += product(values.astype(np.float64, copy=False).T, weights.T)
    else:
        sums += weights @ values


def _total(parts: list[Floats]) -> Floats:
    for part in parts[1:]:
        parts[0] += part
    return parts[0]
