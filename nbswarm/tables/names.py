"""Naming columns, and finding one by what the user typed."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

import polars as pl

from nbswarm.errors import not_found

# Pasted from web pages. Inside a text they stay, since Thai and Khmer end words with them.
_INVISIBLE = "^[\u200b\u200e\u200f\ufeff]+|[\u200b\u200e\u200f\ufeff]+$"
_WORD_BREAKS = re.compile(r"[\s_.-]+")


def loose(name: str) -> str:
    """The form in which 'Petal Length', 'petal_length' and 'Petal.Length' are equal."""
    return _WORD_BREAKS.sub("", unicodedata.normalize("NFKC", name).casefold())


def plain_text(text: str) -> str:
    """One form for texts that look the same: accents composed, and no unusual spaces."""
    if text.isascii():
        return text
    return re.sub(_INVISIBLE, "", unicodedata.normalize("NFC", text)).replace("\u00a0", " ")


def plain_texts(texts: pl.Series) -> pl.Series:
    """`plain_text` for a column."""
    if texts.str.len_bytes().sum() == texts.str.len_chars().sum():  # ASCII
        return texts
    texts = texts.str.normalize("NFC").str.replace_all(_INVISIBLE, "")
    return texts.str.replace_all("\u00a0", " ", literal=True)


def positions(width: int) -> list[str]:
    return [str(position) for position in range(1, width + 1)]


def are_positions(names: Sequence[str]) -> bool:
    """Whether columns are named 1, 2 and so on, as those of an array or a headless file are."""
    return list(names) == positions(len(names))


def tidy(header: Iterable[str]) -> list[str]:
    """Column names from a header: a blank becomes its position, and a repeat gets a number."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        add_name(names, " ".join(re.sub(_INVISIBLE, "", cell).split()) or str(position))
    return list(names)


def add_name(taken: dict[str, None], wanted: str) -> str:
    name, repeat = wanted, 1
    while name in taken:
        repeat += 1
        name = f"{wanted}_{repeat}"
    taken[name] = None
    return name


class Names:
    """Looks names up exactly, then in any case, then loosely. A tie is no match."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = list(names)
        self._tiers = [(key, dict[str, str | None]()) for key in (str, str.casefold, loose)]
        for key, index in self._tiers:
            for name in self.names:
                index[key(name)] = None if key(name) in index else name

    def match(self, wanted: str) -> str | None:
        for key, index in self._tiers:
            if (name := index.get(key(wanted))) is not None:
                return name
        return None

    def at(self, position: str) -> str | None:
        if position.isdecimal() and len(position) < 9 and 1 <= int(position) <= len(self.names):
            return self.names[int(position) - 1]
        return None

    def find(self, wanted: str) -> str | None:
        return self.match(wanted) or self.at(wanted.strip())

    def require(self, wanted: str, what: str = "column") -> str:
        if (name := self.find(wanted)) is None:
            raise not_found(what, wanted, self.names)
        return name


def quoted(value: object) -> str:
    """A user's value, fit for a one-line message: short, and with escape codes spelled out."""
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def listed(values: Sequence[object], most: int = 8) -> str:
    shown = ", ".join(map(quoted, values[:most]))
    return shown + (f" and {len(values) - most:,} more" if len(values) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def mismatch_notes(absent: Sequence[str], extra: Sequence[str]) -> list[str]:
    """Name the model's columns that the input lacks, and the input's that the model lacks."""
    notes = []
    if absent:
        notes.append(f"absent columns, treated as missing: {listed(absent)}")
    if extra:
        note = f"columns that the model does not use: {listed(extra)}"
        for name in extra[:8]:
            if near := get_close_matches(name[:200], absent, n=1, cutoff=0.75):
                note += f"; is {quoted(name)} meant to be {quoted(near[0])}?"
        notes.append(note)
    return notes
