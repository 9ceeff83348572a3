"""Kernel columns: a smoothed histogram on the schema's grid, for numbers of any shape."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from nbcore.arrays import CACHE_CELLS, Array, Floats, Ints, log_sum_exp, ratio, spans
from nbcore.binned import finite_column
from nbcore.family import CellLikelihood, Family, Likelihood, Smoothing, Stats, draw, information
from nbcore.gaussian import FARTHEST, ZERO_VARIANCE_SHARE
from nbcore.histogram import Histogram
from nbcore.labels import Labels
from nbcore.levels import count_levels
from nbcore.reports import ColumnDescription
from nbcore.table import Table

KNOTS = 128  # at quantiles, and as many again at even steps
OUTER_KNOTS = 60  # on each side, ever farther apart, for rows that come after the schema
STEPS = 6  # points between two knots at which the density is worked out; the rest interpolate


def kernel_grid(histogram: Histogram) -> tuple[float, ...]:
    """Knots that are close where rows are many, and that reach far beyond them."""
    low, high = histogram.bounds()
    values = np.clip(low / 2 + high / 2, -1e140, 1e140) if len(low) else np.zeros(1)
    if len(values) > KNOTS:
        below = np.cumsum(histogram.counts)
        values = values[np.searchsorted(below, np.linspace(1, below[-1], KNOTS))]
    reach = values[-1] - values[0] or abs(values[0]) or 1.0
    outer = reach / KNOTS * np.cumsum(1.2 ** np.arange(OUTER_KNOTS))
    even = np.linspace(values[0], values[-1], KNOTS)
    grid = np.concatenate([values[0] - outer, values, even, values[-1] + outer])
    return tuple(np.unique(grid).tolist())


class Kernel(Family):
    """Each value's weight is shared between the two knots beside it, by nearness."""

    kind = "kernel"

    def width(self, levels: Sequence[list[Any]]) -> int:
        return sum(len(column.edges) for column in self.columns)

    def summarise(self, table: Table, labels: Labels) -> Stats:
        counts = []
        for place, column in zip(self.places, self.columns, strict=True):
            numbers, knots = finite_column(table, place), len(column.edges)
            present = ~np.isnan(numbers)
            rows = labels[present]
            left, share = _between(np.array(column.edges), numbers[present])
            weights = 1.0 if rows.weights is None else rows.weights
            counts.append(
                count_levels(left, knots, Labels(rows.classes, rows.codes, weights * (1 - share)))
                + count_levels(left + 1, knots, Labels(rows.classes, rows.codes, weights * share))
            )
        return Stats(np.hstack(counts)[None])

    def likelihood(self, stats: Stats, totals: Floats, smoothing: Smoothing) -> Likelihood:
        return KernelLikelihood(self, stats.values[0])


class KernelLikelihood(CellLikelihood):
    silence = "never varied in training"

    def __init__(self, family: Kernel, counts: Floats) -> None:
        self.family = family
        ends = pairwise(accumulate((len(column.edges) for column in family.columns), initial=0))
        self.densities = [
            _Density(np.array(column.edges), counts[:, start:stop])
            for column, (start, stop) in zip(family.columns, ends, strict=True)
        ]

    def _columns(self, table: Table) -> Any:
        for place, density in zip(self.family.places, self.densities, strict=True):
            yield density.logs(finite_column(table, place))

    def score(self, table: Table) -> Floats:
        return np.asarray(sum(np.where(np.isnan(logs), 0.0, logs) for logs in self._columns(table)))

    def cell_scores(self, table: Table) -> Floats:
        return np.stack(list(self._columns(table))).transpose(2, 0, 1)

    def describe(self, names: Sequence[str], prior: Floats, top: int) -> list[ColumnDescription]:
        described = []
        for name, density in zip(names, self.densities, strict=True):
            bits = information(np.nan_to_num(density.logs(density.knots)), prior)
            effect = float(prior @ density.shares @ bits)
            column = ColumnDescription(name, "kernel", effect, density.totals.tolist())
            column.means, column.variances = density.means.tolist(), density.variances.tolist()
            column.bandwidths = density.bandwidths.tolist()
            described.append(column)
        return described

    def sample(self, classes: Ints, rng: np.random.Generator) -> Sequence[Array]:
        drawn = []
        for density in self.densities:
            knots = draw(density.shares, classes, rng)
            widths = density.widths[classes, knots] * density.varies
            drawn.append(rng.normal(density.knots[knots], widths))
        return drawn


