"""What inference needs to know of a table, in a bounded size and the same for any split of it."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from nbcore.arrays import Array
from nbcore.columns import Cells, is_series, numeric, to_strings
from nbcore.histogram import Histogram
from nbcore.intake import as_table
from nbcore.limits import MAX_COLUMNS, within
from nbcore.tokens import UNSPACED

if TYPE_CHECKING:
    import polars as pl

BUCKETS = 2048
KEPT_STRINGS = 1000
KEPT_LENGTH = 100
_CODE = r"^[+-]?0[0-9]|^[0-9]{17,}$"  # 007 is not seven, and a float can't hold 17 digits


class ColumnProfile(msgspec.Struct, frozen=True, omit_defaults=True):
    """A column's cells that aren't missing: the numbers, however written, and the other strings."""

    numbers: Histogram = Histogram()
    fractions: int = 0  # numbers that aren't whole, and infinities
    strings: int = 0
    values: dict[str, int] = {}  # the counts of the strings that come first in the alphabet
    long: int = 0  # strings of more than three characters
    phrases: int = 0  # strings of several words
    half_words: int = 0  # two for each word, and one for each character of an unspaced script

    def merge(self, other: "ColumnProfile") -> "ColumnProfile":
        counts = Counter(self.values) + Counter(other.values)
        return ColumnProfile(
            self.numbers.merge(other.numbers, BUCKETS),
            self.fractions + other.fractions,
            self.strings + other.strings,
            {value: counts[value] for value in sorted(counts, key=_alphabetic)[:KEPT_STRINGS]},
            self.long + other.long,
            self.phrases + other.phrases,
            self.half_words + other.half_words,
        )


class Profile(msgspec.Struct, frozen=True):
    """A table's columns by name, in order."""

    rows: int = 0
    columns: dict[str, ColumnProfile] = {}

    def merge(self, other: "Profile") -> "Profile":
        """The profile of both tables' rows. A column that one lacks is missing there."""
        columns = dict(self.columns)
        for name, column in other.columns.items():
            columns[name] = columns[name].merge(column) if name in columns else column
        within(len(columns), MAX_COLUMNS, "columns")
        return Profile(self.rows + other.rows, columns)


def profile(table: Any) -> Profile:
    """The profile of any table."""
    table = as_table(table)
    within(table.width, MAX_COLUMNS, "columns")
    columns = {table.name(at): profile_column(table.column(at)) for at in range(table.width)}
    return Profile(table.rows, columns)


def profile_column(cells: Cells) -> ColumnProfile:
    if isinstance(cells, list) and set(map(type, cells)) <= {int, float, type(None)}:
        cells = np.array(cells, np.float64) if _fit_floats(cells) else cells
    numbers = numeric(cells)
    if numbers is not None:
        return ColumnProfile(*_profile_numbers(numbers, None))
    import polars as pl

    truths = is_series(cells) and cells.dtype == pl.Boolean
    return _profile_strings(cells.cast(pl.String) if truths else to_strings(cells))


def _fit_floats(numbers: list[Any]) -> bool:
    return not any(type(number) is int and abs(number) > 1e300 for number in numbers)


def _profile_numbers(numbers: Array, counts: Array | None) -> tuple[Histogram, int]:
    if numbers.dtype.kind != "f":
        return Histogram.of(numbers, BUCKETS, counts), 0
    broken = (numbers > np.floor(numbers)) | np.isinf(numbers)
    fractions = np.count_nonzero(broken) if counts is None else counts[broken].sum()
    finite = np.isfinite(numbers)
    if not finite.all():
        numbers, counts = numbers[finite], None if counts is None else counts[finite]
    return Histogram.of(numbers, BUCKETS, counts), int(fractions)


def _profile_strings(cells: "pl.Series") -> ColumnProfile:
    import polars as pl

    text, count, number = pl.col("text"), pl.col("count").cast(pl.Int64), pl.col("number")
    found = (
        cells.rename("text")
        .value_counts()
        .select(text.str.strip_chars(), count)
        .filter(text != "")
        .with_columns(number=text.cast(pl.Float64, strict=False))
    )
    is_number = (number.is_not_null() & ~text.str.contains(_CODE)).fill_null(False)
    numbers, found = found.filter(is_number), found.filter(~is_number)
    histogram = _profile_numbers(numbers["number"].to_numpy(), numbers["count"].to_numpy())

    is_ascii = found["text"].str.len_bytes().equals(found["text"].str.len_chars())
    unspaced = pl.lit(0) if is_ascii else text.str.count_matches(UNSPACED).cast(pl.Int64)
    spaces = text.str.count_matches(" ", literal=True).cast(pl.Int64)
    # A date with a time has a space too, but no letters.
    words = pl.when(text.str.contains(r"\p{L}")).then(spaces + 1).otherwise(1)
    totals = found.select(
        strings=count.sum(),
        long=count.filter(text.str.len_chars() > 3).sum(),
        phrases=count.filter((words > 1) | (unspaced > 2)).sum(),
        half_words=(count * pl.max_horizontal(2 * words, unspaced)).sum(),
    ).row(0, named=True)

    found = found.select(text.str.head(KEPT_LENGTH), count).with_columns(
        key=text.str.to_lowercase()
    )
    if found.height > KEPT_STRINGS:
        # Stripping and cutting made some strings equal, so the first few rows may not be enough.
        last = found["key"].bottom_k(4 * KEPT_STRINGS).max()
        early = found.filter(pl.col("key") <= last)
        found = early if early["key"].n_unique() >= KEPT_STRINGS else found
    first = found.group_by("key", "text").agg(count.sum()).sort("key", "text").head(KEPT_STRINGS)
    values = dict(first.select("text", "count").iter_rows())
    return ColumnProfile(*histogram, values=values, **totals)


def _alphabetic(value: str) -> tuple[str, str]:
    """An order that keeps spellings of one word together."""
    return value.lower(), value
