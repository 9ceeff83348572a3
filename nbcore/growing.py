"""Growing an NBTree (Kohavi 1996) on a sample: split only where cross-validation says it helps.

Cross-validating every split would be slow. So a node's held-out errors are searched for pairs of
columns that explain them, and only the most promising splits are cross-validated.
"""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from nbcore.arrays import Floats, Ints, ratio
from nbcore.categorical import Categorical
from nbcore.families import families_of, smoothing_of
from nbcore.holdout import Holdout
from nbcore.labels import Labels
from nbcore.options import Options
from nbcore.predictor import Predictor
from nbcore.priors import Prior
from nbcore.schema import MAX_DEPTH, MAX_NODES, Column, Node, Schema
from nbcore.table import Table
from nbcore.tree import branch_shares, branches, numbers_of

FEWEST_ROWS = 16  # in a node that is split
FEWEST_IN_LEAF = 5
FEWER_ERRORS = 0.05  # Kohavi's least relative gain
LUCK = 2.5  # standard errors of the gain; the splits tried were picked for their promise
TRIED = 3
MAX_BRANCHES = 8
MAX_LEVELS = 1024  # of all columns together, in the search for pairs
SEARCHED_CLASSES = 4
SHARES = 2**22  # rows times classes
WORK = 20_000  # nodes cross-validated, times columns: a wide table gets a smaller tree


