"""Cross-validation inside the training rows, on which tuning and trees base their choices."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import TypeVar

import numpy as np

from nbcore.arrays import Ints
from nbcore.family import Family
from nbcore.labels import Labels
from nbcore.profiles import Profile
from nbcore.summary import Summary, summarise
from nbcore.table import Table

Mergeable = TypeVar("Mergeable", Profile, Summary)

FOLDS = 5


def all_but_each(parts: list[Mergeable], nothing: Mergeable) -> list[Mergeable]:
    """For each part, the merger of all the others, in three merges a part."""
    before = accumulate(parts[:-1], lambda a, b: a.merge(b), initial=nothing)
    after = list(accumulate(parts[:0:-1], lambda a, b: a.merge(b), initial=nothing))
    return [first.merge(second) for first, second in zip(before, after[::-1], strict=True)]


class Holdout:
    """At least two rows in stratified folds. All are counted, and at most `most` are scored."""

    def __init__(self, table: Table, labels: Labels, seed: int, most: int | None = None) -> None:
        self.table, self.labels = table, labels
        rng = np.random.default_rng(seed)
        shuffled = rng.permutation(table.rows)
        order = shuffled[labels.codes[shuffled].argsort(kind="stable")]
        asked = np.zeros(table.rows, bool)
        count = min(most or table.rows, table.rows)
        asked[np.arange(count) * table.rows // count] = True  # evenly, so in every class's share
        order, folds = np.append(order[asked], order[~asked]), range(min(FOLDS, table.rows))
        self.members = [order[at::FOLDS] for at in folds]
        self._parts = [table.take(rows).span(slice(0, len(rows))) for rows in self.members]
        self._asked = [order[at:count:FOLDS] for at in folds]
        self.scored: Ints = np.concatenate(self._asked)

    def folds(self, families: Sequence[Family]) -> Iterator[tuple[Summary, Table]]:
        """For each fold, the summary of the others and its own rows, in the order of `scored`."""
        parts = [
            summarise(families, part, self.labels[rows])
            for part, rows in zip(self._parts, self.members, strict=True)
        ]
        rests = all_but_each(parts, Summary.blank(families))
        for rest, part, asked in zip(rests, self._parts, self._asked, strict=True):
            yield rest, part if len(asked) == part.rows else part.span(slice(0, len(asked)))
