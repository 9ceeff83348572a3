"""Categorical columns: any values, matched by their keys and shown as users spell them."""

from itertools import cycle
from operator import getitem
from typing import Any

import numpy as np

from nbcore.arrays import Floats, Ints
from nbcore.columns import distinct
from nbcore.family import Likelihood, Smoothing, Stats
from nbcore.labels import Labels
from nbcore.levels import LevelFamily, LevelLikelihood, count_levels
from nbcore.table import Table
from nbcore.values import category_key, spelling

FEW_ROWS = 512  # up to here, a dict lookup for each cell beats finding each column's values


class Categorical(LevelFamily):
    kind = "categorical"

    def unite(self, column: int, levels: list[Any]) -> tuple[list[Any], Ints]:
        """Missing values get the place after the last."""
        fold = self.columns[column].fold
        spelt = [spelling(level) for level in levels]
        keys = [category_key(text, fold) for text in spelt]
        shown: dict[str, str] = {}
        for key, text in zip(keys, spelt, strict=True):
            if key is not None and text is not None:
                # A choice that no order of rows can change: Yes, or else yes, or else YES.
                other = shown.setdefault(key, text)
                if (text.isupper(), text) < (other.isupper(), other):
                    shown[key] = text
        order = sorted(shown)
        places: dict[str | None, int] = {key: place for place, key in enumerate(order)}
        found = np.array([places.get(key, len(order)) for key in keys], np.intp)
        return [shown[key] for key in order], found

    def coded(self, table: Table, column: int) -> tuple[list[Any], Ints]:
        """A column's categories, and each row's place among them."""
        place = self.places[column]
        values, codes = distinct(table.column(place), table.name(place))
        levels, found = self.unite(column, values)
        return levels, found[codes]

    def summarise(self, table: Table, labels: Labels) -> Stats:
        levels, counts = [], []
        for column in range(len(self.places)):
            own, codes = self.coded(table, column)
            self.check_size(column, len(own))
            levels.append(own)
            counts.append(count_levels(codes, len(own), labels))
        return Stats(np.hstack(counts)[None], levels)

    def likelihood(self, stats: Stats, totals: Floats, smoothing: Smoothing) -> Likelihood:
        return CategoricalLikelihood(self, stats, smoothing)


class CategoricalLikelihood(LevelLikelihood):
    def __init__(self, family: Categorical, stats: Stats, smoothing: Smoothing) -> None:
        super().__init__(family, stats.values[0], stats.levels, smoothing)
        self.lookups = [
            _Lookup(own, start, column.fold, self.nothing)
            for own, start, column in zip(stats.levels, self.starts, family.columns, strict=False)
        ]

    def locate(self, table: Table) -> Ints:
        places = self.family.places
        if table.rows <= FEW_ROWS:
            found = map(getitem, cycle(self.lookups), table.flat(places))
            try:
                return (
                    np.fromiter(found, np.intp, table.rows * len(places)).reshape(-1, len(places)).T
                )
            except TypeError:
                pass  # a cell that can't be hashed, which `distinct` will name
        lines = np.empty((len(places), table.rows), np.intp)
        for line, place, lookup in zip(lines, places, self.lookups, strict=True):
            values, codes = distinct(table.column(place), table.name(place))
            line[:] = np.array([lookup[value] for value in values])[codes]
        return lines


class _Lookup(dict[Any, int]):
    """A column's lines by cell. It holds the usual spellings, and works out any other."""

    def __init__(self, levels: list[str], start: int, fold: bool, nothing: int) -> None:
        self.fold, self.nothing = fold, nothing
        self.by_key = {category_key(level, fold): start + at for at, level in enumerate(levels)}
        self.update(self.by_key)
        self.update((level, start + at) for at, level in enumerate(levels))
        self[None] = nothing
        for key, line in self.by_key.items():
            if key and len(key) < 16 and key.isascii() and key.isdigit() and key == str(int(key)):
                self[int(key)] = line
        # True and 1 are one key to a dict. Either may stand for the other, unless both are levels.
        for truth, word in enumerate(("false", "true")):
            if word in self.by_key and self.pop(truth, None) is None:
                self[truth] = self.by_key[word]

    def __missing__(self, cell: Any) -> int:
        return self.by_key.get(category_key(cell, self.fold), self.nothing)