class _Density:
    """One column: a normal bump on each knot, as wide as Silverman's rule says."""

    def __init__(self, knots: Floats, counts: Floats) -> None:
        self.knots, self.totals = knots, counts.sum(axis=1)
        pooled = counts.sum(axis=0)
        self.varies = np.count_nonzero(pooled) > 1
        overall = ratio(pooled, pooled.sum(), 1 / len(knots))
        self.shares = ratio(counts, self.totals[:, None], overall)
        self.means = self.shares @ knots
        self.variances = (self.shares * (knots - self.means[:, None]) ** 2).sum(axis=1)

        below = self.shares.cumsum(axis=1)
        # The margin keeps rounding from moving a quartile that falls exactly between two knots.
        lower, upper = (knots[(below > q - 1e-9).argmax(axis=1)] for q in (0.25, 0.75))
        deviation = np.sqrt(self.variances)
        spread = np.where(upper > lower, np.minimum(deviation, (upper - lower) / 1.34), deviation)
        rows = np.maximum(np.where(self.totals > 0, self.totals, pooled.sum()), 1.0)
        flat = np.sqrt(ZERO_VARIANCE_SHARE * (overall @ (knots - overall @ knots) ** 2))
        varied = np.count_nonzero(self.shares, axis=1) > 1
        self.bandwidths = np.where(varied, 0.9 * spread * rows**-0.2, flat)
        # A bump narrower than the grid would show the grid, and not the data.
        self.widths = np.maximum(self.bandwidths[:, None], np.gradient(knots) / 2)
        steps = np.arange((len(knots) - 1) * STEPS + 1) / STEPS
        self.points = np.unique(np.interp(steps, np.arange(len(knots)), knots))
        self.table = self._exactly(self.points)

    def logs(self, numbers: Floats) -> Floats:
        """Classes x rows, with NaN for cells that are skipped."""
        left, share = _between(self.points, numbers)
        logs = self.table[:, left] * (1 - share) + self.table[:, left + 1] * share
        beyond = (numbers < self.points[0]) | (numbers > self.points[-1])
        if beyond.any():
            logs[:, beyond] = self._exactly(numbers[beyond])
        return logs if self.varies else np.full_like(logs, np.nan)

    @np.errstate(over="ignore")
    def _exactly(self, numbers: Floats) -> Floats:
        logs = np.empty((len(self.shares), len(numbers)))
        for line, shares, all_widths in zip(logs, self.shares, self.widths, strict=True):
            used = shares > 0
            widths = all_widths[used, None]
            peaks = np.log(shares[used, None]) - np.log(widths * np.sqrt(2 * np.pi))
            for span in spans(0, len(numbers), max(1, CACHE_CELLS // len(widths))):
                gaps = np.minimum(abs(numbers[span] - self.knots[used, None]) / widths, FARTHEST)
                line[span] = log_sum_exp(peaks - 0.5 * gaps**2)
        return logs


def _between(grid: Floats, numbers: Floats) -> tuple[Ints, Floats]:
    """The grid point to the left of each number, and how far it is to the next, from 0 to 1."""
    numbers = np.clip(numbers, grid[0], grid[-1])
    left = np.minimum(np.searchsorted(grid, numbers, side="right"), len(grid) - 1) - 1
    return left, (numbers - grid[left]) / (grid[left + 1] - grid[left])
