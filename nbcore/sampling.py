"""A seeded sample of bounded size, which is the same however the rows are split into batches."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from nbcore.arrays import Floats, Ints
from nbcore.columns import to_strings
from nbcore.labels import Labels
from nbcore.schema import Schema
from nbcore.table import Table

if TYPE_CHECKING:
    import polars as pl

ROWS = 40_000
CELLS = 2_000_000
FEWEST = 200  # rows that are kept however wide they are
BYTES_PER_CELL = 4  # of text


class Sampler:
    """Every row draws a key, and those with the lowest keys that fit are kept, in their order."""

    def __init__(self, schema: Schema, seed: int, rows: int = ROWS, cells: int = CELLS) -> None:
        self.frame: pl.DataFrame | None = None
        self._schema, self._rows, self._cells = schema, rows, cells
        self._used = {name: kind for name, kind in schema.kinds.items() if kind != "ignore"}
        self._rng = np.random.default_rng(seed)
        self._keys, self._costs, self._bar = np.zeros(0), np.zeros(0), 1.0

    def watch(self, batches: Iterable["pl.DataFrame"]) -> Iterator["pl.DataFrame"]:
        """The same batches, of which `frame` holds the sample once they have passed."""
        for batch in batches:
            self.add(batch)
            yield batch

    def add(self, batch: "pl.DataFrame") -> None:
        import polars as pl

        rows, keys = self._draw(batch.height)
        if len(rows):
            names = [n for n in batch.columns if n in self._used or n == self._schema.target]
            part = batch[names][rows]
            texts = [part[name] for name in names if self._used.get(name) == "text"]
            if self.frame is not None:
                part = pl.concat([self.frame, part], how="diagonal_relaxed")
            self.frame = part[self._keep(keys, len(self._used), texts)]
            # A gathered string still holds on to the buffers of its whole batch.
            self.frame = pl.DataFrame.deserialize(self.frame.serialize())

    def of(self, table: Table, labels: Labels) -> tuple[Table, Labels]:
        """The sample of a table in memory."""
        rows, keys = self._draw(table.rows)
        part = table.take(rows)
        places = [at for at, column in enumerate(self._schema.columns) if column.kind == "text"]
        width = min(len(self._used), table.cells() // table.rows)  # a sparse row is cheaper
        rows = rows[self._keep(keys, width, [to_strings(part.column(at)) for at in places])]
        return table.take(rows).span(slice(0, len(rows))), labels[rows]

    def _draw(self, count: int) -> tuple[Ints, Floats]:
        keys = self._rng.random(count)
        if count > self._rows:
            self._bar = min(self._bar, float(np.partition(keys, self._rows)[self._rows]))
        rows = np.flatnonzero(keys < self._bar)
        return rows, keys[rows]

    def _keep(self, keys: Floats, width: int, texts: list["pl.Series"]) -> Ints:
        """The places, among the kept rows and then these new ones, of those that stay."""
        costs = np.full(len(keys), float(width))
        for text in texts:
            costs += text.cast(str).str.len_bytes().fill_null(0).to_numpy() / BYTES_PER_CELL
        keys, costs = np.append(self._keys, keys), np.append(self._costs, costs)
        order = keys.argsort()
        fit = min(self._rows, max(FEWEST, int(costs[order].cumsum().searchsorted(self._cells))))
        if fit < len(keys):
            self._bar = min(self._bar, keys[order[fit]])
        kept = np.flatnonzero(keys < self._bar)
        self._keys, self._costs = keys[kept], costs[kept]
        return kept
