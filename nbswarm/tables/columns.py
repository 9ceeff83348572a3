"""Typing one feature column: numbers or words, and which cells are missing.

A column is read a chunk at a time, by the best judgement so far. If a later chunk changes that
judgement the column is `stale`, and the reader goes through the file again.
"""

import math
import re
from collections import Counter
from contextlib import suppress
from itertools import islice

import polars as pl

from nbswarm.errors import BadInput
from nbswarm.tables.names import listed, plain_texts, quoted
from nbswarm.tables.numerals import (
    MISSING_WORDS,
    TRUTHS,
    AmbiguousNumber,
    Decimal,
    parse_number,
    plain_numbers,
    split_unit,
)
from nbswarm.tables.options import NUMBER_KINDS
from nbswarm.tables.source import Chunk, Request, nulls, repeats, spread

_MANY = 10  # more distinct numbers than this are measurements rather than codes
# A postcode, or an identifier too long for a float.
CODE = re.compile(r"^[ \t]*+(0\d+|\d{17,})[ \t]*$", re.M)


class Rules:
    """How the cells of one file are written."""

    def __init__(
        self, request: Request, decimal: Decimal, markers: frozenset[str], scoring: bool
    ) -> None:
        options, self.note = request.options, request.note
        self.decimal = decimal
        self.scoring = scoring  # then NA can stay: if the model has no such category, it is mute
        self.missing = {marker.strip() for marker in options.missing}
        self.kept = set(options.not_missing)
        self.markers = (markers - self.kept) | self.missing | {""}
        numbers = (parse_number(marker, "point") for marker in self.missing)
        self.missing_numbers = [n for n in numbers if n is not None and n == n]

    def markers_among(self, codes: bool) -> frozenset[str]:
        return self.markers - ({"NA"} - self.missing) if codes else self.markers


def are_codes(values: pl.Series) -> bool:
    """Whether NA would be at home among these values, as among the codes of countries."""
    others = values.filter(~values.is_in(MISSING_WORDS)).unique()
    if others.is_in(["EU", "EMEA", "APAC", "LATAM"]).any():  # then it is North America
        return True
    others = others.filter(~others.is_in(["NO", "OK"]))
    return len(others) >= 2 and others.str.contains(r"^[A-Z]{2}$").sum() >= 0.6 * len(others)


def flat_cells(cells: pl.Series, chunk: Chunk, name: str) -> pl.Series:
    """A column of any stored type as numbers, booleans or text."""
    if cells.dtype.is_nested() or cells.dtype == pl.Object:
        if cells.null_count() == len(cells):
            return nulls(len(cells))
        row = cells.is_not_null().arg_max() or 0
        raise BadInput(
            f"{chunk.place(row, name)} holds a list, not one value; leave the column out "
            f"with --ignore {quoted(name)}"
        )
    if cells.dtype.is_numeric() or cells.dtype in (pl.String, pl.Boolean):
        return cells
    if cells.dtype == pl.Duration:
        return cells.dt.total_microseconds() / 1e6
    try:
        return cells.cast(pl.String)
    except pl.exceptions.PolarsError:
        raise BadInput(
            f"{chunk.file}: column {quoted(name)} is binary; leave it out with --ignore"
        ) from None


