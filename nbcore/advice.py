"""What a sample of the training rows suggests: a leaked label, columns that vote twice, skew."""

import numpy as np

from nbcore.arrays import Floats, Ints, ratio
from nbcore.categorical import Categorical
from nbcore.errors import brief
from nbcore.options import Options
from nbcore.sampling import Sampler
from nbcore.schema import Column, Schema
from nbcore.streaming import read_batch
from nbcore.table import Table
from nbcore.tree import numbers_of

ROWS, CELLS, COLUMNS = 2000, 200_000, 500
FEWEST_ROWS = 30
ALIKE = 0.95  # a correlation
SKEWED = 3.0
GIVEN_AWAY = 0.99  # the accuracy of one column alone
NAMED = 3
_UNJUDGED = ("ignore", "text", "multinomial", "complement")


class Adviser(Sampler):
    """Watches the batches of a training go by, and then has notes for the user."""

    def __init__(self, schema: Schema, options: Options) -> None:
        columns = [column for column in schema.columns if column.kind not in _UNJUDGED][:COLUMNS]
        super().__init__(Schema(tuple(columns), schema.target), options.seed, ROWS, CELLS)
        self._options = options

    def notes(self) -> list[str]:
        if self.frame is None or self.frame.height < FEWEST_ROWS or not self._schema.columns:
            return []
        table, labels = read_batch(self._schema, self.frame)
        cells = {c: _cells(table, at, c) for at, c in enumerate(self._schema.columns)}
        notes = []
        leaks = [brief(c.name) for c, own in cells.items() if _gives_away(c, own, labels.codes)]
        if leaks and len(cells) > 1:
            notes.append(
                f"a column gives the label away on its own: {_some(leaks)}; "
                "if it isn't known before the label is, leave it out with --ignore"
            )
        if self._options.tune or self._options.tree:
            return notes
        if twins := _twins(cells):
            notes.append(
                f"near-duplicate columns vote twice: {_some(twins, '; ')}; --tune is likely to help"
            )
        skewed = [
            brief(c.name) for c, own in cells.items() if c.kind == "gaussian" and _skewed(own)
        ]
        if skewed:
            notes.append(
                f"strongly skewed numbers fit a Gaussian badly: {_some(skewed)}; "
                "--tune is likely to help"
            )
        return notes


def _some(names: list[str], between: str = ", ") -> str:
    return between.join(names[:NAMED]) + f" and {len(names) - NAMED} more" * (len(names) > NAMED)


def _cells(table: Table, place: int, column: Column) -> Floats:
    """Numbers, or the codes of categories, with NaN for missing."""
    if column.kind != "categorical":
        return numbers_of(table, place, column)
    levels, codes = Categorical([place], [column]).coded(table, 0)
    return np.where(codes < len(levels), codes, np.nan)


def _gives_away(column: Column, cells: Floats, classes: Ints) -> bool:
    """Whether a row nearly always has the class of the next in the column's order."""
    present = np.flatnonzero(~np.isnan(cells))
    if len(present) < max(FEWEST_ROWS, len(cells) / 2):
        return False
    # Shuffled first, since rows may come sorted by class and equal cells would keep that order.
    present = np.random.default_rng(0).permutation(present)
    order = present[cells[present].argsort(kind="stable")]
    counts = np.bincount(classes[order])
    changes = np.count_nonzero(np.diff(classes[order]))
    if column.kind == "categorical" and len(np.unique(cells[order])) <= len(order) / 5:
        surplus = np.count_nonzero((np.diff(classes[order]) != 0) & (np.diff(cells[order]) == 0))
    else:
        surplus = changes - (np.count_nonzero(counts) - 1)
    # Each class makes one change however the rows are ordered.
    by_chance = len(order) - (counts**2).sum() / len(order) - (np.count_nonzero(counts) - 1)
    return bool(by_chance >= 10 and surplus <= 2 * (1 - GIVEN_AWAY) * by_chance)


@np.errstate(all="ignore")
def _skewed(cells: Floats) -> bool:
    cells = cells[~np.isnan(cells)]
    return len(cells) >= FEWEST_ROWS and bool(abs(np.mean(_standard(cells) ** 3)) > SKEWED)


def _standard(cells: Floats) -> Floats:
    """With mean 0 and variance 1, and 0 for missing."""
    present = ~np.isnan(cells)
    gaps = np.where(present, cells - cells[present].sum() / max(present.sum(), 1), 0.0)
    return ratio(gaps, np.sqrt(np.mean(gaps**2, keepdims=True)))


def _ranks(cells: Floats) -> Floats:
    order = np.sort(cells)
    ranks = order.searchsorted(cells) + order.searchsorted(cells, "right")
    return np.where(np.isnan(cells), np.nan, ranks)


def _correlations(lines: Floats) -> Floats:
    """Of each pair where both are known; NaN if that is less than half of where either is."""
    known, scores = 1.0 - np.isnan(lines), np.array([_standard(own) for own in lines])
    both = known @ known.T
    both[both < np.maximum(known.sum(axis=1) / 2, FEWEST_ROWS)] = np.nan
    means = scores @ known.T / both
    variances = scores**2 @ known.T / both - means**2
    variances[variances < 1e-9] = np.nan
    return np.asarray(
        (scores @ scores.T / both - means * means.T) / (variances * variances.T) ** 0.5
    )


@np.errstate(all="ignore")
def _twins(cells: dict[Column, Floats]) -> list[str]:
    """Numbers that rise and fall together, and columns of any kind that repeat in the same rows."""
    names, values = [column.name for column in cells], np.array(list(cells.values()))
    values = values[:, np.random.default_rng(0).permutation(values.shape[1])]
    ranks = [_ranks(own) * (c.kind != "categorical") for c, own in zip(cells, values, strict=True)]
    gaps = np.hstack([values - np.roll(values, shift, axis=1) for shift in (1, 2, 3)])
    repeats = np.where(np.isnan(gaps), np.nan, gaps == 0)
    repeats[(gaps == 0).sum(axis=1) < FEWEST_ROWS] = 0.0
    alike = (abs(_correlations(np.array(ranks))) >= ALIKE) | (_correlations(repeats) >= ALIKE**2)
    pairs = np.argwhere(np.triu(alike, 1))
    return [f"{brief(names[first])} and {brief(names[second])}" for first, second in pairs]
