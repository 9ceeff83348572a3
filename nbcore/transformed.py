"""Skewed numbers: Gaussian after asinh, which is a logarithm that takes any number."""

from collections.abc import Sequence

import numpy as np

from nbcore.arrays import Array, Floats, Ints, Matrix, dense
from nbcore.family import Likelihood, Smoothing, Stats
from nbcore.gaussian import Gaussian, GaussianLikelihood
from nbcore.reports import ColumnDescription
from nbcore.schema import Column
from nbcore.sums import LARGEST, checked
from nbcore.table import Places, Table


def transform_for(numbers: Floats) -> tuple[float, float]:
    """An origin at the end where the numbers crowd, and a scale below most distances from it."""
    origin = numbers.min() if numbers.mean() >= np.median(numbers) else numbers.max()
    gaps = abs(numbers[numbers != origin] - origin)
    return float(origin), float(np.quantile(gaps, 0.25)) if len(gaps) else 1.0


class Transformed(Gaussian):
    def __init__(self, places: Places, columns: Sequence[Column] = ()) -> None:
        super().__init__(places, columns)
        self.origins, self.scales = np.array([column.transform for column in columns]).T

    @np.errstate(over="ignore")
    def numbers(self, table: Table) -> Matrix:
        block = dense(table.numbers(self.places))
        checked(block, table, self.places)
        return np.arcsinh(np.clip((block - self.origins) / self.scales, -LARGEST, LARGEST))

    @np.errstate(over="ignore")
    def restored(self, values: Floats) -> Floats:
        """The numbers that transform to these, with columns along the last axis."""
        return np.asarray(np.clip(np.sinh(values) * self.scales + self.origins, -LARGEST, LARGEST))

    def likelihood(self, stats: Stats, totals: Floats, smoothing: Smoothing) -> Likelihood:
        return TransformedLikelihood(self, stats, smoothing)


class TransformedLikelihood(GaussianLikelihood):
    """The transform's derivative is the same for every class, and is left out."""

    family: Transformed

    def describe(self, names: Sequence[str], prior: Floats, top: int) -> list[ColumnDescription]:
        """Means and variances are those of the fitted distributions, in the column's own units."""
        nodes, mass = np.polynomial.hermite_e.hermegauss(16)
        points = self.family.restored(self.means + np.sqrt(self.variances) * nodes[:, None, None])
        means = np.average(points, 0, mass)
        variances = np.average((points - means) ** 2, 0, mass)
        described = super().describe(names, prior, top)
        for at, column in enumerate(described):
            column.means, column.variances = means[:, at].tolist(), variances[:, at].tolist()
        return described

    def sample(self, classes: Ints, rng: np.random.Generator) -> Sequence[Array]:
        return list(self.family.restored(np.transpose(super().sample(classes, rng))).T)
