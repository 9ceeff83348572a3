"""How a tree counts and predicts. Every node has a Naive Bayes model of the rows that reach it.

A row is answered by the deepest node that it reaches, so one that lacks a split's value stops above
the split. The nodes' statistics are more families of one summary, and merge like any others.
"""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nbcore.arrays import Floats, Ints, dense
from nbcore.columns import distinct
from nbcore.families import families_of
from nbcore.family import Family, Likelihood, Smoothing, Stats
from nbcore.labels import Labels
from nbcore.predictor import Predictor
from nbcore.priors import Prior
from nbcore.reports import Branch, Description, Term
from nbcore.schema import Column, Node, Schema
from nbcore.summary import Summary
from nbcore.table import Table
from nbcore.values import category_key


def numbers_of(table: Table, place: int, column: Column) -> Floats:
    return dense(table.numbers([place], column.kind == "bernoulli"))[:, 0].astype(np.float64)


def branches(node: Node, columns: Sequence[Column], table: Table) -> Ints:
    """The child that each row goes to, or -1."""
    column = columns[node.place]
    if node.values:
        places = {category_key(value, column.fold): at for at, value in enumerate(node.values)}
        values, codes = distinct(table.column(node.place), column.name)
        found = [places.get(category_key(value, column.fold), -1) for value in values]
        return np.array(found, np.intp)[codes]
    numbers = numbers_of(table, node.place, column)
    return np.where(np.isnan(numbers), -1, numbers >= node.threshold)


def branch_shares(child: Floats, parent: Floats) -> Floats:
    """P(branch | class), as if each class had one more row that is shared out as all rows are."""
    return np.asarray((child + (child.sum() + 1) / (parent.sum() + 2)) / (parent + 1))


@dataclass(frozen=True, eq=False)
class Path:
    """The way to a node: each split, and the child taken."""

    columns: Sequence[Column]
    steps: tuple[tuple[Node, int], ...]

    def rows(self, table: Table) -> Ints:
        rows = np.arange(table.rows)
        for node, child in self.steps:
            part = table if len(rows) == table.rows else table.take(rows)
            rows = rows[branches(node, self.columns, part) == child] if len(rows) else rows
        return rows

    def condition(self) -> tuple[str, str]:
        """The last step's column, and what its cells are."""
        node, child = self.steps[-1]
        name, at = self.columns[node.place].name, f"{node.threshold:.12g}"
        return name, node.values[child] if node.values else (f"below {at}", f"{at} and up")[child]


def paths_of(schema: Schema) -> list[Path]:
    """Every node but the root, parents before their children."""

    def below(node: Node, steps: tuple[tuple[Node, int], ...]) -> Iterator[Path]:
        for at, child in enumerate(node.children):
            yield Path(schema.columns, (*steps, (node, at)))
            yield from below(child, (*steps, (node, at)))

    return list(below(schema.tree, ())) if schema.tree else []


def all_families(schema: Schema) -> list[Family]:
    """The root's families; then for each other node its class totals, and those families again."""
    root = families_of(schema)
    return root + [_Within(path, own) for path in paths_of(schema) for own in (_Totals([0]), *root)]


class _Totals(Family):
    kind = "tree"

    def summarise(self, table: Table, labels: Labels) -> Stats:
        return Stats(labels.totals[None, :, None])

    def likelihood(self, stats: Stats, totals: Floats, smoothing: Smoothing) -> Likelihood:
        raise TypeError("class totals score no column")