def grown(schema: Schema, options: Options, table: Table, labels: Labels) -> Schema:
    """The schema with its tree. The labels hold only classes that have rows."""
    if table.rows < FEWEST_ROWS or labels.count < 2:
        return replace(schema, tree=Node())
    if table.rows * labels.count > SHARES:
        rng = np.random.default_rng(options.seed)
        rows = rng.choice(table.rows, SHARES // labels.count, replace=False)
        table, labels = table.take(rows), labels[rows]
    grower = _Grower(schema, options)
    root = grower.validate(table, labels, labels.totals, labels.totals / labels.totals.sum())
    return replace(schema, tree=grower.grow(root, 0))


@dataclass(frozen=True, eq=False)
class _Rows:
    """A node's rows, its priors, and its held-out probabilities for them."""

    table: Table
    labels: Labels
    prior: Floats
    shares: Floats


class _Grower:
    def __init__(self, schema: Schema, options: Options) -> None:
        self._columns, self._seed = schema.columns, options.seed
        self._families, self._smoothing = families_of(schema), smoothing_of(schema, options)
        self._room, self._work = MAX_NODES - 1, WORK

    def validate(self, table: Table, labels: Labels, above: Floats, prior: Floats) -> _Rows:
        """`above` and `prior` are the parent's class totals and priors."""
        self._work -= len(self._columns)

        def priors(totals: Floats) -> Floats:
            joint = prior * branch_shares(totals, above - labels.totals + totals)
            return np.asarray(joint / joint.sum())

        holdout, shares = Holdout(table, labels, self._seed), np.empty((table.rows, labels.count))
        shares[holdout.scored] = np.vstack(
            [
                Predictor(rest, self._smoothing, Prior(priors(rest.totals).tolist())).probabilities(
                    part
                )
                for rest, part in holdout.folds(self._families)
            ]
        )
        return _Rows(table, labels, priors(labels.totals), shares)

    def grow(self, rows: _Rows, depth: int) -> Node:
        wrong = rows.shares.argmax(axis=1) != rows.labels.codes
        if depth == MAX_DEPTH or rows.table.rows < FEWEST_ROWS or wrong.sum() < 4:
            return Node()
        least, best, parts = 0.0, Node(), []
        for split in _promising(self._columns, rows) if self._work > 0 else ():
            if len(split.children) <= self._room and self._work > 0:
                gain, children = self._try(split, rows)
                if gain > least:
                    least, best, parts = gain, split, children
        self._room -= len(parts)
        return replace(best, children=tuple(self.grow(part, depth + 1) for part in parts))

    def _try(self, split: Node, rows: _Rows) -> tuple[float, list[_Rows]]:
        """The errors that a split saves, or zero if luck could explain them; and its children."""
        labels, taken = rows.labels, branches(split, self._columns, rows.table)
        shares, children = rows.shares.copy(), []
        for child in range(len(split.children)):
            own = np.flatnonzero(taken == child)
            if len(own) < FEWEST_IN_LEAF:
                return 0.0, []
            part = rows.table.take(own).span(slice(0, len(own)))
            children.append(self.validate(part, labels[own], labels.totals, rows.prior))
            shares[own] = children[-1].shares
        mass = _mass(labels)
        before, after = (mass * (s.argmax(axis=1) != labels.codes) for s in (rows.shares, shares))
        saved = before - after
        # Errors alone are easily saved by luck where the classes are about equally likely.
        closer = _squared_errors(rows.shares, labels) - _squared_errors(shares, labels)
        if saved.sum() < FEWER_ERRORS * before.sum() or _by_luck(saved) or _by_luck(closer):
            return 0.0, []
        return saved.sum(), children


def _by_luck(gains: Floats) -> bool:
    return bool(gains.sum() < LUCK * np.sqrt((gains**2).sum()))


def _errors(shares: Floats, labels: Labels) -> Floats:
    return np.asarray((np.arange(labels.count) == labels.codes[:, None]) - shares)


def _squared_errors(shares: Floats, labels: Labels) -> Floats:
    return np.asarray((_errors(shares, labels) ** 2).sum(axis=1) * _mass(labels))


def _mass(labels: Labels) -> Floats:
    given = labels.weights
    return np.ones(len(labels.codes)) if given is None else given / given.mean()


def _promising(columns: tuple[Column, ...], rows: _Rows) -> list[Node]:
    """Splits on the columns that, alone or in a pair, go most with the held-out errors."""
    table, labels = rows.table, rows.labels
    places = [at for at, column in enumerate(columns) if column.kind not in ("text", "ignore")]
    places = places[: MAX_LEVELS // 2]
    if not places:
        return []
    errors = _errors(rows.shares, labels)
    searched = np.argsort(-(errors**2).sum(axis=0))[: min(SEARCHED_CLASSES, labels.count - 1)]
    errors = errors[:, searched] * _mass(labels)[:, None]
    errors -= errors.mean(axis=0)
    errors = ratio(errors, errors.std(axis=0) * np.sqrt(len(searched)))
    size = max(2, min(MAX_BRANCHES, MAX_LEVELS // len(places), int(np.sqrt(table.rows / 8))))
    coded = [_levels(table, place, columns[place], size) for place in places]
    codes = np.array([own for own, _ in coded]).T
    marks = (codes[:, :, None] == np.arange(size)).reshape(table.rows, -1).astype(np.float32)

    # Chi-squares of the errors over each pair's cells, less what chance would give.
    counts = marks.T @ marks
    squares = sum(((marks.T * own.astype(np.float32)) @ marks) ** 2 for own in errors.T)
    shape = (len(places), size, len(places), size)
    pairs = (ratio(np.asarray(squares), counts) - (counts > 0)).reshape(shape).sum(axis=(1, 3))
    alone = pairs.diagonal().copy()
    joint = pairs - alone - alone[:, None]
    np.fill_diagonal(joint, 0.0)
    promise = alone + joint.max(axis=1)

    splits = []
    for at in np.argsort(-promise, kind="stable")[:TRIED]:
        place, values = places[at], coded[at][1]
        if columns[place].kind == "categorical":
            if len(values) > 1:
                splits.append(Node(place, 0.0, values, (Node(),) * len(values)))
            continue
        partner = joint[at].argmax()
        groups = (
            codes[:, partner] if joint[at, partner] > alone[at] / 2 else np.zeros_like(codes[:, 0])
        )
        cut = _threshold(numbers_of(table, place, columns[place]), groups, errors)
        if cut is not None:
            splits.append(Node(place, cut, (), (Node(), Node())))
    return splits


def _levels(table: Table, place: int, column: Column, size: int) -> tuple[Ints, tuple[str, ...]]:
    """Each row's level, or -1; and the categories that are common enough for a branch."""
    if column.kind == "categorical":
        levels, codes = Categorical([place], [column]).coded(table, 0)
        counts = np.bincount(codes, minlength=len(levels))[: len(levels)]
        common = np.argsort(-counts, kind="stable")[:MAX_BRANCHES]
        ranks = np.full(len(levels) + 1, -1)
        ranks[common] = np.arange(len(common))
        branching = sorted(common[counts[common] >= FEWEST_IN_LEAF])
        return ranks[codes], tuple(levels[at] for at in branching)
    numbers = numbers_of(table, place, column)
    present = np.sort(numbers[~np.isnan(numbers)])
    cuts = present[np.arange(1, size) * (len(present) - 1) // size] if len(present) else present
    if len(present):  # a value that most rows share must not hide the lower ones
        cuts = np.minimum(cuts, np.nextafter(present[-1], -np.inf))
    return np.where(np.isnan(numbers), -1, cuts.searchsorted(numbers)), ()


def _threshold(numbers: Floats, groups: Ints, errors: Floats) -> float | None:
    """The cut across which the errors differ most, within the groups."""
    order = numbers.argsort()[: np.count_nonzero(~np.isnan(numbers))]
    numbers, groups, errors = numbers[order], groups[order], errors[order]
    strength = np.zeros(len(order))
    for group in np.unique(groups):
        inside = (groups == group)[:, None]
        sums, counts = (errors * inside).cumsum(axis=0), inside.cumsum(axis=0)
        sides = ratio(sums**2, counts) + ratio((sums[-1] - sums) ** 2, counts[-1] - counts)
        strength += sides.sum(axis=1)
    ends = np.flatnonzero(np.diff(numbers) > 0)
    ends = ends[(ends + 1 >= FEWEST_IN_LEAF) & (ends + 1 <= len(order) - FEWEST_IN_LEAF)]
    if not len(ends):
        return None
    low, high = numbers[ends[strength[ends].argmax()] :][:2].tolist()
    # The shortest number near the middle reads best in `show`.
    rounded = (float(f"{low / 2 + high / 2:.{digits}g}") for digits in range(1, 18))
    return next((c for c in rounded if low + (high - low) / 4 < c < high - (high - low) / 4), high)
