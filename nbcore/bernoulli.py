"""Bernoulli columns: each is on or off, and being off is evidence too."""

from collections.abc import Sequence

import numpy as np

from nbcore.arrays import Array, Floats, Ints, Matrix, log, mapped, stored
from nbcore.family import Likelihood, Smoothing, Stats, describe_outcomes, without_dead_ends
from nbcore.linear import LinearLikelihood, SumFamily, remainder, split
from nbcore.moments import canonical
from nbcore.reports import ColumnDescription
from nbcore.schema import Column
from nbcore.sums import checked, refuse
from nbcore.table import Places, Table


class Bernoulli(SumFamily):
    """A cell is on when it is above the threshold; with none, it must lie from 0 to 1."""

    kind = "bernoulli"
    layers = 2
    truths = True

    def __init__(
        self, places: Places, columns: Sequence[Column] = (), threshold: float | None = 0.0
    ) -> None:
        super().__init__(places, columns)
        self.threshold = threshold

    def read(self, block: Matrix, table: Table) -> tuple[Matrix, Matrix | None]:
        if not isinstance(block, np.ndarray) and not block.has_canonical_format:
            block = canonical(block)  # a cell that is stored twice is on or off by its sum
        block, missing = checked(block, table, self.places)
        threshold = self.threshold
        if threshold is not None:
            return mapped(block, lambda values: values > threshold), missing
        wrong = (stored(block) < 0) | (stored(block) > 1)
        refuse(block, wrong, table, self.places, "with binarize=None, values must be from 0 to 1")
        return block, missing

    def likelihood(self, stats: Stats, totals: Floats, smoothing: Smoothing) -> Likelihood:
        return BernoulliLikelihood(self, stats, smoothing)


class BernoulliLikelihood(LinearLikelihood):
    def __init__(self, family: Bernoulli, stats: Stats, smoothing: Smoothing) -> None:
        self.on, self.cells = stats.values
        self.smoothing = smoothing
        if_off, if_on = split(*(without_dead_ends(log(own, out=own)) for own in self.shares()))
        if_on -= if_off
        super().__init__(family, len(self.on), if_on, if_off)

    def shares(self) -> list[Floats]:
        """The probabilities of being off and of being on."""
        alpha = self.smoothing.alpha
        off = remainder(self.cells, self.on)
        shares = [np.add(off, alpha, out=off), self.on + alpha]
        whole = shares[0] + shares[1]
        if whole.min() == 0:
            shares, whole = [own + (whole == 0) for own in shares], whole + 2 * (whole == 0)
        return [self.smoothing.floored(np.divide(own, whole, out=own)) for own in shares]

    def describe(self, names: Sequence[str], prior: Floats, top: int) -> list[ColumnDescription]:
        counts = np.stack([remainder(self.cells, self.on), self.on], axis=2)
        shares = np.stack(self.shares(), axis=2)
        return [
            describe_outcomes(name, "bernoulli", "01", counts[:, at], shares[:, at], prior, top)
            for at, name in enumerate(names)
        ]

    def sample(self, classes: Ints, rng: np.random.Generator) -> Sequence[Array]:
        off, on = self.shares()
        return list(rng.binomial(1, (on / (on + off))[classes]).T)
