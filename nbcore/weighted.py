"""How a tuned model predicts: the prior, each view's evidence times its weight, and an offset."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from nbcore.arrays import Floats, ratio, spans
from nbcore.family import CellLikelihood, Family, Likelihood, Smoothing, Stats
from nbcore.predictor import Predictor
from nbcore.priors import Prior
from nbcore.reports import Choice, Description, Term
from nbcore.schema import Column, Schema
from nbcore.summary import Summary
from nbcore.table import Table
from nbcore.values import spelling

POOLED = ("multinomial", "complement", "text")  # a family of these has one weight
STRONGEST = 10.0  # nats by which one cell may set a class back, so that no outlier decides alone
BORROWED = 4.0  # rows at the pooled variance that each class adds to its own
BLOCK_CELLS = 2**20
CALIBRATION = "(calibration)"


def likelihood_of(family: Family, stats: Stats, totals: Floats, usual: Smoothing) -> Likelihood:
    """A family's distributions, under the smoothing that was chosen for it."""
    alpha = family.columns[0].alpha
    return family.likelihood(stats, totals, replace(usual, alpha=alpha) if alpha else usual)


def steadied(family: Family, stats: Stats) -> Stats:
    """Gaussian variances drawn toward the pooled one, since a few rows often give too little."""
    if family.kind != "gaussian":
        return stats
    counts, means, rests, squares = stats.values
    pooled = ratio(squares, counts.sum(axis=0)).sum(axis=0)
    squares = counts / (counts + BORROWED) * (squares + BORROWED * pooled)
    return Stats(np.stack([counts, means, rests, squares]), stats.levels)


def evidence(likelihood: Likelihood, table: Table) -> Floats:
    """Classes x views x rows, with zero for a skipped cell."""
    if likelihood.family.kind in POOLED or not isinstance(likelihood, CellLikelihood):
        return likelihood.score(table)[:, None]
    return _bounded(np.ascontiguousarray(likelihood.cell_scores(table).T))


def _bounded(logs: Floats) -> Floats:
    bounded: Floats = np.maximum(logs - logs.max(axis=0), -STRONGEST)
    bounded[np.isnan(bounded)] = 0.0
    return bounded


def speaking(scores: Floats) -> Floats:
    """For each row, how many views tell any two classes apart."""
    return np.asarray((np.ptp(scores, axis=0) > 1e-9).sum(axis=0), np.float64)


class WeightedPredictor(Predictor):
    """The offsets count by the share of columns that speak, so an empty row gets the priors."""

    def __init__(
        self, summary: Summary, smoothing: Smoothing, prior: Prior, schema: Schema
    ) -> None:
        super().__init__(summary, smoothing, prior)
        self.schema = schema
        self._by_column = bool(schema.tuning and schema.tuning.by_column)
        given = schema.tuning.offsets if schema.tuning else {}
        self.offsets = np.array(
            [given.get(spelling(c) or "", 0.0) for c in summary.classes.tolist()]
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return WeightedPredictor, (self.summary, self.smoothing, self.rule, self.schema)

    @cached_property
    def likelihoods(self) -> list[Likelihood]:
        parts = list(zip(self.summary.families, self.summary.stats, strict=True))
        if self._by_column:
            parts = [(family, steadied(family, stats)) for family, stats in parts]
        return [likelihood_of(*part, self.summary.totals, self.smoothing) for part in parts]

    @cached_property
    def _views(self) -> list[tuple[Likelihood, Floats, bool]]:
        """Each likelihood, its weights, and whether it holds its columns' main views."""
        views = []
        for likelihood in self.likelihoods:
            family = likelihood.family
            columns = family.columns[: 1 if family.kind in POOLED else None]
            is_main = columns[0] == self.schema.columns[family.places[0]]
            views.append((likelihood, np.array([column.weight for column in columns]), is_main))
        return views

    def _weigh(self, table: Table) -> tuple[Floats, Floats]:
        """Classes x rows: the weighted evidence, and the calibration."""
        total, spoke = np.zeros((len(self.offsets), table.rows)), np.zeros(table.rows)
        voices = sum(len(weights) for _, weights, is_main in self._views if is_main)
        for likelihood, weights, is_main in self._views:
            for rows in spans(0, table.rows, max(1, BLOCK_CELLS // (len(total) * len(weights)))):
                whole = rows.stop - rows.start == table.rows
                scores = evidence(likelihood, table if whole else table.span(rows))
                total[:, rows] += np.einsum("v,cvr->cr", weights, scores)
                if is_main:
                    spoke[rows] += speaking(scores) / voices
        # Under one weight the offsets temper the priors, which must keep pace with any evidence.
        return total, self.offsets[:, None] * (spoke if self._by_column else spoke > 0)

    def scores(self, table: Table) -> Floats:
        total, calibration = self._weigh(table)
        return total + calibration

    def terms(self, table: Table) -> Iterator[tuple[int, int, Term]]:
        cells: dict[tuple[int, int], Term] = {}
        for likelihood in self.likelihoods:
            family = likelihood.family
            weights = {at: c.weight for at, c in zip(family.places, family.columns, strict=True)}
            for row, place, term in likelihood.terms(table):
                logs = np.array(term.log_likelihood)
                if family.kind in POOLED:
                    term.log_likelihood = (family.columns[0].weight * logs).tolist()
                    term.weight = family.columns[0].weight
                    yield row, place, term
                    continue
                logs, term.weight = weights[place] * _bounded(logs), weights[place]
                if other := cells.get((row, place)):
                    logs += other.log_likelihood
                    term.weight += other.weight
                    term.skipped = term.skipped and other.skipped
                term.log_likelihood = logs.tolist()
                cells[row, place] = term
        yield from ((*where, term) for where, term in cells.items())
        for row, logs in enumerate(self._weigh(table)[1].T):
            if logs.any():
                yield row, table.width, Term(CALIBRATION, "", logs.tolist())

    def describe(self, names: Sequence[str], top: int) -> Description:
        about = super().describe(names, top)
        used = [column for column in self.schema.columns if column.kind != "ignore"]
        about.choices = [_choice(column) for column in used]
        return about


def _choice(column: Column) -> Choice:
    views = [column, *filter(None, [column.second])]
    treatment = " + ".join(
        _treatment(view) + f" × {view.weight:.2f}" * (len(views) > 1) for view in views
    )
    alpha = next((view.alpha for view in views if view.alpha), None)
    weight = sum(view.weight for view in views)
    return Choice(column.name, treatment, alpha, weight, column.echoes)


def _treatment(view: Column) -> str:
    if view.words:
        return f"{view.words}, {'complement' if view.complement else 'multinomial'}"
    if view.kind == "binned":
        return f"binned ({len(view.edges) + 1})"
    return "transformed" if view.transform else view.kind
