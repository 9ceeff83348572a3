"""Complement columns (Rennie et al. 2003): counts, scored by how badly the other classes fit."""

import numpy as np

from nbcore.arrays import Floats, log, ratio
from nbcore.family import Likelihood, Smoothing, Stats
from nbcore.multinomial import Multinomial, MultinomialLikelihood


class Complement(Multinomial):
    kind = "complement"

    def likelihood(self, stats: Stats, totals: Floats, smoothing: Smoothing) -> Likelihood:
        return ComplementLikelihood(self, stats.values[0], totals, smoothing)


class ComplementLikelihood(MultinomialLikelihood):
    def weights(self) -> Floats:
        shares = self.shares(self.counts.sum(axis=0) - self.counts)
        weights = np.negative(log(shares, out=shares), out=shares)
        if not self.smoothing.norm:
            return weights
        sizes = np.where(np.isfinite(weights), weights, 0.0).sum(axis=1, keepdims=True)
        return ratio(weights, sizes, weights)

    def scoring_weights(self) -> Floats:
        weights = self.weights()
        # Unsmoothed, an outcome that no other class has seen weighs +inf: it rules the others out.
        if weights.max() == np.inf:
            certain = np.isposinf(weights)
            weights = np.where(certain.any(axis=0), np.where(certain, 0.0, -np.inf), weights)
        return weights
