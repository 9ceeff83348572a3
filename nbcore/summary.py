"""A model is a sum: the statistics of some rows, and how two sets of them merge."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from nbcore.arrays import Array, Floats, spans
from nbcore.family import Family, Stats
from nbcore.labels import Labels, joint_classes
from nbcore.limits import within_cells
from nbcore.table import MatrixTable, Table


@dataclass(frozen=True, eq=False)
class Summary:
    """Everything that a model has learned. It is never changed once made."""

    families: Sequence[Family]
    stats: Sequence[Stats]
    classes: Array
    totals: Floats  # the weight of each class
    rows: int

    @classmethod
    def blank(cls, families: Sequence[Family]) -> "Summary":
        return cls(families, [family.blank() for family in families], np.zeros(0), np.zeros(0), 0)

    def merge(self, other: "Summary") -> "Summary":
        """The summary of both sets of rows, which must be of the same families."""
        if not len(self.classes) or not len(other.classes):
            return self if len(self.classes) else other
        first, second = self.with_classes(other.classes), other.with_classes(self.classes)
        parts = zip(self.families, first.stats, second.stats, strict=True)
        stats = [family.merge(ours, theirs) for family, ours, theirs in parts]
        totals = first.totals + second.totals
        return Summary(self.families, stats, first.classes, totals, self.rows + other.rows)

    def with_classes(self, others: Array) -> "Summary":
        """The same rows, with room for more classes."""
        classes = joint_classes(self.classes, others)
        if len(classes) == len(self.classes):
            return Summary(self.families, self.stats, classes, self.totals, self.rows)
        places = np.searchsorted(classes, self.classes.astype(classes.dtype))
        totals = np.zeros(len(classes))
        totals[places] = self.totals
        stats = []
        for own in self.stats:
            layers, _, width = own.values.shape
            within_cells(len(classes), width)
            values = np.zeros((layers, len(classes), width))
            values[:, places] = own.values
            stats.append(Stats(values, own.levels))
        return Summary(self.families, stats, classes, totals, self.rows)


def summarise(families: Sequence[Family], table: Table, labels: Labels) -> Summary:
    """The summary of labelled rows."""
    if table.rows == 0:
        return Summary.blank(families)
    for family in families:
        within_cells(labels.count, family.width(()))

    def of(rows: Table, own: Labels) -> Summary:
        stats = [family.summarise(rows, own) for family in families]
        return Summary(families, stats, own.classes, own.totals, rows.rows)

    # A matrix that one family reads whole is never copied, and needs no batches.
    whole = isinstance(table, MatrixTable) and all(len(f.places) == table.width for f in families)
    if whole or table.rows <= table.batch_rows():
        return of(table, labels)
    batches = spans(0, table.rows, table.batch_rows())
    return merge_all(families, (of(table.span(rows), labels[rows]) for rows in batches))


class Accumulator:
    """Merges summaries as they come, like with like, so a large vocabulary is seldom copied."""

    def __init__(self, families: Sequence[Family]) -> None:
        self._stack = [Summary.blank(families)]

    def add(self, summary: Summary) -> None:
        while self._stack and _size(self._stack[-1]) <= 2 * _size(summary):
            summary = self._stack.pop().merge(summary)
        self._stack.append(summary)

    def total(self) -> Summary:
        total = self._stack[-1]
        for summary in self._stack[-2::-1]:
            total = summary.merge(total)
        return total


def merge_all(families: Sequence[Family], summaries: Iterable[Summary]) -> Summary:
    accumulator = Accumulator(families)
    for summary in summaries:
        accumulator.add(summary)
    return accumulator.total()


def _size(summary: Summary) -> int:
    return sum(stats.values.size for stats in summary.stats)
