"""When two cells hold the same category."""

import re
from collections.abc import Iterable
from numbers import Integral, Real

ALWAYS_FOLDED = frozenset({"yes", "no", "true", "false"})
_DECIMAL = re.compile(r"(-?(?:0|[1-9][0-9]*))\.0+")


def folds_case(values: Iterable[str]) -> bool:
    """Whether a column's values that differ only by case are one value.

    They are, unless every value is a code of at most three letters and two of them differ only by
    case, as in the genotypes AA, Aa and aa.
    """
    codes = set()
    for value in values:
        code = value.strip()
        if code.casefold() in ALWAYS_FOLDED:
            continue
        if len(code) > 3:
            return True
        codes.add(code)
    return len({code.casefold() for code in codes}) == len(codes)


def spelling(value: object) -> str | None:
    """A cell as text, in its own case; None when it is missing. Whole numbers lose their '.0'."""
    if isinstance(value, str):
        text = value.strip()
        if not text.isascii():
            text = text.encode(errors="replace").decode()  # half a surrogate pair can't be saved
        if text.endswith("0") and (whole := _DECIMAL.fullmatch(text)):
            return "0" if whole[1] == "-0" else whole[1]
        return text or None
    if is_missing(value):
        return None
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, Integral):
        return str(int(value))
    if isinstance(value, Real) and float(value).is_integer():
        return str(int(float(value)))
    return spelling(str(value))


def category_key(value: object, fold: bool) -> str | None:
    """The key under which a cell is counted; None when it is missing or blank."""
    text = spelling(value)
    if text is None:
        return None
    folded = text.casefold()
    return folded if fold or folded in ALWAYS_FOLDED else text


def is_missing(value: object) -> bool:
    """Whether a cell is None, NaN, or one of pandas' markers."""
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    return isinstance(value, Real) and value != value
