"""One column of cells, be it a list, a numpy array or a polars series."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import numpy as np

from nbcore.arrays import Array, Ints, is_a
from nbcore.errors import InputError, InputTypeError, brief
from nbcore.values import is_missing, spelling

if TYPE_CHECKING:
    import polars as pl

Cells: TypeAlias = Any

_TRUTHS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


def as_cells(column: Any, what: str) -> Cells:
    """A user's column in one of the three forms."""
    if isinstance(column, list) or is_series(column):
        return column
    if is_a(column, "pandas", "Series"):
        return _from_pandas(column)
    if hasattr(column, "__array__"):
        array = np.asarray(column)
        if array.ndim != 1:
            raise InputError(f"{what} must have one dimension, not the shape {array.shape}")
        return array
    if isinstance(column, Sequence) and not isinstance(column, str | bytes):
        return list(column)
    raise InputError(f"{what} must be a sequence with a value for each row, not {brief(column)}")


def is_series(cells: Cells) -> bool:
    return is_a(cells, "polars", "Series")


def to_list(cells: Cells) -> list[Any]:
    if isinstance(cells, list):
        return cells
    return list(cells.to_list() if is_series(cells) else _readable(cells).tolist())


def numeric(cells: Cells) -> Array | None:
    """The cells as an array with NaN for missing, if their type says that they are numbers."""
    if isinstance(cells, np.ndarray):
        return cells if cells.dtype.kind in "iuf" else None
    if is_series(cells) and cells.dtype.is_numeric():
        plain = cells.dtype.is_float() or cells.dtype.is_integer()
        return np.asarray((cells if plain else cells.cast(float)).to_numpy())
    return None


def to_numbers(cells: Cells, name: str, truths: bool = False) -> Array:
    """The cells as numbers, with NaN for missing. With `truths`, yes and no are 1 and 0."""
    numbers = numeric(cells)
    if numbers is not None:
        return numbers
    if isinstance(cells, list):
        try:
            return np.fromiter(cells, np.float64, len(cells))
        except (TypeError, ValueError, OverflowError):
            return np.array([_number(cell, name, truths) for cell in cells], np.float64)
    values, codes = distinct(cells, name)
    return np.array([_number(value, name, truths) for value in values], np.float64)[codes]


def to_strings(cells: Cells) -> "pl.Series":
    """The cells as a polars series of strings, with null for missing."""
    import polars as pl

    if is_series(cells) and cells.dtype in (pl.String, pl.Categorical, pl.Enum):
        return pl.Series(cells.cast(pl.String))
    values = to_list(cells)
    if not set(map(type, values)) <= {str, type(None)}:
        values = [value if type(value) is str else spelling(value) for value in values]
    try:
        return pl.Series(values, dtype=pl.String)
    except (UnicodeEncodeError, TypeError):
        return pl.Series(list(map(spelling, values)), dtype=pl.String)


def distinct(cells: Cells, name: str) -> tuple[list[Any], Ints]:
    """The different values, missing ones included, and each row's place among them."""
    if is_series(cells) and not cells.dtype.is_nested() and not cells.dtype.is_object():
        if not cells.dtype.is_numeric() or (cells.dtype.is_integer() and cells.has_nulls()):
            uniques, codes = distinct_series(cells)
            return [*uniques.to_list(), None][: len(uniques) + cells.has_nulls()], codes
        cells = numeric(cells)
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "biufUS":
        values, codes = distinct_array(cells)
        return to_list(values), codes
    cells = to_list(cells)
    try:
        places = {value: place for place, value in enumerate(dict.fromkeys(cells))}
    except TypeError:
        raise unreadable(next(c for c in cells if type(c).__hash__ is None), name) from None
    if (0 in places or 1 in places) and {bool} < set(map(type, cells)) - {type(None)}:
        # Python holds True equal to 1, but they are different categories.
        return distinct([spelling(cell) if type(cell) is bool else cell for cell in cells], name)
    return list(places), np.fromiter(map(places.__getitem__, cells), np.intp, len(cells))


def distinct_series(series: "pl.Series") -> tuple["pl.Series", Ints]:
    """The different values of a series, and each row's place; nulls come one past the end."""
    import polars as pl

    if series.dtype not in (pl.String, pl.Categorical, pl.Enum, pl.Null):
        values = series.unique().drop_nulls().sort()
        return values, (series.rank("dense") - 1).fill_null(len(values)).to_numpy().astype(np.intp)
    # Categories of its own number the strings from 0 in one pass, and are freed afterwards.
    series = series.cast(pl.String)
    numbers = series.cast(pl.Categorical(pl.Categories.random())).to_physical()
    null = 0 if (top := numbers.max()) is None else cast(int, top) + 1
    codes = numbers.fill_null(null).to_numpy().astype(np.intp)
    example = np.full(null + 1, -1)
    example[codes] = np.arange(len(codes))
    return series.gather(example[:null]), codes


def distinct_array(array: Array) -> tuple[Array, Ints]:
    """np.unique with the inverse, but without sorting the rows when the values are few."""
    if len(array) > 256 and array.dtype.kind in "iuf":
        low, high = array.min(), array.max()
        if -(2**31) < float(low) <= float(high) < min(float(low) + 65_536, 2**31):
            whole = array.astype(np.intp, copy=False)
            if array.dtype.kind != "f" or np.array_equal(whole, array):
                shifted = whole - int(low) if int(low) else whole
                seen = np.bincount(shifted) > 0
                values = (np.flatnonzero(seen) + int(low)).astype(array.dtype)
                return values, shifted if seen.all() else (np.cumsum(seen) - 1)[shifted]
    if len(array) > 4096:
        values = np.unique(array[:: len(array) // 2048])
        codes = np.minimum(np.searchsorted(values, array), len(values) - 1)
        if np.array_equal(values[codes], array):
            return values, codes
    return np.unique(array, return_inverse=True)


def unreadable(cell: object, name: str) -> InputError:
    return InputTypeError(
        f"column {name!r} holds {brief(cell)}: the argument must be a string or a real number"
    )


def _number(cell: Any, name: str, truths: bool) -> float:
    if is_missing(cell):
        return np.nan
    if isinstance(cell, str):
        cell = cell.strip() or "nan"
        if truths and cell.casefold() in _TRUTHS:
            return _TRUTHS[cell.casefold()]
    try:
        return float(cell)
    except (ValueError, OverflowError):
        raise InputError(f"column {name!r} holds {brief(cell)}, which is not a number") from None
    except TypeError:
        raise unreadable(cell, name) from None


def _readable(array: Array) -> Array:
    if array.dtype.kind in "Mm":  # tolist would give bare nanoseconds
        return np.where(np.isnat(array), None, array.astype(str).astype(object))  # type: ignore[call-overload,no-any-return]
    return array.astype(str) if array.dtype.kind == "S" else array


def _from_pandas(series: Any) -> Cells:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biuf":
        return series.to_numpy()
    if series.dtype.kind == "f":
        return series.to_numpy(np.float64, na_value=np.nan)
    if len(series) > 1000 and getattr(series.dtype, "storage", None) == "pyarrow":
        import polars as pl

        return pl.from_pandas(series)
    return series.astype(object).to_numpy(object, na_value=None).tolist()
