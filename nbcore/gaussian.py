"""Gaussian columns: a mean and a variance for each class."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from nbcore.arrays import (
    CACHE_CELLS,
    Array,
    Floats,
    Ints,
    Matrix,
    dense,
    mapped,
    product,
    ratio,
    spans,
)
from nbcore.family import CellLikelihood, Family, Likelihood, Smoothing, Stats, information
from nbcore.labels import Labels
from nbcore.moments import canonical, class_moments, merge_moments
from nbcore.reports import ColumnDescription
from nbcore.sums import checked, refuse_overflow
from nbcore.table import Table

ZERO_VARIANCE_SHARE = 0.01  # of the column's overall variance, for a class that never varies
FARTHEST = 1e140  # standard deviations; farther cells count as this far, so that squares fit
SHARP = 1e4  # an expanded square may lose this factor of its precision to cancellation


class Gaussian(Family):
    kind = "gaussian"
    layers = 4
    signed_layers = (1, 2)

    def numbers(self, table: Table) -> Matrix:
        return table.numbers(self.places)

    def summarise(self, table: Table, labels: Labels) -> Stats:
        matrix = self.numbers(table)
        moments = class_moments(matrix, labels, lambda block: checked(block, table, self.places))
        refuse_overflow(moments, table, self.places)
        return Stats(moments)

    def merge(self, first: Stats, second: Stats) -> Stats:
        return Stats(merge_moments(first.values, second.values))

    def likelihood(self, stats: Stats, totals: Floats, smoothing: Smoothing) -> Likelihood:
        return GaussianLikelihood(self, stats, smoothing)


class GaussianLikelihood(CellLikelihood):
    """A class with no values in a column takes the column's overall mean and variance."""

    family: Gaussian
    silence = "never varied in training"

    @np.errstate(over="ignore", invalid="ignore")
    def __init__(self, family: Gaussian, stats: Stats, smoothing: Smoothing) -> None:
        self.family = family
        self.counts, means, rests, squares = stats.values
        seen, weight = self.counts > 0, self.counts.sum(axis=0)
        origin = np.take_along_axis(means, self.counts.argmax(axis=0)[None], axis=0)[0]
        offsets = np.where(seen, (means - origin) + rests, 0.0)
        offset = ratio((self.counts * offsets).sum(axis=0), weight)
        scatter = (squares + self.counts * (offsets - offset) ** 2).sum(axis=0)
        overall = np.minimum(ratio(scatter, weight - smoothing.ddof, ratio(scatter, weight)), 1e300)

        self.epsilon = (smoothing.var_smoothing or 0.0) * float(overall.max())
        variances = np.where(seen, ratio(squares, self.counts - smoothing.ddof), overall)
        variances += self.epsilon
        self.variances = np.where(variances > 1e-300, variances, ZERO_VARIANCE_SHARE * overall)
        self.centre = origin + offset
        self.means = np.where(seen, means, self.centre)
        self.rests = np.where(seen, rests, (origin - self.centre) + offset)
        self.varies = (self.variances > 1e-300).all(axis=0) & (weight > 0)
        usable = np.where(self.varies, self.variances, 1.0)
        self.scales = self.varies / np.sqrt(usable)
        self.peaks = self.varies * -0.5 * np.log(2 * np.pi * usable)

    @cached_property
    def _dense(self) -> "_Expansion":
        return _Expansion(self, self.centre)

    @cached_property
    def _sparse(self) -> "_Expansion":
        return _Expansion(self, np.zeros_like(self.centre))  # any other centre fills in the zeros

    def score(self, table: Table) -> Floats:
        block = self.family.numbers(table)
        if isinstance(block, np.ndarray):
            expansion = self._dense
        else:
            expansion, block = self._sparse, canonical(block)
        # Missing and infinite cells show in the result, which is cheaper to search than the input.
        scores = expansion.score(block, None)
        if not math.isfinite(np.add.reduce(scores, None)):
            scores = expansion.score(*checked(block, table, self.family.places))
            far = np.flatnonzero(~np.isfinite(scores).all(axis=0))
            scores[:, far] = self.score_directly(dense(block[far]), slice(None))
        return scores

    def score_directly(self, block: Array, columns: Ints | slice) -> Floats:
        """Classes x rows, for a block that holds only the given columns."""
        scores = np.empty((len(self.means), len(block)))
        step = max(1, CACHE_CELLS // (len(self.means) * block.shape[1]))
        for rows in spans(0, len(block), step):
            logs = self._densities(block[rows], columns)
            scores[:, rows] = np.nansum(logs, axis=2)
        return scores

    def _densities(self, block: Array, columns: Ints | slice) -> Floats:
        """Classes x rows x columns."""
        gaps = block - self.means[:, None, columns]
        gaps -= self.rests[:, None, columns]
        gaps *= self.scales[:, None, columns]
        np.clip(gaps, -FARTHEST, FARTHEST, out=gaps)
        return np.asarray(self.peaks[:, None, columns] - 0.5 * gaps * gaps)

    def cell_scores(self, table: Table) -> Floats:
        block = dense(self.family.numbers(table))
        checked(block, table, self.family.places)
        return np.where(self.varies, self._densities(block, slice(None)), np.nan).transpose(1, 2, 0)

    def describe(self, names: Sequence[str], prior: Floats, top: int) -> list[ColumnDescription]:
        described = []
        for at, name in enumerate(names):
            means, variances = self.means[:, at], self.variances[:, at]
            points, mass = typical_points(means, variances, prior)
            logs = self._densities(points[:, None], slice(at, at + 1))[:, :, 0]
            effect = float(mass @ information(logs, prior))
            column = ColumnDescription(name, "gaussian", effect, self.counts[:, at].tolist())
            column.means, column.variances = means.tolist(), variances.tolist()
            described.append(column)
        return described

    def sample(self, classes: Ints, rng: np.random.Generator) -> Sequence[Array]:
        return list(rng.normal(self.means[classes], np.sqrt(self.variances)[classes]).T)


class _Expansion:
    """The log densities as polynomials around a centre, so that scoring is two matrix products.

    Where a class lies many of its deviations from the centre, the polynomial's terms would
    cancel. Those columns are scored directly.
    """

    def __init__(self, model: GaussianLikelihood, centre: Floats) -> None:
        self.model, self.centre = model, centre
        distances = ((model.means - centre) + model.rests) * model.scales
        blunt = (distances**2).max(axis=0) <= SHARP
        self.sharp = np.flatnonzero(~blunt)
        scales, distances = blunt * model.scales, np.where(blunt, distances, 0.0)
        self.square = np.ascontiguousarray(-0.5 * scales.T**2)
        self.linear = np.ascontiguousarray((distances * scales).T)
        self.constant = blunt * model.peaks - 0.5 * distances**2
        self.constants = self.constant.sum(axis=1, keepdims=True)

    def score(self, block: Matrix, missing: Matrix | None) -> Floats:
        if isinstance(block, np.ndarray):
            gaps = block - self.centre
            if missing is not None:
                gaps *= ~missing
            scores = product(gaps, self.linear)
            gaps *= gaps
            scores += product(gaps, self.square)
        else:
            scores = (block @ self.linear + mapped(block, np.square) @ self.square).T
        scores = np.ascontiguousarray(scores)
        scores += self.constants
        if missing is not None:
            scores -= (missing @ self.constant.T).T
        if len(self.sharp):
            cells = dense(block[:, self.sharp])
            if missing is not None:
                cells = np.where(dense(missing[:, self.sharp]), np.nan, cells)
            scores += self.model.score_directly(cells, self.sharp)
        return scores


def typical_points(means: Floats, variances: Floats, prior: Floats) -> tuple[Floats, Floats]:
    """Points and their masses that stand in for a mixture of normal distributions."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(max(2, min(32, 512 // len(prior))))
    points = means[:, None] + np.sqrt(variances)[:, None] * nodes
    return points.ravel(), np.outer(prior, weights / weights.sum()).ravel()
