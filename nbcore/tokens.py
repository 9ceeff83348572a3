"""Text to words: lower-cased runs of letters and digits.

In scripts that put no spaces between words, a run becomes its characters and their pairs.
"""

import re
import unicodedata
from itertools import accumulate
from operator import add
from typing import TYPE_CHECKING

import numpy as np

from nbcore.arrays import Ints
from nbcore.columns import distinct_series, to_strings

if TYPE_CHECKING:
    import polars as pl

# The marks of repetition and of a long vowel belong to no script, and are named apart.
UNSPACED = (
    r"[[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ーｰﾞﾟ]"
    r"&&[\p{L}\p{M}\p{Nl}]]"
)
_FIRST = rf"[[\p{{L}}\p{{N}}]--{UNSPACED}]"
_LATER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED}]"
_WORD = f"{_FIRST}{_LATER}*"
_ASCII_WORD = re.compile("[a-z0-9]+")

# Python's regular expressions know no scripts, so polars is asked once about each character:
# u is unspaced, w can start a word, m can continue one, and a space is anything else.
_roles: dict[int, str] = {}


def text_tokens(text: str, ngrams: int) -> list[str]:
    """What `tokens` finds in one text, in less time than a call to polars takes."""
    text, pieces = text.lower(), []
    if text.isascii():
        words = _ASCII_WORD.findall(text)
    else:
        text = unicodedata.normalize("NFC", text)
        roles = _roles_in(text)
        words = [text[match.start() : match.end()] for match in re.finditer("w[wm]*", roles)]
        for match in re.finditer("u+", roles):
            run = text[match.start() : match.end()]
            pieces += [*run, *map(add, run, run[1:])]
    return (
        words
        + pieces
        + [
            " ".join(words[start : start + length])
            for length in range(2, ngrams + 1)
            for start in range(len(words) - length + 1)
        ]
    )


def _roles_in(text: str) -> str:
    if new := [character for character in set(text) if ord(character) not in _roles]:
        series = to_strings(new)
        tests = zip(
            *(series.str.contains(kind) for kind in (UNSPACED, _FIRST, _LATER)), strict=True
        )
        for character, matched in zip(new, tests, strict=True):
            _roles[ord(character)] = "uwm "[(*matched, True).index(True)]
    return text.translate(_roles)


def tokens(texts: "pl.Series", ngrams: int) -> tuple[Ints, "pl.Series", Ints]:
    """For every token, its row; the different tokens; and which of them each token is."""
    import polars as pl

    # Splitting at spaces is much cheaper than matching, which then sees each piece only once.
    rows, pieces = _flattened(np.arange(len(texts)), texts.str.split(" "))
    pieces, piece_of = distinct_series(pieces)
    pieces, places = pieces.str.to_lowercase().str.normalize("NFC"), np.arange(len(pieces))

    def in_rows(owners: Ints, found: "pl.Series") -> tuple[Ints, "pl.Series", Ints]:
        """The tokens of the rows, from those of the pieces, which are in the pieces' order."""
        different, codes = distinct_series(found)
        sizes = np.bincount(owners, minlength=len(pieces))
        lengths = sizes.take(piece_of)
        source = np.repeat(np.arange(len(lengths)), lengths)
        at = sizes.cumsum().take(piece_of) - lengths.cumsum()
        return rows.take(source), different, codes.take(at.take(source) + np.arange(len(source)))

    parts = [in_rows(*_matches(places, pieces, _WORD))]
    if ngrams > 1:
        word_rows, vocabulary, codes = parts[0]
        phrases = words = vocabulary.gather(codes)
        for extra in range(1, min(ngrams, len(words))):
            phrases = phrases[:-1] + " " + words[extra:]
            same_row = word_rows[:-extra] == word_rows[extra:]
            parts.append((word_rows[extra:][same_row], *distinct_series(phrases.filter(same_row))))
    if pieces.str.contains(UNSPACED).any():
        owners, runs = _matches(places, pieces, UNSPACED + "+")
        # Matches can't overlap, so pairs are found from each run's first and second character.
        for part, pattern in (runs, "."), (runs, ".."), (runs.str.slice(1), ".."):
            parts.append(in_rows(*_matches(owners, part, pattern)))
    if len(parts) == 1:
        return parts[0]
    vocabulary, united = distinct_series(pl.concat([part[1] for part in parts]))
    starts = accumulate((len(part[1]) for part in parts), initial=0)
    renumbered = [united[start + part[2]] for start, part in zip(starts, parts, strict=False)]
    return np.concatenate([part[0] for part in parts]), vocabulary, np.concatenate(renumbered)


def _matches(rows: Ints, texts: "pl.Series", pattern: str) -> tuple[Ints, "pl.Series"]:
    return _flattened(rows, texts.str.extract_all(pattern))


def _flattened(rows: Ints, lists: "pl.Series") -> tuple[Ints, "pl.Series"]:
    lengths = lists.list.len().fill_null(0).to_numpy()
    return np.repeat(rows, lengths), lists.explode().drop_nulls()
