"""Bayes' rule: from a summary to scores, probabilities and explanations."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from operator import itemgetter
from typing import Any

import numpy as np

from nbcore.arrays import Array, Floats, Ints, log, log_sum_exp, spans
from nbcore.family import Likelihood, Smoothing
from nbcore.parallel import over_rows
from nbcore.priors import Prior
from nbcore.reports import ColumnDescription, Description, Explanation, Term
from nbcore.summary import Summary
from nbcore.table import Table

FEW_CLASSES = 24  # up to here, plain Python normalises one row sooner than numpy


class Predictor:
    """Distributions are derived on first use. Threads that race to it derive the same ones."""

    def __init__(
        self, summary: Summary, smoothing: Smoothing, prior: Prior, uses_prior: bool = True
    ) -> None:
        self.summary, self.smoothing, self.rule = summary, smoothing, prior
        self.uses_prior = uses_prior

    def __reduce__(self) -> tuple[Any, ...]:
        return Predictor, (self.summary, self.smoothing, self.rule, self.uses_prior)

    @cached_property
    def prior(self) -> Floats:
        return self.rule.of(self.summary.classes, self.summary.totals)

    @cached_property
    def log_prior(self) -> Floats:
        """Classes x 1."""
        return log(self.prior if self.uses_prior else np.ones_like(self.prior))[:, None]

    @cached_property
    def likelihoods(self) -> list[Likelihood]:
        summary = self.summary
        parts = zip(summary.families, summary.stats, strict=True)
        return [family.likelihood(stats, summary.totals, self.smoothing) for family, stats in parts]

    def joint(self, table: Table) -> Floats:
        return self._by_blocks(table, lambda joint: joint)

    def probabilities(self, table: Table) -> Floats:
        return self._by_blocks(table, self._normalised)

    def log_probabilities(self, table: Table) -> Floats:
        def logs(joint: Floats) -> Floats:
            joint = self._below_peak(joint)
            return joint - log_sum_exp(joint)

        return self._by_blocks(table, logs)

    def best(self, table: Table) -> Ints:
        """Each row's most probable class; the first of them in a tie."""
        return self._by_blocks(table, lambda joint: self._below_peak(joint).argmax(axis=0))

    def _by_blocks(self, table: Table, finish: Callable[[Floats], Array]) -> Array:
        """`finish` takes the log joint of a block, classes x rows, to something x rows."""
        classes = len(self.log_prior)
        if table.rows <= 4 or table.rows <= (step := table.block_rows(classes)):
            return np.ascontiguousarray(self._finished(table, finish).T)
        first = self._finished(table.span(slice(0, 1)), finish)
        results = np.empty((table.rows, *first.shape[:-1]), first.dtype)

        def work(run: slice) -> None:
            for rows in spans(run.start, run.stop, step):
                results[rows] = self._finished(table.span(rows), finish).T

        over_rows(work, table.rows, (table.cells() + 8 * table.rows) * (1 + classes // 8))
        return results

    @np.errstate(all="ignore")  # families find overflow and missing cells in their results
    def _finished(self, table: Table, finish: Callable[[Floats], Array]) -> Array:
        if not table.rows or not self.likelihoods:
            return finish(np.repeat(self.log_prior, table.rows, axis=1))
        joint = self.scores(table)
        joint += self.log_prior
        return finish(joint)

    def scores(self, table: Table) -> Floats:
        """Classes x rows: the log likelihood of all columns, in a new array."""
        first, *others = self.likelihoods
        # With classes along the first axis, a sum over them is a few long vector operations.
        joint = np.ascontiguousarray(first.score(table))
        for likelihood in others:
            joint += likelihood.score(table)
        return joint

    def terms(self, table: Table) -> Iterator[tuple[int, int, Term]]:
        """The parts that `scores` adds up, each after its row and its place in the row's list."""
        for likelihood in self.likelihoods:
            yield from likelihood.terms(table)

    def _below_peak(self, joint: Floats) -> Floats:
        """The log joint less each row's peak. A row that rules out all classes gets the prior."""
        peak = np.maximum.reduce(joint, 0)
        if not math.isfinite(np.add.reduce(peak)):
            lost = ~np.isfinite(peak)
            joint[:, lost], peak[lost] = self.log_prior, self.log_prior.max()
        joint -= peak
        return joint

    def _normalised(self, joint: Floats) -> Floats:
        if joint.shape[1] == 1 and len(joint) <= FEW_CLASSES:
            logs = joint.ravel().tolist()
            peak = max(logs)
            odds = [math.exp(value - peak) for value in logs]
            total = sum(odds)
            if total >= 1:
                return np.array([value / total for value in odds])[:, None]
        joint = self._below_peak(joint)
        np.exp(joint, out=joint)
        joint /= np.add.reduce(joint, 0)
        return joint

    @np.errstate(all="ignore")
    def explain(self, table: Table) -> list[Explanation]:
        found: list[list[tuple[int, Term]]] = [[] for _ in range(table.rows)]
        for row, place, term in self.terms(table) if table.rows else ():
            found[row].append((place, term))
        classes, log_prior = self.summary.classes.tolist(), self.log_prior[:, 0].tolist()
        explanations = []
        for placed in found:
            terms = [term for _, term in sorted(placed, key=itemgetter(0))]
            joint = np.sum([log_prior, *(term.log_likelihood for term in terms)], axis=0)
            shares = self._normalised(joint[:, None].copy())[:, 0]
            label = classes[shares.argmax()]
            explanations.append(
                Explanation(classes, log_prior, terms, joint.tolist(), shares.tolist(), label)
            )
        return explanations

    def describe(self, names: Sequence[str], top: int) -> Description:
        placed: dict[int, ColumnDescription] = {}
        for likelihood in self.likelihoods:
            places = likelihood.family.places
            described = likelihood.describe([names[place] for place in places], self.prior, top)
            placed.update(zip(places, described, strict=True))
        columns = [placed[place] for place in sorted(placed)]
        ranking = [column.name for column in sorted(columns, key=lambda column: -column.effect)]
        summary = self.summary
        counts, priors = summary.totals.tolist(), self.prior.tolist()
        return Description(summary.rows, summary.classes.tolist(), counts, priors, columns, ranking)

    def sample(self, rows: int, seed: int | None) -> tuple[dict[int, Array], Array]:
        """Drawn columns by place, and the rows' labels."""
        rng = np.random.default_rng(seed)
        codes = rng.choice(len(self.prior), rows, p=self.prior / self.prior.sum())
        columns: dict[int, Array] = {}
        for likelihood in self.likelihoods:
            drawn = likelihood.sample(codes, rng)
            columns.update(zip(likelihood.family.places, drawn, strict=True))
        return dict(sorted(columns.items())), self.summary.classes[codes]
