"""The labels and weights of training rows, checked and numbered."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from nbcore.arrays import Array, Floats, Ints, is_a, is_sparse
from nbcore.columns import as_cells, distinct, distinct_array
from nbcore.errors import InputError, brief, conversion_warning
from nbcore.limits import MAX_CLASSES, within
from nbcore.table import Table
from nbcore.values import is_missing


@dataclass(frozen=True, eq=False)
class Labels:
    """Each row's place among the sorted classes, and its weight if rows have any."""

    classes: Array
    codes: Ints
    weights: Floats | None = None

    @property
    def count(self) -> int:
        return len(self.classes)

    @cached_property
    def totals(self) -> Floats:
        """The weight of each class."""
        return np.bincount(self.codes, self.weights, self.count).astype(np.float64)

    def __getitem__(self, rows: slice | Array) -> "Labels":
        weights = None if self.weights is None else self.weights[rows]
        return Labels(self.classes, self.codes[rows], weights)


def labelled(table: Table, y: Any, sample_weight: Any = None) -> tuple[Table, Labels]:
    """The rows that count, with their labels: a row of weight zero is no row."""
    labels = read_labels(y)
    if len(labels.codes) != table.rows:
        raise InputError(f"X has {table.rows} rows, but y has {len(labels.codes)} labels")
    if sample_weight is None:
        return table, labels
    weights = _read_weights(sample_weight, table.rows)
    if weights.all():
        return table, Labels(labels.classes, labels.codes, weights)
    kept = np.flatnonzero(weights)
    seen, codes = distinct_array(labels.codes[kept])
    return table.take(kept), Labels(labels.classes[seen], codes, weights[kept])


def read_labels(y: Any, name: str = "y") -> Labels:
    if y is None:
        raise InputError("training requires y to be passed, but the target y is None")
    cells = as_cells(_one_column(y, name), name)
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "biufU":
        found, codes = distinct_array(cells)
        within(len(found), MAX_CLASSES, f"classes in {name}")
        _check(found[-1:].tolist() + found[:1].tolist(), name)  # NaN and inf sort to the ends
        return Labels(found, codes)
    values, codes = distinct(cells, name)
    within(len(values), MAX_CLASSES, f"classes in {name}")
    _check(values, name)
    classes, places = np.unique(class_array(values), return_inverse=True)
    return Labels(classes, places[codes])


def class_array(values: list[Any]) -> Array:
    """Labels of one type as an array."""
    array = np.array(values)
    if array.dtype.kind not in "biufU" or array.tolist() != values:
        raise InputError(f"labels must be all text or all numbers of 64 bits, not {brief(values)}")
    return array


def joint_classes(first: Array, second: Array) -> Array:
    """The sorted classes that either has."""
    if len(first) == 0 or len(second) == 0:
        return first if len(first) else second
    if (first.dtype.kind == "U") != (second.dtype.kind == "U"):
        raise InputError(
            f"the labels {brief(second)} are not of the same type as the classes {brief(first)}"
        )
    classes = np.union1d(first, second)
    within(len(classes), MAX_CLASSES, "classes")
    return classes


def _one_column(y: Any, name: str) -> Any:
    if is_sparse(y):
        raise InputError(f"{name} must be a sequence of labels, not a sparse matrix")
    nested = isinstance(y, list) and y and isinstance(y[0], list)
    if nested and all(isinstance(row, list) and len(row) == 1 for row in y):
        y = np.array(y, dtype=object)
    elif hasattr(y, "__array__") and not any(is_a(y, m, "Series") for m in ("polars", "pandas")):
        y = np.asarray(y)
    if not (isinstance(y, np.ndarray) and y.shape[1:] == (1,)):
        return y
    message = "A column-vector y was passed when a 1d array was expected; it is read as one"
    warnings.warn(message, conversion_warning(), stacklevel=2)
    return y[:, 0]


def _check(values: list[Any], name: str) -> None:
    for value in values:
        if is_missing(value) or value in (np.inf, -np.inf):
            raise InputError(f"{name} holds a missing or infinite label: {brief(value)}")
        if not isinstance(value, str | Real | np.bool_):
            raise InputError(f"Unknown label type: {name} holds {brief(value)}")


def _read_weights(given: Any, rows: int) -> Floats:
    try:
        weights = np.asarray(given, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"sample_weight must hold numbers, not {brief(given)}") from None
    if weights.ndim == 0:
        weights = np.full(rows, weights)
    if weights.shape != (rows,):
        raise InputError(f"sample_weight has the shape {weights.shape}, but X has {rows} rows")
    good = (weights >= 0) & (weights < 1e100)
    if not good.all():
        raise InputError(f"sample_weight must be finite and 0 or more, not {weights[~good][0]}")
    return weights
