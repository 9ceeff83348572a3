"""Multinomial columns: together they count how often each outcome came up in a row."""

from collections.abc import Sequence

import numpy as np

from nbcore.arrays import Array, Floats, Ints, log, ratio
from nbcore.family import Likelihood, Smoothing, Stats, describe_outcomes, without_dead_ends
from nbcore.linear import LinearLikelihood, SumFamily, split
from nbcore.reports import ColumnDescription


class Multinomial(SumFamily):
    kind = "multinomial"

    def likelihood(self, stats: Stats, totals: Floats, smoothing: Smoothing) -> Likelihood:
        return MultinomialLikelihood(self, stats.values[0], totals, smoothing)


class MultinomialLikelihood(LinearLikelihood):
    """The multinomial coefficient is the same for every class, and is left out."""

    def __init__(
        self, family: SumFamily, counts: Floats, totals: Floats, smoothing: Smoothing
    ) -> None:
        self.counts, self.smoothing = counts, smoothing
        self.lengths = ratio(counts.sum(axis=1), totals)
        super().__init__(family, len(totals), split(self.scoring_weights())[0], None)

    def shares(self, counts: Floats) -> Floats:
        return self.smoothing.shares(counts, counts.sum(axis=1, keepdims=True), counts.shape[1])

    def weights(self) -> Floats:
        """Classes x columns: what one count adds to a class's score."""
        shares = self.shares(self.counts)
        return log(shares, out=shares)

    def scoring_weights(self) -> Floats:
        return without_dead_ends(self.weights())

    def describe(self, names: Sequence[str], prior: Floats, top: int) -> list[ColumnDescription]:
        kind, shares = self.family.kind, self.shares(self.counts)
        draws = float(prior @ self.lengths)
        return [
            describe_outcomes(
                name, kind, [name], self.counts[:, [at]], shares[:, [at]], prior, top, draws
            )
            for at, name in enumerate(names)
        ]

    def sample(self, classes: Ints, rng: np.random.Generator) -> Sequence[Array]:
        # A multinomial draw of Poisson length is independent Poisson counts.
        rates = self.shares(self.counts) * self.lengths[:, None]
        return list(rng.poisson(rates[classes]).T)
