"""Text to words: lower-cased runs of letters and digits.

In scripts that put no spaces between words, a run becomes its characters and their pairs.
"""

import re
from typing import TYPE_CHECKING

import numpy as np

from nbcore.arrays import Ints

if TYPE_CHECKING:
    import polars as pl

# The marks of repetition and of a long vowel belong to no script, and are named apart.
UNSPACED = (
    r"[[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ーｰﾞﾟ]"
    r"&&[\p{L}\p{M}\p{Nl}]]"
)
_WORD = rf"[[\p{{L}}\p{{N}}]--{UNSPACED}][[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED}]*"
_ASCII_WORD = re.compile("[a-z0-9]+")


def ascii_tokens(text: str, ngrams: int) -> list[str]:
    """What `tokens` finds in one ASCII text, in less time than a call to polars takes."""
    words = _ASCII_WORD.findall(text.lower())
    return words + [
        " ".join(words[start : start + length])
        for length in range(2, ngrams + 1)
        for start in range(len(words) - length + 1)
    ]


def tokens(texts: "pl.Series", ngrams: int) -> tuple[Ints, "pl.Series"]:
    """Every token of every text, after the row that each is from."""
    import polars as pl

    texts = texts.str.to_lowercase()
    every_row = np.arange(len(texts))
    rows, words = _matches(every_row, texts, _WORD)
    found = [(rows, words)]
    phrases = words
    for extra in range(1, min(ngrams, len(words))):
        phrases = phrases[:-1] + " " + words[extra:]
        same_row = rows[:-extra] == rows[extra:]
        found.append((rows[extra:][same_row], phrases.filter(same_row)))
    if texts.str.contains(UNSPACED).any():
        rows, runs = _matches(every_row, texts, UNSPACED + "+")
        # Matches can't overlap, so pairs are found from each run's first and second character.
        for part, pattern in (runs, "."), (runs, ".."), (runs.str.slice(1), ".."):
            found.append(_matches(rows, part, pattern))
    return np.concatenate([rows for rows, _ in found]), pl.concat([words for _, words in found])


def _matches(rows: Ints, texts: "pl.Series", pattern: str) -> tuple[Ints, "pl.Series"]:
    lists = texts.str.extract_all(pattern)
    lengths = lists.list.len().fill_null(0).to_numpy()
    return np.repeat(rows, lengths), lists.explode().drop_nulls()
