"""Weights that minimise the log loss of out-of-fold evidence (WANBIA, Zaidi et al. 2013)."""

from dataclasses import dataclass

import numpy as np

from nbcore.arrays import Floats, log
from nbcore.labels import Labels
from nbcore.schema import MAX_WEIGHT

OFFSET_STIFFNESS = 4.0


@dataclass(frozen=True, eq=False)
class Fit:
    weights: Floats
    offsets: Floats
    loss: float


class Judge:
    """The log loss, in nats over all scored rows, of evidence that is added to the priors."""

    def __init__(self, scored: Labels, totals: Floats) -> None:
        self.codes, self.rows = scored.codes, np.arange(len(scored.codes))
        given = np.ones(len(self.rows)) if scored.weights is None else scored.weights
        self.mass = given / given.mean()
        self.log_prior = log(totals / totals.sum())
        self.ignorance = float(-self.log_prior[self.codes] @ self.mass)

    def losses(self, scores: Floats) -> Floats:
        """For each view of classes x views x rows, its loss alone."""
        joint = scores + self.log_prior[:, None, None]
        own = joint[self.codes, :, self.rows].T
        return np.asarray(((np.log(np.exp(joint).sum(axis=0)) - own) * self.mass).sum(axis=1))

    def fit(
        self, scores: Floats, usual: Floats, stiffness: Floats, spoke: Floats | None = None
    ) -> Fit:
        """Weights that are drawn toward `usual`, and offsets if `spoke` says how far they count."""
        from scipy.optimize import minimize

        classes, views, _ = scores.shape
        reach = np.zeros(len(self.rows)) if spoke is None else spoke
        centre = np.append(usual, np.zeros(classes))
        pull = np.append(stiffness, np.full(classes, OFFSET_STIFFNESS))
        # In units of about equal curvature, the search takes a fraction of the steps.
        prior = np.exp(self.log_prior)
        spread = sum(p * np.einsum("vr,vr->v", s, s) for p, s in zip(prior, scores, strict=True))
        spread = np.maximum(spread - (np.einsum("c,cvr->vr", prior, scores) ** 2).sum(axis=1), 0)
        unit = (0.2 * np.append(spread, prior * len(reach)) + pull) ** -0.5

        def objective(point: Floats) -> tuple[float, Floats]:
            point = point * unit
            joint = np.einsum("v,cvr->cr", point[:views], scores)
            joint += self.log_prior[:, None] + point[views:, None] * reach
            joint -= joint.max(axis=0)
            shares = np.exp(joint)
            whole = shares.sum(axis=0)
            loss = ((np.log(whole) - joint[self.codes, self.rows]) * self.mass).sum()
            shares *= self.mass / whole
            shares[self.codes, self.rows] -= self.mass
            slope = np.append(np.einsum("cvr,cr->v", scores, shares), (shares * reach).sum(axis=1))
            gap = point - centre
            return float(loss + (pull * gap * gap).sum() / 2), (slope + pull * gap) * unit

        bounds = [(0.0, MAX_WEIGHT / u) for u in unit[:views]] + [(None, None)] * classes
        stops = {"maxiter": 100, "ftol": 1e-6}
        found = minimize(
            objective, centre / unit, jac=True, method="L-BFGS-B", bounds=bounds, options=stops
        )
        point = found.x * unit
        return Fit(np.minimum(point[:views], MAX_WEIGHT), point[views:], float(found.fun))

    def scale(self, scores: Floats, stiffness: float, spoke: Floats | None = None) -> Fit:
        """The one weight for classes x rows."""
        return self.fit(scores[:, None], np.ones(1), np.array([stiffness]), spoke)
