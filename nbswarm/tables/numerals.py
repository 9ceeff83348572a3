"""Numbers and missing values, as people write them."""

import math
import re
import unicodedata
from typing import Literal

import polars as pl

Decimal = Literal["auto", "point", "comma"]

SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
MISSING_WORDS = frozenset(
    {"", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "\\N", *SPREADSHEET_ERRORS}
)
# Among numbers, more words can only mean "missing". Among categories, None and - are values.
_MISSING_NUMBERS = {word.casefold() for word in MISSING_WORDS} | {
    *("none", "nil", "n.a.", "missing", "-", "--", "–", "—", ".", "..", "-nan")
}
TRUTHS = {"yes": 1.0, "y": 1.0, "true": 1.0, "t": 1.0, "no": 0.0, "n": 0.0, "false": 0.0, "f": 0.0}

_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?|[+-]?inf(inity)?", re.I | re.A)
_ONE_GROUP = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"  # 1,234: a thousand and more, or one and a bit
_POINT_GROUPS = r"[+-]?[1-9]\d{0,2}(?:(?:,\d{2,3})*,\d{3}|(?:[ '’]\d{3})+)(?:\.\d+)?"
_COMMA_GROUPS = r"[+-]?(?:[1-9]\d{0,2}(?:[. '’]\d{3})+(?:,\d+)?|\d*,\d+(?:[eE][+-]?\d+)?)"
_NEGATIVE = re.compile(r"\((.+)\)|([^-]+)-")
_CURRENCY = re.compile(r"^([+-]?)[$€£¥₹] ?| ?[$€£¥₹]$")
_UNIT = re.compile(r"(.*\d) ?((?:[^\W\d]|°)[^\s\d]{0,9}[23]?)")


class AmbiguousNumber(ValueError):
    """A number such as 1,234, with nothing to say which mark is the decimal one."""


def parse_number(text: str, decimal: Decimal = "auto") -> float | None:
    """The number in a cell; NaN if it means "missing", and None if it is a word."""
    text = unicodedata.normalize("NFKC", text).strip().replace("−", "-")
    if text.casefold() in _MISSING_NUMBERS:
        return math.nan
    if len(text) > 400:
        return None
    scale = 1
    if negative := _NEGATIVE.fullmatch(text):  # as accountants write them: (12) and 12-
        text, scale = negative[1] or negative[2], -1
    if text.endswith("%"):  # a spreadsheet stores 12% as 0.12, so both forms of a file agree
        text, scale = text[:-1].rstrip(), scale * 100
    text = _CURRENCY.sub(r"\1", text)

    if re.fullmatch(_ONE_GROUP, text):
        if decimal == "auto" and "," in text:
            raise AmbiguousNumber(text)
        text = _ungrouped(text, "," if decimal == "comma" else ".")
    elif not _PLAIN.fullmatch(text):
        if re.fullmatch(_POINT_GROUPS, text):
            text = _ungrouped(text, ".")
        elif re.fullmatch(_COMMA_GROUPS, text):
            text = _ungrouped(text, ",")
        else:
            return None
    return float(text) / scale


def settled(text: str, decimal: Decimal) -> str:
    """A cell such as 1,234 in a form that needs no word on the decimal mark. Others stay."""
    if decimal == "auto" or not re.fullmatch(_ONE_GROUP, text.strip()):
        return text
    return str(parse_number(text, decimal))


def _ungrouped(text: str, mark: str) -> str:
    return re.sub(rf"[^\deE+{mark}-]", "", text).replace(mark, ".")


def split_unit(text: str) -> tuple[str, str]:
    """'12 kg' as ('12', 'kg'). Without a unit, the second part is empty."""
    found = _UNIT.fullmatch(text.strip())
    return (found[1], found[2]) if found else (text, "")


def plain_numbers(cells: pl.Series, decimal: Decimal) -> pl.Series:
    """The cells that need no thought, at native speed. The rest are null, for `parse_number`."""
    if decimal == "comma":
        cells = cells.str.replace(".", "x", literal=True).str.replace(",", ".", literal=True)
    values = cells.cast(pl.Float64, strict=False)
    if values.null_count() > cells.null_count():
        values = cells.str.strip_chars().cast(pl.Float64, strict=False)
    return values


def find_decimal(cells: pl.Series) -> tuple[Decimal, str | None]:
    """The decimal mark that a file's unambiguous numbers use, and one of its ambiguous ones."""
    cells = cells.filter(cells.str.len_bytes() < 40).str.strip_chars(" \t\u00a0$€£¥₹%()")
    cells = cells.filter(cells.str.contains(r"^[+-]?[\d.,\s]*[.,]\d+$"))
    cells = cells.str.replace_all(r"\s", " ")
    unclear = cells.str.contains(f"^{_ONE_GROUP}$")
    clear = cells.filter(~unclear)
    points = clear.str.contains(rf"^(?:{_POINT_GROUPS}|[+-]?\d*\.\d+)$").sum()
    commas = clear.str.contains(f"^{_COMMA_GROUPS}$").sum()
    mark: Decimal = "comma" if commas > points else "point" if points else "auto"
    return mark, next(iter(cells.filter(unclear)), None)
