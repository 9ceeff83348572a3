"""Poisson columns: each counts events that come at a rate of the class's own."""

from collections.abc import Sequence

import numpy as np

from nbcore.arrays import Array, Floats, Ints, Matrix, dense, log, mapped, ratio
from nbcore.family import Likelihood, Smoothing, Stats, information, without_dead_ends
from nbcore.gaussian import typical_points
from nbcore.linear import LinearLikelihood, SumFamily, split
from nbcore.reports import ColumnDescription
from nbcore.table import Table


class Poisson(SumFamily):
    kind = "poisson"
    layers = 2

    def likelihood(self, stats: Stats, totals: Floats, smoothing: Smoothing) -> Likelihood:
        return PoissonLikelihood(self, stats, smoothing)


class PoissonLikelihood(LinearLikelihood):
    """A positive mean is the rate as it is. Only a zero one is smoothed."""

    def __init__(self, family: Poisson, stats: Stats, smoothing: Smoothing) -> None:
        sums, self.cells = stats.values
        overall = ratio(sums.sum(axis=0), self.cells.sum(axis=0))
        # The posterior mean under a gamma prior of shape alpha whose mean is the overall rate.
        alpha = smoothing.alpha
        smoothed = ratio(alpha * overall, alpha + self.cells * overall, overall)
        self.rates = smoothing.floored(np.where(sums > 0, ratio(sums, self.cells), smoothed))
        self.logs = without_dead_ends(log(self.rates))
        slope, base = split(self.logs, -self.rates)
        super().__init__(family, len(sums), slope, base)

    def score_values(self, values: Matrix, missing: Matrix | None) -> Floats:
        factorials = np.asarray(mapped(values, _log_factorial).sum(axis=1)).ravel()
        return np.asarray(super().score_values(values, missing) - factorials)

    def cell_scores(self, table: Table) -> Floats:
        return super().cell_scores(table) - _log_factorial(dense(self.values(table)[0]))[:, :, None]

    def describe(self, names: Sequence[str], prior: Floats, top: int) -> list[ColumnDescription]:
        described = []
        for at, name in enumerate(names):
            rates = self.rates[:, at]
            points, mass = typical_points(rates, rates, prior)
            points = np.maximum(points.round(), 0)
            logs = np.where(points > 0, self.logs[:, [at]], 0.0) * points - rates[:, None]
            effect = float(mass @ information(logs, prior))
            counts, means = self.cells[:, at].tolist(), rates.tolist()
            described.append(
                ColumnDescription(name, "poisson", effect, counts, means=means, variances=means)
            )
        return described

    def sample(self, classes: Ints, rng: np.random.Generator) -> Sequence[Array]:
        return list(rng.poisson(self.rates[classes]).T)


def _log_factorial(counts: Array) -> Floats:
    from scipy.special import gammaln

    return np.asarray(gammaln(counts.astype(np.float64) + 1))
