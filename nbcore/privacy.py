"""Statistics that are fit to leave a site: nothing in them rests on fewer than `least` rows.

A site counts the rows that hold each value, blanks what is rare, and then learns as usual. The
schema comes from outside, so no rule here depends on its being a sensible one.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import compress
from typing import Any, TypeAlias

import msgspec
import numpy as np
import polars as pl

from nbcore.arrays import Array, Floats, Ints
from nbcore.columns import to_numbers
from nbcore.family import Stats
from nbcore.folds import FoldDealer
from nbcore.limits import within_cells
from nbcore.metrics import Tally, tally
from nbcore.model import Model, NaiveBayes
from nbcore.options import Options
from nbcore.reports import Label
from nbcore.schema import Column, Schema
from nbcore.streaming import learn_more
from nbcore.values import category_key, spelling

Rows: TypeAlias = Callable[[], Iterable[pl.DataFrame]]  # each call starts another pass

KNOT_SHIFTS = 4  # sparse rows of a kernel column gather from up to 2**4 neighbouring knots


class Withheld(msgspec.Struct, frozen=True, omit_defaults=True):
    """How much was kept back. It never says what."""

    classes: int = 0
    rows: int = 0  # of those classes
    categories: int = 0  # bins too
    words: int = 0
    means: int = 0
    cells: int = 0  # of those categories and means
    rounded: int = 0  # cells of kernel columns that were moved to a knot

    def merge(self, other: "Withheld") -> "Withheld":
        pairs = zip(msgspec.structs.astuple(self), msgspec.structs.astuple(other), strict=True)
        return Withheld(*map(sum, pairs))


def class_counts(rows: Rows, target: str) -> Counter[Label]:
    counts: Counter[Label] = Counter()
    for batch in rows():
        counts.update(_value_counts(batch[target]))
    return counts


def common_classes(rows: Rows, target: str, least: int) -> tuple[Rows, dict[Label, int], Withheld]:
    """The rows of the classes that are not rare, and the size of each such class."""
    counts = class_counts(rows, target)
    common = {label: count for label, count in sorted(counts.items()) if count >= least}

    def kept() -> Iterator[pl.DataFrame]:
        for batch in rows():
            yield batch.filter(batch[target].is_in(list(common))) if common else batch.clear()

    rare = Withheld(len(counts) - len(common), counts.total() - sum(common.values()))
    return kept if rare.rows else rows, common, rare


def release(rows: Rows, schema: Schema, least: int) -> tuple[Model, Withheld]:
    """A model of the rows in which whatever is rare is missing, and how much that was."""
    blank, target = NaiveBayes.from_schema(schema, Options()), schema.target or ""
    if least <= 1:
        return learn_more(blank, rows()), Withheld()
    rows, classes, rare = common_classes(rows, target, least)
    if not classes:
        return blank, rare
    screens = [
        _Categories(column) if column.kind == "categorical" else _Numbers(column, len(classes))
        for column in schema.columns
        if column.kind not in ("text", "ignore")
    ]
    places = {label: place for place, label in enumerate(classes)}

    def coded() -> Iterator[tuple[pl.DataFrame, Ints]]:
        for batch in rows():
            if batch.height:
                yield batch, batch[target].replace_strict(places, return_dtype=pl.Int64).to_numpy()

    for batch, labels in coded():
        for screen in screens:
            screen.count(batch[screen.column.name], labels)
    parts = [screen.settle(least) for screen in screens]
    screened = (
        batch.with_columns(screen.apply(batch[screen.column.name], labels) for screen in screens)
        for batch, labels in coded()
    )
    model, words = _without_rare_words(learn_more(blank, screened), rows, least)
    return model, reduce(Withheld.merge, [*parts, words], rare)


def held_out_tallies(
    others: Model, rows: Rows, folds: int, alphas: Sequence[float], least: int
) -> list[Tally]:
    """For each alpha, the totals of all rows, each scored by a model that has not learned it.

    That model is `others` and the other folds here. It never leaves: the difference between two
    folds' statistics would be those of a few rows.
    """
    target, seed = others.schema.target or "", others.options.seed

    def part(fold: int, inside: bool) -> Rows:
        def batches() -> Iterator[pl.DataFrame]:
            dealer = FoldDealer(folds, seed)
            for batch in rows():
                chosen = (dealer.deal(batch[target]) == fold) == inside
                if chosen.any():
                    yield batch.filter(chosen)

        return batches

    by_fold = []
    for fold in range(folds):
        model = others.merge(release(part(fold, False), others.schema, least)[0])
        by_fold.append(tallies(model, part(fold, True), alphas))
    return [reduce(Tally.merge, each) for each in zip(*by_fold, strict=True)]


def tallies(model: Model, rows: Rows, alphas: Sequence[float]) -> list[Tally]:
    return [tally(model.with_options(alpha=alpha), rows()) for alpha in alphas]


def totals_only(whole: Tally, least: int) -> Tally:
    """Without the scores, which are those of single rows, and without means over a few rows."""
    calibration = [line if line[0] >= least else (0, 0, 0.0) for line in whole.calibration]
    return msgspec.structs.replace(whole, calibration=calibration, scores=[])


def gather(codes: Ints, counts: Array, least: int, most: int) -> Ints:
    """For each code, the fewest low bits to drop for its bucket to hold `least` rows, or -1.

    Rows that make a bucket at one width are left out of the wider ones. Buckets lie on a grid that
    the rows have no say in, so their ends tell nothing about any one row.
    """
    shifts = np.full(len(codes), -1)
    for shift in range(most + 1):
        left = np.flatnonzero(shifts < 0)
        _, buckets = np.unique(codes[left] >> shift, return_inverse=True)
        shifts[left[np.bincount(buckets, counts[left])[buckets] >= least]] = shift
    return shifts


class _Categories:
    def __init__(self, column: Column) -> None:
        self.column = column
        self._counts: Counter[Any] = Counter()
        self._shown: dict[Any, str] = {}

    def count(self, cells: pl.Series, _: Ints) -> None:
        self._counts.update(_value_counts(cells))

    def settle(self, least: int) -> Withheld:
        keys = {value: category_key(value, self.column.fold) for value in self._counts}
        by_key: Counter[str | None] = Counter()
        by_spelling: Counter[str | None] = Counter()
        for value, count in self._counts.items():
            by_key[keys[value]] += count
            by_spelling[spelling(value)] += count
        # A model shows one of a category's spellings, and a rare one would be somebody's own.
        usual = {
            category_key(text, self.column.fold): text
            for text, count in by_spelling.items()
            if count >= least
        }
        for value, key in keys.items():
            if key is not None and by_key[key] >= least:
                text = spelling(value)
                self._shown[value] = (text if by_spelling[text] >= least else usual.get(key)) or key
        rare = [count for key, count in by_key.items() if key is not None and count < least]
        return Withheld(categories=len(rare), cells=sum(rare))

    def apply(self, cells: pl.Series, _: Ints) -> pl.Series:
        old = pl.Series(list(self._shown), dtype=cells.dtype)
        new = pl.Series(list(self._shown.values()), dtype=pl.String)
        return cells.replace_strict(old, new, default=None, return_dtype=pl.String)


class _Numbers:
    """Rows are counted by class and slot. A slot is a bin, a knot, zero or not, or any number."""

    def __init__(self, column: Column, classes: int) -> None:
        self.column, self._edges = column, np.array(column.edges)
        slots = {"binned": len(column.edges) + 1, "kernel": len(column.edges)}.get(column.kind, 2)
        within_cells(classes, slots)
        self._counts = np.zeros((classes, slots), np.int64)
        self._allowed = np.ones((classes, slots), bool)
        self._moves = np.arange(slots)
        self._on_knot = np.zeros((classes, slots), np.int64)

    def _read(self, cells: pl.Series) -> tuple[Floats, Ints]:
        kind, edges = self.column.kind, self._edges
        numbers = to_numbers(cells, cells.name, kind == "bernoulli").astype(np.float64)
        if kind == "kernel":
            edges = edges[:-1] / 2 + edges[1:] / 2
        if kind in ("binned", "kernel"):
            return numbers, np.searchsorted(edges, numbers, side="right")
        return numbers, ((numbers > 0) & (kind != "gaussian")).astype(np.intp)

    def count(self, cells: pl.Series, labels: Ints) -> None:
        numbers, slots = self._read(cells)
        np.add.at(self._counts, (labels, slots), ~np.isnan(numbers))
        if self.column.kind == "kernel":
            np.add.at(self._on_knot, (labels, slots), numbers == self._edges[slots])

    def settle(self, least: int) -> Withheld:
        kind, counts, slots = self.column.kind, self._counts, np.arange(self._counts.shape[1])
        kept, means = counts, 0
        while True:  # what one rule blanks may leave too few rows for the other
            shifts = gather(slots, kept.sum(axis=0), least, KNOT_SHIFTS if kind == "kernel" else 0)
            if kind not in ("binned", "kernel", "bernoulli"):
                shifts[0] = 0  # of a count, as of a word, only what is there can be rare
            before, kept = kept, kept * (shifts >= 0)
            if kind != "binned":
                few = kept.sum(axis=1) < least
                means += int(np.count_nonzero(kept[few].any(axis=1)))
                kept[few] = 0
            if (kept == before).all():
                break
        self._allowed, shifts = kept > 0, np.maximum(shifts, 0)
        self._moves = np.minimum((slots >> shifts << shifts) + (1 << shifts) // 2, slots[-1])
        unmoved = self._on_knot * self._allowed * (self._moves == slots)
        lost = np.count_nonzero(counts.any(axis=0) & ~kept.any(axis=0))
        return Withheld(
            categories=int(lost) if kind in ("binned", "bernoulli") else 0,
            means=means,
            cells=int((counts - kept).sum()),
            rounded=int((kept - unmoved).sum()) if kind == "kernel" else 0,
        )

    def apply(self, cells: pl.Series, labels: Ints) -> pl.Series:
        numbers, slots = self._read(cells)
        shown = self._allowed[labels, slots] & ~np.isnan(numbers)
        if self.column.kind == "kernel":
            # Between two knots, the shares of a row's weight would give its exact value.
            numbers = self._edges[self._moves[slots]]
        return pl.Series(cells.name, np.where(shown, numbers, np.nan))


def _without_rare_words(model: Model, rows: Rows, least: int) -> tuple[Model, Withheld]:
    """A word is judged by the rows that hold it, however often one of them repeats it."""
    texts = [column for column in model.schema.columns if column.kind == "text"]
    if not texts:
        return model, Withheld()
    once = tuple(msgspec.structs.replace(column, presence=True) for column in texts)
    blank = NaiveBayes.from_schema(Schema(once, model.schema.target), Options())
    holders = iter(learn_more(blank, rows())._summary.stats)
    summary, stats, dropped = model._summary, [], 0
    for family, own in zip(summary.families, summary.stats, strict=True):
        if family.kind == "text":
            common = next(holders).values[0].sum(axis=0) >= least
            dropped += int(np.count_nonzero(~common))
            own = Stats(own.values[:, :, common], [list(compress(own.levels[0], common))])
        stats.append(own)
    return model._with(replace(summary, stats=stats)), Withheld(words=dropped)


def _value_counts(cells: pl.Series) -> dict[Any, int]:
    return dict(cells.drop_nulls().alias("value").value_counts().iter_rows())
