"""A document is a list of blocks. It is laid out once, and shown in a terminal or on a page."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Self, TypeAlias

from nbswarm.acl.records import Conversation

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Cell: TypeAlias = str | int | float | None  # a plain float is shown with four decimals


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2  # 1 is a chapter, such as one scenario


@dataclass(frozen=True)
class Text:
    text: str
    style: Literal["plain", "note", "answer", "wrong"] = "plain"


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    caption: str = ""
    totals: int = 0  # how many of the last rows follow from the others
    shaded: bool = False  # by each count's share of its row, as in a confusion matrix


@dataclass(frozen=True)
class Figure:
    """A plot. `draw` runs only for a page; a terminal shows `sketch`, if there is one."""

    caption: str
    draw: Callable[["Axes"], None]
    inches: tuple[float, float] = (3.7, 2.7)  # two of these fit side by side
    sketch: Sequence[str] = ()


@dataclass(frozen=True)
class Detail:
    """Blocks that a page has room for, and a terminal leaves out."""

    blocks: Sequence["Block"]


Block: TypeAlias = Heading | Text | Table | Figure | Detail | Conversation


class Number(float):
    """A number that keeps its own spelling, and that tables still set to the right."""

    text: str

    def __new__(cls, text: str) -> Self:
        made = super().__new__(cls, text.replace(",", ""))
        made.text = text
        return made

    def __format__(self, _: str) -> str:
        return self.text


def number(value: float) -> Number:
    """Six significant digits: enough to check a line of working on a calculator."""
    return Number(f"{value:.6g}")


def count(value: float) -> Number:
    """Weighted rows can make a count fractional."""
    return Number(f"{value:,.0f}") if float(value).is_integer() else number(value)


def from_log(log: float) -> Number:
    """exp(log), also where a long product is beyond a float's range."""
    if abs(log) < 700 or not math.isfinite(log):
        return number(math.exp(log))
    exponent, fraction = divmod(log / math.log(10), 1)
    return Number(f"{10**fraction:.6g}e{int(exponent):+d}")


def counted(how_many: int, noun: str, plural: str = "") -> str:
    return f"{how_many:,} {noun if how_many == 1 else plural or noun + 's'}"


def short(value: object, limit: int = 40) -> str:
    """One line of at most `limit` characters. Long names often differ only at their ends."""
    text = " ".join(str(value).split())
    tail = limit // 4
    return text if len(text) <= limit else f"{text[: limit - tail - 3]}...{text[-tail:]}"


def largest(sizes: Sequence[float], limit: int | None) -> list[int]:
    """The places of the `limit` largest sizes, in their own order."""
    return sorted(sorted(range(len(sizes)), key=lambda at: -sizes[at])[:limit])


def notes(lines: Iterable[str]) -> list[Block]:
    return [Text(line, "note") for line in lines]
