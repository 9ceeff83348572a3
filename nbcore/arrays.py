"""Array types, and helpers that serve dense and sparse matrices alike."""

import sys
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.intp]
Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any  # a 2-D numpy array or a scipy CSR array

CACHE_CELLS = 65_536  # numbers in a block that, with its temporaries, stays in a core's cache
BLOCK_CELLS = 262_144  # more, for blocks whose every call may hand the interpreter to a thread
SMALL_PRODUCT = 10**6  # up to this many multiplications, OpenBLAS skips a copy of its input


def is_a(value: object, module: str, name: str) -> bool:
    """isinstance that never imports: nobody holds a value from a library that isn't loaded."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_sparse(value: object) -> bool:
    return is_a(value, "scipy.sparse", "sparray") or is_a(value, "scipy.sparse", "spmatrix")


def spans(start: int, stop: int, step: int) -> Iterator[slice]:
    return (slice(at, min(at + step, stop)) for at in range(start, stop, step))


def stored(matrix: Matrix) -> Array:
    """The values that a matrix keeps: all of a dense one's."""
    return matrix if isinstance(matrix, np.ndarray) else matrix.data


def dense(matrix: Matrix) -> Array:
    return np.asarray(matrix if isinstance(matrix, np.ndarray) else matrix.toarray())


def with_values(matrix: Matrix, values: Array) -> Matrix:
    """A matrix with other values in the places that this one stores."""
    if isinstance(matrix, np.ndarray):
        return values
    return _csr(matrix, values, matrix.indices, matrix.indptr)


def mapped(matrix: Matrix, function: Callable[[Array], Array]) -> Matrix:
    """The matrix after a function that leaves zero as it is."""
    return with_values(matrix, function(stored(matrix)))


def row_span(matrix: Matrix, rows: slice) -> Matrix:
    """Consecutive rows, without the copy that scipy would make."""
    if isinstance(matrix, np.ndarray):
        return matrix[rows]
    starts = matrix.indptr[rows.start : rows.stop + 1]
    cells = slice(starts[0], starts[-1])
    return _csr(matrix, matrix.data[cells], matrix.indices[cells], starts - starts[0])


def block_rows(matrix: Matrix, classes: int = 0) -> int:
    """How many rows to work on at once."""
    rows, width = matrix.shape
    if isinstance(matrix, np.ndarray):
        # A product with few rows would spend its time on reading the classes' weights.
        return int(max(4, min(2 * classes, 256), BLOCK_CELLS // (width + classes)))
    return int(max(1, BLOCK_CELLS // (matrix.nnz // max(rows, 1) + 2 * classes + 1)))


def product(block: Floats, weights: Floats) -> Floats:
    """Classes x rows, from rows x columns and columns x classes."""
    if weights.shape[1] == 2 and block.size > CACHE_CELLS:  # a product with a vector copies nothing
        return np.array([np.dot(block, line) for line in np.ascontiguousarray(weights.T)])
    step = SMALL_PRODUCT // weights.size
    if not 16 <= step < len(block):
        return np.dot(block, weights).T  # type: ignore[no-any-return]
    scores = np.empty((len(block), weights.shape[1]))
    for rows in spans(0, len(block), step):
        np.dot(block[rows], weights, out=scores[rows])
    return scores.T


def ratio(top: Array, bottom: Array, otherwise: Array | float = 0.0) -> Floats:
    """top / bottom where bottom is positive."""
    defined = bottom > 0
    if defined.all() and np.shape(otherwise) == ():
        return np.asarray(top / bottom)
    return np.where(defined, top / np.where(defined, bottom, 1.0), otherwise)


def log(values: Array, out: Floats | None = None) -> Floats:
    """The logarithm, which for zero is -inf and no cause for a warning."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(values, out=out))


def log_sum_exp(logs: Floats) -> Floats:
    """The log of the sum of exponentials along the first axis."""
    peak = np.nan_to_num(logs.max(axis=0), neginf=0.0)
    return np.asarray(peak + log(np.exp(logs - peak).sum(axis=0)))


def _csr(like: Matrix, data: Array, indices: Array, starts: Array) -> Matrix:
    # Given the arrays, scipy's constructor copies any that is a small view of a large one.
    matrix = type(like)((len(starts) - 1, like.shape[1]), dtype=data.dtype)
    matrix.data, matrix.indices, matrix.indptr = data, indices, starts
    return matrix
