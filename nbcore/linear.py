"""What the multinomial, Bernoulli and Poisson families share: sums in, a matrix product out."""

from functools import cached_property

import numpy as np

from nbcore.arrays import Floats, Matrix, dense, product
from nbcore.family import CellLikelihood, Family, Stats
from nbcore.labels import Labels
from nbcore.sums import checked, class_sums, refuse_overflow
from nbcore.table import Table


class SumFamily(Family):
    """Statistics: each column's sum and, with two layers, the weight of its cells."""

    truths = False  # whether yes and no are numbers

    def read(self, block: Matrix, table: Table) -> tuple[Matrix, Matrix | None]:
        """The block's values with zero for missing, and the marks of missing cells if any."""
        return checked(block, table, self.places, signed=False)

    def summarise(self, table: Table, labels: Labels) -> Stats:
        matrix = table.numbers(self.places, self.truths)
        sums, missing = class_sums(matrix, labels, lambda block: self.read(block, table))
        refuse_overflow(sums, table, self.places)
        if self.layers == 1:
            return Stats(sums[None])
        totals = labels.totals[:, None]
        if missing is None:
            return Stats(np.stack([sums, np.broadcast_to(totals, sums.shape)]))
        return Stats(np.stack([sums, remainder(totals, missing)]))


def remainder(whole: Floats, part: Floats) -> Floats:
    """whole - part, and exactly zero where they differ only by the rounding of their sums."""
    rest = whole - part
    rest[rest <= 1e-12 * whole] = 0.0
    return rest


class LinearLikelihood(CellLikelihood):
    """A cell x scores `base + x * slope`, and a missing one nothing.

    Zero times -inf is NaN, so impossible outcomes stay out of the weights: `split` puts them in a
    second set of rows, whose product counts how many of them a row has.
    """

    family: SumFamily

    def __init__(self, family: SumFamily, classes: int, slope: Floats, base: Floats | None) -> None:
        self.family, self.classes, self.slope, self.base = family, classes, slope, base
        self._all_bases = 0.0 if base is None else base.sum(axis=1, keepdims=True)

    @cached_property
    def _slope_by_column(self) -> Floats:
        return np.ascontiguousarray(self.slope.T)

    def values(self, table: Table) -> tuple[Matrix, Matrix | None]:
        return self.family.read(table.numbers(self.family.places, self.family.truths), table)

    def score(self, table: Table) -> Floats:
        return self.score_values(*self.values(table))

    def score_values(self, values: Matrix, missing: Matrix | None) -> Floats:
        if isinstance(values, np.ndarray):
            scores = product(values.astype(np.float64, copy=False), self._slope_by_column)
        else:
            scores = (values @ self._slope_by_column).T
        if self.base is not None:
            scores = np.ascontiguousarray(scores)
            scores += self._all_bases
            if missing is not None:
                scores -= (missing @ self.base.T).T
        return self._ruled_out(scores)

    def cell_scores(self, table: Table) -> Floats:
        values, missing = self.values(table)
        scores = self.slope[:, None, :] * dense(values)
        if self.base is not None:
            scores += self.base[:, None, :]
        scores = self._ruled_out(scores)
        if missing is not None:
            scores[:, dense(missing)] = np.nan
        return scores.transpose(1, 2, 0)

    def _ruled_out(self, scores: Floats) -> Floats:
        if len(scores) == self.classes:
            return scores
        return np.where(scores[self.classes :] > 0, -np.inf, scores[: self.classes])


def split(*tables: Floats) -> list[Floats]:
    """Tables of logs without -inf: if any has one, each gains rows that mark where it had."""
    if all(logs.min(initial=0.0) > -np.inf for logs in tables):
        return list(tables)
    marks = [np.isneginf(logs) for logs in tables]
    return [
        np.concatenate([np.where(mark, 0.0, logs), mark])
        for logs, mark in zip(tables, marks, strict=True)
    ]
