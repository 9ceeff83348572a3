"""Tuned text: counts, presence or tf-idf, scored as a multinomial or by its complement.

A text's own values never depend on other texts. The idf is applied when statistics become
probabilities, so tf-idf models merge as exactly as the others.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from nbcore.arrays import Floats, Ints, log, ratio
from nbcore.columns import Cells
from nbcore.family import Likelihood, Smoothing, Stats
from nbcore.labels import Labels
from nbcore.levels import count_levels
from nbcore.reports import Term
from nbcore.schema import Column
from nbcore.table import Table
from nbcore.text import Text, TextLikelihood


@dataclass(frozen=True, eq=False)
class Bag:
    """Each different word of each text: its row, its code, and how often it occurs there."""

    rows: Ints
    codes: Ints
    times: Ints

    @classmethod
    def of(cls, rows: Ints, codes: Ints, words: int) -> "Bag":
        pairs, times = np.unique(rows * words + codes, return_counts=True)
        return cls(*np.divmod(pairs, max(words, 1)), times)

    def __getitem__(self, kept: Ints) -> "Bag":
        return Bag(self.rows[kept], self.codes[kept], self.times[kept])

    def values(self, treatment: str | None) -> Floats:
        if treatment != "tf-idf":
            return np.ones(len(self.rows)) if treatment == "presence" else self.times.astype(float)
        damped = 1 + np.log(self.times)
        return np.asarray(damped / np.sqrt(np.bincount(self.rows, damped**2))[self.rows])

    def count(self, treatment: str | None, words: int, labels: Labels) -> Floats:
        """Two layers of classes x words: the sum of the values, and the texts with the word."""
        own = labels[self.rows]
        values = self.values(treatment) * (1.0 if own.weights is None else own.weights)
        layers = Labels(own.classes, own.codes, values), own
        return np.stack([count_levels(self.codes, words, layer) for layer in layers])

    def score(self, treatment: str | None, logs: Floats, rows: int) -> Floats:
        values = self.values(treatment)
        sums = [np.bincount(self.rows, line[self.codes] * values, rows) for line in logs]
        return np.array(sums, np.float64)


def word_logs(column: Column, layers: Floats, texts: float, smoothing: Smoothing) -> Floats:
    """Classes x words: what a value of 1 adds to a class's score. Unseen words add nothing."""
    sums, holders = layers[0], layers[1].sum(axis=0)
    seen = holders > 0
    idf = 1 + np.log((1 + texts) / (1 + holders)) if column.words == "tf-idf" else 1.0
    sums = (sums.sum(axis=0) - sums if column.complement else sums) * idf
    logs = log(smoothing.shares(sums, sums.sum(axis=1, keepdims=True), max(int(seen.sum()), 1)))
    return np.asarray(logs * (seen * idf * (-1 if column.complement else 1)))


class Words(Text):
    layers = 2

    def bag(self, cells: Cells) -> tuple[Bag, list[str]]:
        rows, words, codes = self.words(cells)
        places = {word: place for place, word in enumerate(dict.fromkeys(words))}
        codes = np.array([places[word] for word in words], np.intp)[codes]
        return Bag.of(rows, codes, len(places)), list(places)

    def count(self, rows: Ints, codes: Ints, words: int, labels: Labels) -> Floats:
        return Bag.of(rows, codes, words).count(self.columns[0].words, words, labels)

    def likelihood(self, stats: Stats, totals: Floats, smoothing: Smoothing) -> Likelihood:
        return WordsLikelihood(self, stats, totals, smoothing)


class WordsLikelihood(TextLikelihood):
    family: Words

    def __init__(self, family: Words, stats: Stats, totals: Floats, smoothing: Smoothing) -> None:
        super().__init__(family, stats, totals, smoothing)
        self.column = family.columns[0]
        self.logs[:, :-1] = word_logs(self.column, stats.values, totals.sum(), smoothing)
        if self.column.words == "tf-idf":  # whose sums are no frequencies that a table could show
            self.counts = stats.values[1]
            self.lengths = ratio(self.counts.sum(axis=1), totals)

    def _read(self, table: Table) -> tuple[Bag, Sequence[str], Floats]:
        bag, words = self.family.bag(table.column(self.family.places[0]))
        return bag, words, self.logs[:, [self.places.get(word, -1) for word in words]]

    def score(self, table: Table) -> Floats:
        bag, _, logs = self._read(table)
        return bag.score(self.column.words, logs, table.rows)

    def terms(self, table: Table) -> Iterator[tuple[int, int, Term]]:
        bag, words, logs = self._read(table)
        place = self.family.places[0]
        name, values = table.name(place), bag.values(self.column.words)
        for row, code, times, value in zip(bag.rows, bag.codes, bag.times, values, strict=True):
            reason = None if words[code] in self.places else "unseen in training"
            count = 1 if self.column.words == "presence" else int(times)
            own = (value * logs[:, code]).tolist()
            yield int(row), place, Term(name, words[code], own, reason, count)
        for empty in set(range(table.rows)).difference(bag.rows.tolist()):
            yield empty, place, Term(name, "", [0.0] * len(logs), "missing")
