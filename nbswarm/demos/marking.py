"""Comparing computed answers with a scenario's expected ones."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from nbcore import category_key
from nbswarm.demos.scenario import Expected

LEAST_DECIMALS = 2  # or 0.5 would pass for anything from 0.45 to 0.55


def mistakes(expected: Expected, answer: dict[str, Any]) -> list[str]:
    return [
        line
        for key, wanted in expected.given().items()
        for line in _compare(key, wanted, answer[key], answer["classes"])
    ]


def _compare(what: str, wanted: Any, found: Any, classes: list[Any]) -> Iterator[str]:
    if isinstance(wanted, list):
        if len(wanted) != len(classes):
            yield f"expected {len(wanted)} {what}, but there are {len(classes)} classes"
            return
        wanted = dict(zip(map(str, classes), wanted, strict=True))
    if isinstance(wanted, dict):
        by_class = dict(zip(map(_key, classes), found, strict=True))
        for name, value in wanted.items():
            if _key(name) in by_class:
                yield from _compare(f"{what} of {name}", value, by_class[_key(name)], classes)
            else:
                yield f"expected {what} of {name}, but there is no such class"
    elif isinstance(wanted, Decimal):
        if not _rounds_to(found, wanted):
            yield f"{what}: expected {wanted}, computed {found:.12g}"
    elif _key(wanted) != _key(found):
        yield f"{what}: expected {wanted}, computed {found}"


def _key(label: Any) -> str | None:
    return category_key(label, False)


def _rounds_to(found: float, wanted: Decimal) -> bool:
    """To the digits that were written, as far as a float has them."""
    exponent = wanted.as_tuple().exponent
    if not isinstance(exponent, int):  # nan or inf
        return False
    half = 0.5 * 10.0 ** min(exponent, -LEAST_DECIMALS)
    return abs(found - float(wanted)) <= half + 1e-12 * abs(found)
