"""From a sample of the training rows to a tuned schema: treatments, weights and calibration."""

import numpy as np
from msgspec.structs import replace

from nbcore.arrays import Floats
from nbcore.families import families_of, smoothing_of
from nbcore.holdout import Holdout
from nbcore.labels import Labels
from nbcore.limits import MAX_TUNED, within
from nbcore.options import Options
from nbcore.schema import Column, Schema, Tuning
from nbcore.table import Table
from nbcore.treatments import MARGIN, Trials, View
from nbcore.values import spelling
from nbcore.weighing import Fit, Judge
from nbcore.weighted import POOLED, evidence, speaking

FEWEST_ROWS = 10
ROWS_TO_CHOOSE = 50  # with fewer, the choices would follow the noise
SCORES = 2**23  # classes x views x rows that are held at once
FEWEST_SCORED = 100
PLAYED_DOWN = 0.75  # of the weight that a column would have alone
NEGLIGIBLE = 0.02  # a weight that isn't worth a view
COMPARED = 300  # the most telling columns, among which echoes are sought
ECHO = 0.4  # the correlation within classes at which one column is said to repeat another
STIFFNESS = 2.0  # the inverse variance of a weight around its usual value, before any row is seen
CROWDING = 100.0  # more of it for each view per row, since many weights on few rows fit noise
BINS_HANDICAP = 10.0  # nats by which bins must beat a curve to start with half of the vote
LEAST_TEMPERED = 0.05
LUCK = 2.0  # nats, times the root of the number of views, by which they must beat one weight


def tuned(schema: Schema, options: Options, table: Table, labels: Labels) -> Schema:
    """The schema with its choices made. The labels hold only classes that have rows."""
    kinds = [column.kind for column in schema.columns if column.kind != "ignore"]
    if table.rows < FEWEST_ROWS or labels.count < 2 or not kinds:
        return replace(schema, tuning=Tuning(0))
    cells = (sum(kind not in POOLED for kind in kinds) + kinds.count("text")) * labels.count
    within(cells, MAX_TUNED, "columns times classes to tune")
    most = max(FEWEST_SCORED, SCORES // (2 * cells + 8 * labels.count))
    holdout = Holdout(table, labels, options.seed, most)
    judge = Judge(labels[holdout.scored], labels.totals)
    with np.errstate(all="ignore"):
        tempered, loss = _tempered(schema, options, holdout, judge)
        if table.rows < max(ROWS_TO_CHOOSE, 2 * labels.count):
            return tempered
        views = Trials(schema, options, holdout, judge).views()
    fit = _weigh(views, judge)
    # The choices were fitted to the rows that score them, so some gain is to be expected by luck.
    if loss - fit.loss < LUCK * np.sqrt(len(views)):
        return tempered

    columns = list(schema.columns)
    for view, weight in zip(views, fit.weights.round(4).tolist(), strict=True):
        for place, column in view.columns.items():
            column = replace(column, weight=weight)
            columns[place] = _with_second(columns[place], column) if view.is_second else column
    for place, echoes in _redundant(views, columns, judge).items():
        columns[place] = replace(columns[place], echoes=echoes)
    offsets = _by_class(labels, fit.offsets)
    return replace(schema, columns=tuple(columns), tuning=Tuning(table.rows, offsets))


def _weigh(views: list[View], judge: Judge) -> Fit:
    """First one weight for all views; then each may leave it, as far as the rows can justify."""
    scores = np.stack([view.scores for view in views], axis=1)
    for at, view in enumerate(views):
        view.scores = scores[:, at]
    mains = [view for view in views if not view.is_second]
    spoke = np.asarray(sum(speaking(view.scores[:, None]) for view in mains)) / len(mains)
    usual = np.array([view.scale for view in views])
    freedom = np.maximum(usual, NEGLIGIBLE)
    for at, view in enumerate(views):
        if view.is_second:  # the two views share their column's vote
            ahead = (views[at - 1].loss - view.loss) / BINS_HANDICAP - 1
            usual[at] = (1 + np.tanh(ahead)) / 2
            usual[at - 1], freedom[at] = 1 - usual[at], max(usual[at], 0.5)
    common = judge.scale(np.einsum("v,cvr->cr", usual, scores), STIFFNESS).weights[0]
    stiffness = STIFFNESS + CROWDING * len(views) / len(spoke)
    return judge.fit(scores, common * usual, stiffness / (freedom * max(common, 1)) ** 2, spoke)


def _tempered(
    schema: Schema, options: Options, holdout: Holdout, judge: Judge
) -> tuple[Schema, float]:
    """One weight for the priors and all columns, which lowers confidence alone; and its loss."""
    families, smoothing = families_of(schema), smoothing_of(schema, options)
    parts = [
        sum(
            evidence(family.likelihood(stats, rest.totals, smoothing), part).sum(axis=1)
            for family, stats in zip(families, rest.stats, strict=True)
        )
        for rest, part in holdout.folds(families)
    ]
    flat = Judge(holdout.labels[holdout.scored], np.ones(holdout.labels.count))
    joint = np.hstack(parts) + judge.log_prior[:, None]
    joint -= joint.max(axis=0)
    weight = round(float(np.clip(flat.scale(joint, STIFFNESS).weights[0], LEAST_TEMPERED, 1)), 4)
    is_learned = options.fit_prior and options.class_prior is None
    offsets = _by_class(holdout.labels, (weight - 1) * judge.log_prior * is_learned)
    columns = tuple(replace(column, weight=weight) for column in schema.columns)
    tempered = replace(schema, columns=columns, tuning=Tuning(holdout.table.rows, offsets, False))
    return tempered, float(flat.losses(weight * joint[:, None])[0])


def _by_class(labels: Labels, offsets: Floats) -> dict[str, float]:
    names = [spelling(label) or "" for label in labels.classes.tolist()]
    return dict(zip(names, (offsets - offsets.mean()).round(4).tolist(), strict=True))


def _with_second(main: Column, second: Column) -> Column:
    if second.weight < NEGLIGIBLE * main.weight or not second.weight:
        return main
    return second if main.weight < NEGLIGIBLE * second.weight else replace(main, second=second)


def _redundant(views: list[View], columns: list[Column], judge: Judge) -> dict[int, str]:
    """Columns that tell much alone but weigh little, each with the one that it most repeats."""
    telling = [
        (place, view)
        for view in sorted(views, key=lambda view: view.loss)
        if len(view.columns) == 1 and judge.ignorance - view.loss > 2 * MARGIN
        for place in view.columns
    ]
    best = dict(reversed(telling))
    low = [
        place
        for place, view in best.items()
        if columns[place].weight + getattr(columns[place].second, "weight", 0.0)
        < PLAYED_DOWN * view.scale
    ]
    if len(best) < 2:
        return {}
    compared = list(best)[-COMPARED:]
    alike = np.nan_to_num(_correlations([best[place].scores for place in compared], judge))
    np.fill_diagonal(alike, 0.0)
    echoes = {
        place: columns[compared[line.argmax()]].name
        for place, line in zip(compared, alike, strict=True)
        if line.max() >= ECHO
    }
    return {place: echoes[place] for place in low if place in echoes}


@np.errstate(invalid="ignore", divide="ignore")
def _correlations(scores: list[Floats], judge: Judge) -> Floats:
    """Between the views' support for each row's own class, within the classes."""
    counts = np.maximum(np.bincount(judge.codes), 1)
    support = [own[judge.codes, judge.rows] - own.mean(axis=0) for own in scores]
    within_classes = [s - (np.bincount(judge.codes, s) / counts)[judge.codes] for s in support]
    return np.asarray(np.corrcoef(within_classes))
