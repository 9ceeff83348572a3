"""What categories, bins and words share: a count for each level of each column."""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np

from nbcore.arrays import CACHE_CELLS, Array, Floats, Ints, log, spans
from nbcore.family import (
    CellLikelihood,
    Family,
    Smoothing,
    Stats,
    describe_outcomes,
    draw,
    without_dead_ends,
)
from nbcore.labels import Labels
from nbcore.limits import MAX_CATEGORIES, within, within_cells
from nbcore.reports import ColumnDescription
from nbcore.table import Table


class LevelFamily(Family):
    """Columns whose levels come with the rows. Each column's are sorted, and lie side by side."""

    level_type: type = str
    limit = MAX_CATEGORIES
    noun = "categories"

    def blank(self) -> Stats:
        return Stats(np.zeros((self.layers, 0, 0)), [[] for _ in self.places])

    def width(self, levels: Sequence[list[Any]]) -> int:
        return sum(map(len, levels))

    def unite(self, column: int, levels: list[Any]) -> tuple[list[Any], Ints]:
        """The different levels in order, and the place of each given one among them."""
        united = sorted(dict.fromkeys(levels))
        places = dict(zip(united, range(len(united)), strict=True))
        return united, np.fromiter(map(places.__getitem__, levels), np.intp, len(levels))

    def check_size(self, column: int, levels: int) -> None:
        name = self.columns[column].name if self.columns else str(column + 1)
        within(levels, self.limit, f"{self.noun} in column {name!r}")

    def merge(self, first: Stats, second: Stats) -> Stats:
        if first.levels == second.levels:
            return Stats(first.values + second.values, first.levels)
        levels, firsts, seconds, start = [], [], [], 0
        for column, (ours, theirs) in enumerate(zip(first.levels, second.levels, strict=True)):
            united, places = self.unite(column, ours + theirs)
            self.check_size(column, len(united))
            levels.append(united)
            firsts.append(start + places[: len(ours)])
            seconds.append(start + places[len(ours) :])
            start += len(united)
        within_cells(first.values.shape[1], start)
        values = np.zeros((*first.values.shape[:2], start))
        values[:, :, np.concatenate(firsts)] = first.values
        values[:, :, np.concatenate(seconds)] += second.values
        return Stats(values, levels)

    def holds(self, stats: Stats, classes: int) -> bool:
        return (
            super().holds(stats, classes)
            and set(map(type, chain.from_iterable(stats.levels))) <= {self.level_type}
            and all(self.unite(at, own)[0] == own for at, own in enumerate(stats.levels))
        )


def count_levels(codes: Ints, levels: int, labels: Labels) -> Floats:
    """Classes x levels: the weight of each. The code `levels` marks a missing cell."""
    within_cells(labels.count, levels)
    cells = labels.codes * (levels + 1)
    cells += codes
    counts = np.bincount(cells, labels.weights, labels.count * (levels + 1))
    return counts.reshape(labels.count, levels + 1)[:, :levels].astype(np.float64)


class LevelLikelihood(CellLikelihood):
    """Scores by looking up one line of `lines` for each cell. The last line is for skipped ones."""

    def __init__(
        self,
        family: Family,
        counts: Floats,
        levels: Sequence[Sequence[Any]],
        smoothing: Smoothing,
        least: Sequence[int] = (),
    ) -> None:
        self.family, self.counts, self.levels = family, counts, levels
        sizes = [len(own) for own in levels]
        self.starts = list(accumulate(sizes, initial=0))
        self.spans = [slice(*ends) for ends in pairwise(self.starts)]
        wanted = [smoothing.min_categories.get(place, 0) for place in family.places]
        self.outcomes = np.maximum(least or sizes, wanted)
        # reduceat gives an empty span the next one's first count, where it should have none.
        padded = np.pad(counts, ((0, 0), (0, 1)))
        totals = np.add.reduceat(padded, self.starts[:-1], axis=1) * np.sign(sizes)
        owners = np.repeat(np.arange(len(levels)), sizes)
        self.shares = smoothing.shares(counts, totals[:, owners], self.outcomes[owners])
        # Classes x columns: the share of an outcome that counts although no row had it.
        self.spare = smoothing.shares(np.zeros_like(totals), totals, self.outcomes)
        logs = log(np.hstack([self.shares, self.spare, np.zeros((len(counts), 1))]))
        self.skipped = logs.max(axis=0) == -np.inf
        self.lines = np.ascontiguousarray(without_dead_ends(logs).T)
        self.nothing = len(self.lines) - 1

    @abstractmethod
    def locate(self, table: Table) -> Ints:
        """Columns x rows: each cell's line."""

    def score(self, table: Table) -> Floats:
        return add_lines(self.lines, self.locate(table))

    def cell_scores(self, table: Table) -> Floats:
        lines = self.locate(table).T
        return np.where(self.skipped[lines, None], np.nan, self.lines[lines])

    def describe(self, names: Sequence[str], prior: Floats, top: int) -> list[ColumnDescription]:
        kind = self.family.kind
        return [
            describe_outcomes(name, kind, own, self.counts[:, at], self.shares[:, at], prior, top)
            for name, own, at in zip(names, self.levels, self.spans, strict=True)
        ]

    def sample(self, classes: Ints, rng: np.random.Generator) -> Sequence[Array]:
        return [
            np.array(own)[draw(self.shares[:, span], classes, rng)]
            if len(own)
            else np.full(len(classes), np.nan)
            for own, span in zip(self.levels, self.spans, strict=True)
        ]


def add_lines(lines: Floats, chosen: Ints) -> Floats:
    """Classes x rows: the sum of the lines that each column of `chosen` names."""
    (columns, rows), classes = chosen.shape, lines.shape[1]
    if chosen.size * classes <= CACHE_CELLS:
        return np.add.reduce(lines.take(chosen, axis=0), 0).T  # type: ignore[no-any-return]
    scores = np.empty((rows, classes))
    for span in spans(0, rows, max(1, CACHE_CELLS // (columns * classes))):
        np.add.reduce(lines.take(chosen[:, span], axis=0), 0, out=scores[span])
    return scores.T