class _Within(Family):
    """A family that counts only the rows of one node."""

    def __init__(self, path: Path, inner: Family) -> None:
        super().__init__(inner.places, inner.columns)
        self.path, self.inner, self.kind = path, inner, inner.kind

    def summarise(self, table: Table, labels: Labels) -> Stats:
        rows = self.path.rows(table)
        if len(rows):
            return self.inner.summarise(table.take(rows), labels[rows])
        blank = self.blank()
        return Stats(np.pad(blank.values, ((0, 0), (0, labels.count), (0, 0))), blank.levels)

    def likelihood(self, stats: Stats, totals: Floats, smoothing: Smoothing) -> Likelihood:
        return self.inner.likelihood(stats, totals, smoothing)

    def blank(self) -> Stats:
        return self.inner.blank()

    def width(self, levels: Sequence[list[Any]]) -> int:
        return self.inner.width(levels)

    def merge(self, first: Stats, second: Stats) -> Stats:
        return self.inner.merge(first, second)

    def holds(self, stats: Stats, classes: int) -> bool:
        return self.inner.holds(stats, classes)


@dataclass(frozen=True, eq=False)
class _Stop:
    """A node as a place where rows are answered."""

    node: Node
    model: Predictor
    way: list[Term]  # log P(branch | class) of each step to it
    children: list["_Stop"]


class TreePredictor(Predictor):
    """The prior, times the likelihood of each branch taken, times the last node's likelihoods."""

    def __init__(
        self, summary: Summary, smoothing: Smoothing, prior: Prior, schema: Schema
    ) -> None:
        super().__init__(summary, smoothing, prior)
        self.schema = schema

    def __reduce__(self) -> tuple[Any, ...]:
        return TreePredictor, (self.summary, self.smoothing, self.rule, self.schema)

    @cached_property
    def _root(self) -> _Stop:
        summary, families = self.summary, families_of(self.schema)
        stats, paths = iter(summary.stats), iter(paths_of(self.schema))

        def stop(node: Node, totals: Floats, way: list[Term]) -> _Stop:
            own = Summary(families, [next(stats) for _ in families], summary.classes, totals, 1)
            children = []
            for child in node.children:
                reached = next(stats).values[0, :, 0]
                name, cells = next(paths).condition()
                logs = np.log(branch_shares(reached, totals)).tolist()
                children.append(stop(child, reached, [*way, Term(name, cells, logs, branch=True)]))
            return _Stop(node, Predictor(own, self.smoothing, self.rule), way, children)

        return stop(self.schema.tree or Node(), summary.totals, [])

    @cached_property
    def likelihoods(self) -> list[Likelihood]:
        return self._root.model.likelihoods

    def _route(self, stop: _Stop, table: Table, rows: Ints) -> Iterator[tuple[_Stop, Table, Ints]]:
        if not stop.children:
            yield stop, table, rows
            return
        taken = branches(stop.node, self.schema.columns, table)
        for child in np.unique(taken).tolist():
            own = np.flatnonzero(taken == child)
            part = table if len(own) == table.rows else table.take(own)
            if child < 0:
                yield stop, part, rows[own]
            else:
                yield from self._route(stop.children[child], part, rows[own])

    def scores(self, table: Table) -> Floats:
        scores = np.empty((len(self.prior), table.rows))
        for stop, part, rows in self._route(self._root, table, np.arange(table.rows)):
            way = np.sum([step.log_likelihood for step in stop.way], axis=0)
            scores[:, rows] = stop.model.scores(part) + np.reshape(way, (-1, 1))
        return scores

    def terms(self, table: Table) -> Iterator[tuple[int, int, Term]]:
        for stop, part, rows in self._route(self._root, table, np.arange(table.rows)):
            yield from ((row, -1, deepcopy(step)) for row in rows.tolist() for step in stop.way)
            yield from ((int(rows[at]), place, term) for at, place, term in stop.model.terms(part))

    def describe(self, names: Sequence[str], top: int) -> Description:
        def below(stop: _Stop) -> Iterator[Branch]:
            for child in stop.children:
                way = [(step.column, step.value) for step in child.way]
                yield Branch(way, child.model.summary.totals.tolist(), not child.children)
                yield from below(child)

        about = super().describe(names, top)
        about.branches = list(below(self._root))
        return about
