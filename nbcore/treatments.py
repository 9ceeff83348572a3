"""The ways to treat each column, and which of them predicts held-out rows best on its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from dataclasses import replace as changed

import numpy as np
from msgspec.structs import replace

from nbcore.arrays import Floats, spans
from nbcore.binned import bin_edges, finite_column
from nbcore.families import grouped, smoothing_of
from nbcore.family import Family
from nbcore.histogram import Histogram
from nbcore.holdout import Holdout
from nbcore.kernel import kernel_grid
from nbcore.linear import remainder
from nbcore.options import Options
from nbcore.profiles import BUCKETS
from nbcore.schema import WORD_TREATMENTS, Column, Schema
from nbcore.transformed import transform_for
from nbcore.weighing import Judge
from nbcore.weighted import POOLED, evidence, speaking, steadied
from nbcore.words import Words, word_logs

ALPHAS = (1.0, 0.2, 0.02, 5.0)
BIN_ALPHAS = (1.0, 0.1)
MARGIN = 2.0  # nats by which a treatment must beat the one before it, or luck would choose
ROWS_PER_BIN = 20
ROWS_TO_JUDGE = 5  # for each class, before kernels and bins are tried
MAX_RESHAPED = 2000  # columns of numbers; more than these stay Gaussian
MAX_DENSITIES = 400  # columns times classes for which kernels are tried
BLOCK_CELLS = 2**21
LOOSE = 0.05  # the stiffness of a weight whose scale is unknown


@dataclass(eq=False)
class View:
    """A treatment of one column, or of the columns that are one multinomial."""

    columns: dict[int, Column]
    scores: Floats  # classes x rows, out of fold
    loss: float
    scale: float = 1.0  # the weight that suits it alone
    is_second: bool = False


class Trials:
    def __init__(self, schema: Schema, options: Options, holdout: Holdout, judge: Judge) -> None:
        self._schema, self._options, self._holdout, self._judge = schema, options, holdout, judge
        self._smoothing = smoothing_of(schema, options)
        self._fixed_alpha = options.alpha != Options().alpha
        self._best: dict[tuple[int, bool], View] = {}

    def views(self) -> list[View]:
        """The best view of each column, and for a number its best binned view as a second."""
        for family in grouped(enumerate(self._schema.columns)):
            columns = dict(zip(family.places, family.columns, strict=True))
            if family.kind == "text":
                self._try_text(Words(family.places, family.columns))
            elif family.kind in POOLED:
                self._try_pooled(family)
            elif family.kind in ("gaussian", "kernel", "poisson"):
                self._try(columns, [None])
            else:
                self._try(columns, self._alphas(ALPHAS))
        for columns, is_second in self._reshaped():
            self._try(columns, self._alphas(BIN_ALPHAS) if is_second else [None], is_second)
        return [view for _, view in sorted(self._best.items())]

    def _alphas(self, usual: Sequence[float]) -> Sequence[float]:
        return [self._options.alpha] if self._fixed_alpha else usual

    def _reshaped(self) -> Iterator[tuple[dict[int, Column], bool]]:
        """Other treatments of the numbers whose kind was not given, and whether they are bins."""
        table, given = self._holdout.table, self._options.columns
        free = {
            place: column
            for place, column in enumerate(self._schema.columns)
            if column.kind == "gaussian" and column.name not in given
        }
        if len(free) > MAX_RESHAPED:
            return
        transformed, shapes = {}, {}
        for place, column in free.items():
            numbers = finite_column(table, place)
            numbers = numbers[~np.isnan(numbers)]
            if len(numbers) and np.ptp(numbers) > 1e-140:
                transformed[place] = replace(column, transform=transform_for(numbers))
                shapes[place] = Histogram.of(numbers, BUCKETS)
        yield transformed, False
        if len(self._holdout.scored) < ROWS_TO_JUDGE * self._holdout.labels.count:
            return
        if len(shapes) * self._holdout.labels.count <= MAX_DENSITIES:
            grids = {at: kernel_grid(shape)[::3] for at, shape in shapes.items()}
            yield {at: replace(free[at], kind="kernel", edges=grids[at]) for at in grids}, False
        bins = self._options.bins
        finer = [n for n in (40, 160) if n * ROWS_PER_BIN <= table.rows]
        for count in [bins, 4, *finer] if bins == Options().bins else [bins]:
            cuts = {at: bin_edges(shape, count) for at, shape in shapes.items()}
            yield {at: replace(free[at], kind="binned", edges=cuts[at]) for at in cuts}, True

    def _offer(self, view: View) -> None:
        slot = next(iter(view.columns)), view.is_second
        if slot not in self._best or view.loss < self._best[slot].loss - MARGIN:
            view.scores = view.scores - view.scores.max(axis=0)
            self._best[slot] = view

    def _out_of_fold(
        self, family: Family, alphas: Sequence[float | None]
    ) -> Iterator[tuple[float | None, Floats]]:
        folds = [
            (steadied(family, rest.stats[0]), rest.totals, part)
            for rest, part in self._holdout.folds([family])
        ]
        for alpha in alphas:
            smoothing = changed(self._smoothing, alpha=alpha or self._options.alpha)
            parts = [
                evidence(family.likelihood(stats, totals, smoothing), part)
                for stats, totals, part in folds
            ]
            yield alpha, np.concatenate(parts, axis=2)

    def _try(
        self, columns: dict[int, Column], alphas: Sequence[float | None], is_second: bool = False
    ) -> None:
        placed, holdout = list(columns.items()), self._holdout
        step = max(1, BLOCK_CELLS // (holdout.labels.count * len(holdout.scored)))
        for some in spans(0, len(placed), step):
            (family,) = grouped(placed[some])
            for alpha, scores in self._out_of_fold(family, alphas):
                losses = self._judge.losses(scores)
                for at, (place, column) in enumerate(placed[some]):
                    own = {place: replace(column, alpha=alpha)}
                    self._offer(View(own, scores[:, at], losses[at], is_second=is_second))

    def _offer_scaled(self, columns: dict[int, Column], scores: Floats) -> None:
        """A sum over many words is too sure of itself, so it is judged at its best weight."""
        fit = self._judge.scale(scores, LOOSE, speaking(scores[:, None]))
        self._offer(View(columns, scores, fit.loss, float(fit.weights[0])))

    def _try_pooled(self, family: Family) -> None:
        for alpha, scores in self._out_of_fold(family, self._alphas(ALPHAS)):
            columns = [replace(column, alpha=alpha) for column in family.columns]
            self._offer_scaled(dict(zip(family.places, columns, strict=True)), scores[:, 0])

    def _try_text(self, family: Words) -> None:
        """The texts are split into words once, for all treatments and folds."""
        holdout, (place,), (plain,) = self._holdout, family.places, family.columns
        table, labels = holdout.table, holdout.labels
        bag, words = family.bag(table.column(place))
        bags = [bag[np.flatnonzero(np.isin(bag.rows, rows))] for rows in holdout.members]
        for treatment in ["presence"] if plain.presence else WORD_TREATMENTS:
            # With two classes, each is the other's complement.
            tried = [
                replace(plain, words=treatment, complement=complement, alpha=alpha)
                for complement in (False, True)[: 1 + (labels.count > 2)]
                for alpha in self._alphas(ALPHAS[:3])
            ]
            scores = np.zeros((len(tried), labels.count, len(holdout.scored)))
            whole = bag.count(treatment, len(words), labels)
            for own, rows in zip(bags, holdout.members, strict=True):
                rest = remainder(whole, own.count(treatment, len(words), labels))
                texts = labels.totals.sum() - labels[rows].totals.sum()
                for column, total in zip(tried, scores, strict=True):
                    smoothing = changed(self._smoothing, alpha=column.alpha or 1.0)
                    logs = word_logs(column, rest, texts, smoothing)
                    total += own.score(treatment, logs, table.rows)[:, holdout.scored]
            for column, total in zip(tried, scores, strict=True):
                self._offer_scaled({place: column}, total)
