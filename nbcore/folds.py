"""Dealing a stream of rows to stratified folds."""

import hashlib
from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from nbcore.arrays import Array, Ints
from nbcore.errors import InputError
from nbcore.labels import read_labels
from nbcore.sums import by_class
from nbcore.values import spelling

if TYPE_CHECKING:
    import polars as pl

FOLD = "__fold__"
MAX_FOLDS = 1000


def check_folds(folds: int) -> None:
    if not 2 <= folds <= MAX_FOLDS:
        raise InputError(f"folds must be from 2 to {MAX_FOLDS}, not {folds}")


class FoldDealer:
    """Deals each class's rows in rounds, one to every fold, in a new order each round.

    A row's fold depends only on the seed, its label and how many rows of that label came before.
    """

    def __init__(self, folds: int, seed: int = 0) -> None:
        check_folds(folds)
        self.folds, self.seed = folds, seed
        self._dealt: Counter[str | None] = Counter()

    def deal(self, labels: "pl.Series") -> "pl.Series":
        """The folds of the next rows, from 0, in a series named FOLD."""
        import polars as pl

        read = read_labels(labels, f"the target column {labels.name!r}")
        order, start = by_class(read), 0
        folds = np.empty(len(labels), np.int64)
        for label, count in zip(read.classes.tolist(), read.totals.astype(int), strict=True):
            folds[order[start : start + count]] = self._next(spelling(label), int(count))
            start += count
        return pl.Series(FOLD, folds)

    def _next(self, label: str | None, count: int) -> Ints:
        done = self._dealt[label]
        self._dealt[label] += count
        first, stop = done - done % self.folds, -(-(done + count) // self.folds) * self.folds
        key = int.from_bytes(hashlib.sha256(f"{self.seed} {label}".encode()).digest()[:8])
        noise = _scrambled(np.arange(first, stop, dtype=np.uint64) + np.uint64(key))
        rounds = noise.reshape(-1, self.folds).argsort(axis=1)
        return rounds.ravel()[done - first :][:count]


def _scrambled(numbers: Array) -> Array:
    """SplitMix64: random numbers that can be drawn from any position of their stream."""
    numbers = numbers * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        numbers = (numbers ^ (numbers >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray(numbers ^ (numbers >> np.uint64(31)))