class Column:
    def __init__(self, name: str, kind: str | None, rules: Rules) -> None:
        self.name, self._kind, self._rules = name, kind, rules
        self.plain = False  # every cell so far was a number that polars can parse itself
        self.stale = False
        self._dtype: pl.DataType | None = None
        self._judged = False  # the whole file has been seen
        self._is_text = kind in ("categorical", "text")
        self._boolean = kind not in NUMBER_KINDS
        self._whole = True
        self._unit: str | None = None
        self._codes: bool | None = True if rules.scoring else None
        self._marked: set[str] = set()
        self._numbers = self._words = 0
        self._some_numbers: set[float] = set()
        self._some_words: set[str] = set()
        self._first_word = ("", "")  # its place, and the word

    def read(self, cells: pl.Series, chunk: Chunk) -> pl.Series:
        if self._kind == "ignore":
            return nulls(len(cells)).alias(self.name)
        cells = flat_cells(cells, chunk, self.name)
        if cells.dtype != pl.Boolean and cells.null_count() < len(cells):
            self._boolean = False
        if self._boolean and (cells.dtype == pl.Boolean or self._dtype):
            values = cells if cells.dtype == pl.Boolean else nulls(len(cells), pl.Boolean)
        else:
            self._boolean = False
            values = self._read_numbers_or_words(cells, chunk)
        self.stale |= self._dtype is not None and self._dtype != values.dtype
        self._dtype = values.dtype
        return values.alias(self.name)

    def _read_numbers_or_words(self, cells: pl.Series, chunk: Chunk) -> pl.Series:
        if cells.dtype == pl.Boolean and self._kind not in NUMBER_KINDS:
            cells = cells.cast(pl.String)
        if not self._is_text and not self._judged:
            self._probe(cells, chunk)
        if not self._is_text:
            numbers = self._read_numbers(cells, chunk)
            if not self._words:
                return numbers.cast(pl.Int64) if self._whole else numbers
        self.plain = False
        return self._read_words(cells)

    def _probe(self, cells: pl.Series, chunk: Chunk) -> None:
        """Judge by a sample what would be slow or impossible to find out cell by cell."""
        if cells.dtype.is_integer() and self._kind is None:
            self._is_text = bool((cells.cast(pl.Float64).abs() >= 1e16).any())
        if cells.dtype != pl.String or self._unit is not None:
            return
        sample = spread(cells, 100)
        if not len(sample):
            return
        if self._kind is None and (code := CODE.search("\n".join(sample.to_list()))):
            self._is_text = sample.str.contains(r"^\s*\d+\s*$").sum() >= 0.9 * len(sample)
            if self._is_text:
                self._rules.note(
                    f"column {quoted(self.name)} holds codes such as "
                    f"{quoted(code[1])}, not numbers (--column changes that)"
                )
                return
        self._unit = ""
        if plain_numbers(sample, self._rules.decimal).has_nulls():
            self._probe_words([text for text in sample if text.strip() not in self._rules.markers])

    def _probe_words(self, sample: list[str]) -> None:
        split = [split_unit(text) for text in sample]
        amounts = [(a, unit) for a, unit in split if parse_number(a, "point") is not None]
        units = Counter(unit for _, unit in amounts if unit)
        measured = len(set(amounts)) > _MANY or any("." in a or "," in a for a, _ in amounts)
        spaced = all(" " in text.strip() for text in sample) and len(set(amounts)) > 3
        if len(units) == 1 and units.total() >= 0.8 * len(sample):
            if measured or spaced or self._kind:
                self._unit = next(iter(units))
                self._rules.note(
                    f"column {quoted(self.name)} was read as numbers of {quoted(self._unit)}"
                )
        elif measured and units.total() >= 0.8 * len(sample) and len(units) <= 4:
            self._rules.note(
                f"column {quoted(self.name)} mixes the units {listed(list(units))}, so it was "
                "not read as numbers"
            )
        if self._kind is None and not self._unit and len(sample) >= 100:
            self._is_text = len(amounts) - units.total() < 0.2 * len(sample)

    def _read_numbers(self, cells: pl.Series, chunk: Chunk) -> pl.Series:
        if cells.dtype == pl.String:
            text = cells.str.strip_chars().str.strip_suffix(self._unit) if self._unit else cells
            values = plain_numbers(text, self._rules.decimal)
            self.plain = values.null_count() == cells.null_count()
            if not self.plain:
                values = self._read_odd_cells(text, values, chunk)
            self.plain &= not self._unit and self._rules.decimal != "comma"
        else:
            # By way of text, 0.1 in 32 bits stays 0.1.
            values = (cells.cast(pl.String) if cells.dtype == pl.Float32 else cells).cast(
                pl.Float64
            )
        if self._rules.missing_numbers:
            values = values.set(values.is_in(self._rules.missing_numbers).fill_null(False), None)
        if not math.isfinite(values.sum()):
            values = values.fill_nan(None)
            if len(rows := values.is_infinite().arg_true()):
                self._count_words(cells.cast(pl.String), rows, chunk)
                values = values.scatter(rows, None)
        self._numbers += len(values) - values.null_count()
        if len(self._some_numbers) <= 2 * _MANY and not self._judged:
            self._some_numbers.update(islice(set(spread(values, 1000).to_list()), 3 * _MANY))
        if self._whole:
            self._whole = values.cast(pl.Int64, strict=False).cast(pl.Float64).equals(values)
        return values

    def _read_odd_cells(self, cells: pl.Series, values: pl.Series, chunk: Chunk) -> pl.Series:
        rows = (values.is_null() & cells.is_not_null()).arg_true()
        odd = cells.gather(rows)
        meanings = {}
        for text in odd.unique(maintain_order=True):
            try:
                meanings[text] = self._parse(text)
            except AmbiguousNumber:
                place = chunk.place((cells == text).arg_max() or 0, self.name)
                raise ambiguous_number(place, text) from None
        parsed = odd.replace_strict(meanings, default=None, return_dtype=pl.Float64)
        if parsed.has_nulls():
            self._count_words(cells, rows.filter(parsed.is_null()), chunk)
        return values.scatter(rows, parsed)

    def _parse(self, text: str) -> float | None:
        word = text.strip()
        if word in self._rules.missing:
            return math.nan
        if self._kind == "bernoulli" and word.casefold() in TRUTHS:
            return TRUTHS[word.casefold()]
        if word in self._rules.kept:
            return None
        number = parse_number(word, self._rules.decimal)
        if number and self._rules.decimal == "point" and re.fullmatch(r"\d+,\d\d?", word):
            self._rules.note(
                f"in column {quoted(self.name)}, commas were read as decimal marks "
                "(--column changes that)"
            )
        if number != number and word not in MISSING_WORDS:
            self._marked.add(word)
        return number

    def _count_words(self, cells: pl.Series, rows: pl.Series, chunk: Chunk) -> None:
        if not self._words:
            self._first_word = chunk.place(rows[0], self.name), cells[rows[0]].strip()
        if self._kind in NUMBER_KINDS:
            raise self._not_a_number()
        self._words += len(rows)
        if len(self._some_words) <= _MANY:
            self._some_words.update(cells.gather(rows).str.strip_chars().unique().head(2 * _MANY))

    def _read_words(self, cells: pl.Series) -> pl.Series:
        if cells.dtype.is_float():
            cells = cells.fill_nan(None)
        cells = cells.cast(pl.String)
        if repeats(cells):  # then the few distinct values show whether there is anything to do
            distinct = cells.unique()
            if self._clean_words(distinct).equals(distinct):
                return cells
        return self._clean_words(cells)

    def _clean_words(self, cells: pl.Series) -> pl.Series:
        words = plain_texts(cells.str.strip_chars())
        if self._kind == "categorical" and self._rules.decimal == "comma":
            words = words.str.replace(r"^(-?\d+),(\d+)$", "${1}.${2}")
        missing = words.is_in(self._rules.markers)
        if not missing.any():
            return words
        if self._codes is None and (words == "NA").any():
            self._codes = are_codes(spread(words, 2000))
            if self._codes and "NA" not in self._rules.missing:
                self._rules.note(
                    f"in column {quoted(self.name)}, NA was kept as a code like the others "
                    "(--missing NA changes that)"
                )
            elif "NA" not in self._rules.missing and words.str.contains(r"^[A-Z]*$").all():
                self._rules.note(
                    f"in column {quoted(self.name)}, NA was read as missing "
                    "(--not-missing NA changes that)"
                )
        if self._codes:
            missing = words.is_in(self._rules.markers_among(codes=True))
        return words.set(missing.fill_null(False), None)

    def judge(self) -> None:
        """Decide, once the whole file has been seen, what words among numbers mean."""
        self._judged = True
        if self._marked and not (self._numbers or self._is_text or self._kind):
            self._is_text = self.stale = True  # None and - are missing only among numbers
        if self._is_text or not self._words:
            if self._marked and not self._is_text:
                self._rules.note(
                    f"in column {quoted(self.name)}, {listed(sorted(self._marked))} was read as "
                    "a missing number (--not-missing changes that)"
                )
            return
        self._is_text = True
        distinct = len(self._some_numbers)
        varied = distinct > _MANY or not self._whole or distinct > 0.6 * self._numbers
        nearly_all = self._words <= max(0.1 * self._numbers, 1) and self._numbers >= 4
        one_marker = len(self._some_words) == 1 and distinct > 2 * _MANY
        word = self._first_word[1]
        with suppress(AmbiguousNumber):
            one_marker |= len(self._some_words) == 1 and parse_number(word) is not None  # infinity
        if (varied and nearly_all) or one_marker:
            raise self._not_a_number()
        if self._numbers >= self._words:
            self._rules.note(
                f"column {quoted(self.name)} is not numeric, since it holds {quoted(word)}"
            )

    def _not_a_number(self) -> BadInput:
        place, word = self._first_word
        other = "" if self._kind else f", or use --column {quoted(self.name + '=categorical')}"
        return BadInput(
            f"{place}: {quoted(word)} is not a finite number, in a column of numbers; correct it, "
            f"or pass --missing {quoted(word)}{other}"
        )


def ambiguous_number(place: str, text: str) -> BadInput:
    return BadInput(
        f"{place}: the mark in {quoted(text.strip())} may separate thousands or decimals; "
        "say which is the decimal mark with --decimal point or --decimal comma"
    )
