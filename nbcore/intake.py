"""Whatever a user calls a table, checked and turned into a Table."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain, compress
from typing import Any

import numpy as np

from nbcore.arrays import is_a, is_sparse
from nbcore.columns import as_cells
from nbcore.errors import InputError, brief, suggestion
from nbcore.table import ColumnTable, MatrixTable, RecordTable, Table

_CATEGORY_TYPES = ("Categorical", "Enum", "CategoricalDtype")  # of polars and pandas


def as_table(X: Any) -> Table:
    """A frame, a dict of columns, a list of dicts, or anything like a 2-D array."""
    if isinstance(X, np.ndarray):
        return _from_array(X)
    if isinstance(X, Table):
        return X
    if _is_records(X):
        keys = list(dict.fromkeys(chain.from_iterable(X)))
        return RecordTable(X, keys, _names(keys))
    if isinstance(X, Mapping):
        return _from_columns(X)
    if is_a(X, "polars", "DataFrame"):
        return _from_columns(X.to_dict())
    if is_a(X, "pandas", "DataFrame"):
        return _from_pandas(X)
    if is_sparse(X):
        _check_array(X)
        return MatrixTable(X.tocsr())
    if hasattr(X, "__array__"):
        return _from_array(np.asarray(X))
    if isinstance(X, list | tuple):
        return _from_lists(X)
    raise InputError(
        "X must be a frame, a dict of columns, a list of dicts or a 2-D array, not " + brief(X)
    )


class Features:
    """A model's columns, and how a table's columns are matched to them."""

    def __init__(self, names: Sequence[str], used: Sequence[str]) -> None:
        self.names, self.used = tuple(names), tuple(used)
        self._wanted = frozenset(used or names)

    def match(self, X: Any) -> Table:
        """The table with exactly the model's columns, in order. Absent ones are missing."""
        if _is_records(X) and not self._wanted.isdisjoint(X[0]):
            return RecordTable(X, self.names, self.names)
        table = as_table(X)
        if table.rows == 0 and table.width == 0:
            return RecordTable([], self.names, self.names)
        given = table.names
        if given is None:
            if table.width == len(self.names):
                return table.select(range(table.width), self.names)
            if table.width != len(self.used):
                raise InputError(
                    f"X has {table.width} features, but NaiveBayes is expecting "
                    f"{len(self.names)} features as input: {brief(list(self.names))}"
                )
            given = self.used
        if tuple(given) == self.names:
            return table
        if self._wanted.isdisjoint(given):
            hint = next(filter(None, (suggestion(name, self.used) for name in given[:10])), "")
            raise InputError(
                f"none of the columns {brief(list(given))} is one that the model uses: "
                f"{brief(list(self.used))}{hint}"
            )
        places = {name: place for place, name in enumerate(given)}
        return table.select([places.get(name) for name in self.names], self.names)


def _is_records(X: Any) -> bool:
    if not (isinstance(X, list | tuple) and X and isinstance(X[0], dict | Mapping)):
        return False
    if len(X) > 1 and set(map(type, X)) != {dict}:
        for place, record in enumerate(X):
            if not isinstance(record, Mapping):
                raise InputError(f"row {place + 1} of X is {brief(record)}, but row 1 is a dict")
    return True


def _names(keys: Sequence[Any]) -> list[str]:
    names = [str(key) for key in keys]
    if len(set(names)) < len(names):
        raise InputError(f"X has two columns named {Counter(names).most_common(1)[0][0]!r}")
    return names


def _from_columns(X: Mapping[Any, Any]) -> Table:
    names = _names(list(X))
    columns = [as_cells(cells, f"column {str(key)!r}") for key, cells in X.items()]
    for name, cells in zip(names, columns, strict=True):
        if len(cells) != len(columns[0]):
            raise InputError(
                f"column {name!r} has {len(cells)} rows, but {names[0]!r} has {len(columns[0])}"
            )
    table = ColumnTable(columns, len(columns[0]) if columns else 0, names)
    types = (type(getattr(cells, "dtype", None)).__name__ for cells in X.values())
    table.categories = frozenset(compress(names, (name in _CATEGORY_TYPES for name in types)))
    return table


def _from_pandas(frame: Any) -> Table:
    names = _names(frame.columns.tolist())
    types = set(frame.dtypes.tolist())
    if len(types) == 1 and all(isinstance(t, np.dtype) and t.kind in "iuf" for t in types):
        return MatrixTable(frame.to_numpy(), names)
    return _from_columns(dict(frame.items())) if names else MatrixTable(frame.to_numpy(float))


def _check_array(array: Any) -> None:
    if array.ndim != 2:
        raise InputError(
            f"X must have rows and columns, but its shape is {array.shape}. Reshape your data: "
            "X.reshape(1, -1) for one row, or X.reshape(-1, 1) for one column"
        )
    if array.dtype.kind == "c":
        raise InputError(f"Complex data not supported: X has the type {array.dtype}")


def _from_array(array: Any) -> Table:
    if type(array) is not np.ndarray:
        masked = is_a(array, "numpy.ma", "MaskedArray")
        array = np.where(array.mask, None, array.data) if masked else np.asarray(array)
    if array.ndim == 2 and array.dtype.kind in "fiub":
        return MatrixTable(array)
    if array.dtype.names and array.ndim == 1:
        return _from_columns({name: array[name] for name in array.dtype.names})
    _check_array(array)
    columns = array.T.tolist() if array.dtype.kind == "O" else list(array.T)
    return ColumnTable(columns, len(array), None)


def _from_lists(rows: Sequence[Any]) -> Table:
    for place, row in enumerate(rows):
        if isinstance(row, str | bytes | Mapping) or not hasattr(row, "__len__"):
            raise InputError(
                f"row {place + 1} of X is {brief(row)}, not a list of cells. Reshape your data: "
                "[values] for one row, or {'name': values} for one column"
            )
        if len(row) != len(rows[0]):
            raise InputError(
                f"row {place + 1} of X has {len(row)} cells, but row 1 has {len(rows[0])}"
            )
    # numpy would turn a mixture into its widest type: True into 1, and big integers into floats.
    types = set(map(type, chain.from_iterable(rows)))
    if types and types <= {int, float, np.float64, np.int64}:
        array = np.array(rows)
        if array.dtype.kind == "i" or (array.dtype.kind == "f" and not (abs(array) > 2**53).any()):
            return MatrixTable(array)
    return ColumnTable([list(cells) for cells in zip(*rows, strict=True)], len(rows), None)
