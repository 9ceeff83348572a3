"""Binned columns: numbers as categories, cut at the schema's edges."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from nbcore.arrays import Array, Floats, Ints, dense
from nbcore.family import Family, Likelihood, Smoothing, Stats, draw
from nbcore.histogram import Histogram
from nbcore.labels import Labels
from nbcore.levels import LevelLikelihood, count_levels
from nbcore.sums import checked
from nbcore.table import Table
from nbcore.values import spelling


def bin_edges(histogram: Histogram, bins: int) -> tuple[float, ...]:
    """Where each bin but the first starts: bins of about equal weight, cut between values."""
    low, high = histogram.bounds()
    cuts = np.maximum(high[:-1] / 2 + low[1:] / 2, np.nextafter(high[:-1], np.inf))
    if len(low) > bins:
        below = np.cumsum(histogram.counts)
        chosen, done, last = [], 0, -1
        # A value that most rows share fills one bin, and the others share out what is left.
        for left in range(bins, 1, -1):
            if last + 1 < len(cuts):
                goal = done + (below[-1] - done) / left
                last += 1 + int(np.abs(below[last + 1 : -1] - goal).argmin())
                chosen.append(last)
                done = below[last]
        cuts = cuts[chosen]
    return tuple(cuts.tolist())


def finite_column(table: Table, place: int) -> Floats:
    """One column of numbers, with NaN for missing."""
    cells = dense(table.numbers([place]))
    checked(cells, table, [place])
    return cells[:, 0].astype(np.float64, copy=False)


class Binned(Family):
    kind = "binned"

    def width(self, levels: Sequence[list[Any]]) -> int:
        return sum(len(column.edges) + 1 for column in self.columns)

    def bins(self, table: Table, column: int) -> Ints:
        """Each row's bin; missing cells come one past the last."""
        numbers, edges = finite_column(table, self.places[column]), self.columns[column].edges
        return np.searchsorted([*edges, np.inf], numbers, side="right")  # NaN sorts after inf

    def summarise(self, table: Table, labels: Labels) -> Stats:
        counts = [
            count_levels(self.bins(table, at), len(column.edges) + 1, labels)
            for at, column in enumerate(self.columns)
        ]
        return Stats(np.hstack(counts)[None])

    def likelihood(self, stats: Stats, totals: Floats, smoothing: Smoothing) -> Likelihood:
        names = [_names(column.edges) for column in self.columns]
        return BinnedLikelihood(self, stats.values[0], names, smoothing)


class BinnedLikelihood(LevelLikelihood):
    family: Binned

    def locate(self, table: Table) -> Ints:
        lines = np.empty((len(self.spans), table.rows), np.intp)
        for column, span in enumerate(self.spans):
            found = span.start + self.family.bins(table, column)
            lines[column] = np.where(found < span.stop, found, self.nothing)
        return lines

    def shown(self, column: int, cell: Any) -> str:
        text = spelling(cell)
        if text is None or np.isnan(float(cell)):
            return ""
        found = np.searchsorted(self.family.columns[column].edges, float(cell), side="right")
        return f"{text} ({self.levels[column][int(found)]})"

    def sample(self, classes: Ints, rng: np.random.Generator) -> Sequence[Array]:
        drawn = []
        for column, span in zip(self.family.columns, self.spans, strict=True):
            edges = column.edges or (0.0,)
            # The outer bins have no far end, so they are given the mean width of the others.
            width = (edges[-1] - edges[0]) / (len(edges) - 1) if len(edges) > 1 else 1.0
            ends = np.array([edges[0] - width, *edges, edges[-1] + width])
            bins = draw(self.shares[:, span], classes, rng)
            drawn.append(rng.uniform(ends[bins], ends[bins + 1]))
        return drawn


def _names(edges: tuple[float, ...]) -> list[str]:
    if not edges:
        return ["any"]
    for digits in (6, 12, 17):
        shown = [f"{edge:.{digits}g}" for edge in edges]
        if len(set(shown)) == len(shown):
            break
    inner = [f"{low} to {high}" for low, high in pairwise(shown)]
    return [f"below {shown[0]}", *inner, f"{shown[-1]} and up"]
