"""Categories given as codes 0, 1, 2 and so on. Only the codes that occur take memory."""

import warnings
from collections.abc import Iterator
from itertools import chain, pairwise

import numpy as np

from nbcore.arrays import CACHE_CELLS, Floats, Ints, Matrix, dense, row_span, spans, stored
from nbcore.binned import finite_column
from nbcore.columns import distinct_array
from nbcore.family import Likelihood, Smoothing, Stats
from nbcore.labels import Labels
from nbcore.levels import LevelFamily, LevelLikelihood, add_lines, count_levels
from nbcore.parallel import over_rows
from nbcore.sums import checked, refuse
from nbcore.table import Places, Table

DIRECT_CELLS = 2**21  # the largest table that may have a place for every code, used or not
LARGEST_CODE = 2**62


class Codes(LevelFamily):
    kind = "categorical"
    level_type = int

    def holds(self, stats: Stats, classes: int) -> bool:
        return super().holds(stats, classes) and all(
            0 <= own[0] <= own[-1] < LARGEST_CODE for own in stats.levels if own
        )

    def summarise(self, table: Table, labels: Labels) -> Stats:
        matrix = table.numbers(self.places)
        top = float(np.fmax.reduce(stored(matrix), None, initial=0))
        if labels.count * len(self.places) * (top + 2) > DIRECT_CELLS:
            return self._by_column(table, labels)
        shape = (labels.count, len(self.places), int(top) + 2)  # the first slot is for missing
        starts = np.arange(shape[1]) * shape[2] + 1

        def work(run: slice) -> Floats:
            counts = np.zeros(shape)
            for rows, block in _dense_blocks(matrix, run):
                part = labels[rows]
                cells = _codes(block, table, self.places) + starts
                cells += (part.codes * counts[0].size)[:, None]
                weights = 1.0 if part.weights is None else np.repeat(part.weights, shape[1])
                np.add.at(counts.reshape(-1), cells.ravel(), weights)
            return counts

        counts = np.sum(over_rows(work, table.rows, table.cells()), axis=0)[:, :, 1:]
        seen = counts.any(axis=0)
        codes, ends = np.nonzero(seen)[1].tolist(), [0, *seen.sum(axis=1).cumsum().tolist()]
        return Stats(counts[None, :, seen], [codes[start:stop] for start, stop in pairwise(ends)])

    def _by_column(self, table: Table, labels: Labels) -> Stats:
        levels, counts = [], []
        for column, place in enumerate(self.places):
            cells = table.column(place)
            if not isinstance(cells, np.ndarray) or cells.dtype.kind not in "iuf":
                cells = finite_column(table, place)
            codes = _codes(cells[:, None], table, [place])[:, 0]
            values, found = distinct_array(codes[codes >= 0])
            self.check_size(column, len(values))
            levels.append(values.tolist())
            counts.append(count_levels(found, len(values), labels[codes >= 0]))
        return Stats(np.hstack(counts)[None], levels)

    def likelihood(self, stats: Stats, totals: Floats, smoothing: Smoothing) -> Likelihood:
        return CodesLikelihood(self, stats, smoothing)


class CodesLikelihood(LevelLikelihood):
    """An unseen code below the column's number of categories gets its smoothed share."""

    def __init__(self, family: Codes, stats: Stats, smoothing: Smoothing) -> None:
        implied = [own[-1] + 1 if own else 0 for own in stats.levels]
        super().__init__(family, stats.values[0], stats.levels, smoothing, implied)
        self.codes = np.fromiter(chain.from_iterable(stats.levels), np.intp)
        self.top = int(self.outcomes.max())
        self.direct = None
        if len(implied) * (self.top + 2) <= DIRECT_CELLS:
            # For each column, the line of every code from -1, for missing, to one too large.
            every = np.arange(-1, self.top + 1)
            columns = np.arange(len(implied))[:, None]
            self.zeros = columns[:, 0] * len(every) + 1
            self.direct = self._unseen(columns, every).astype(np.int32).ravel()
            seen = np.repeat(self.zeros, np.diff(self.starts)) + self.codes
            self.direct[seen] = np.arange(len(seen))

    def _unseen(self, columns: Ints | int, codes: Ints) -> Ints:
        counts = (codes >= 0) & (codes < self.outcomes[columns])
        return np.where(counts, self.starts[-1] + columns, self.nothing)

    def _search(self, column: int, codes: Ints) -> Ints:
        known = np.append(self.codes[self.spans[column]], -2)
        found = known[:-1].searchsorted(codes)
        unseen = self._unseen(column, codes)
        return np.where(known[found] == codes, self.starts[column] + found, unseen)

    def _lines(self, block: Matrix, table: Table) -> Ints:
        """Rows x columns."""
        codes = _codes(block, table, self.family.places)
        if self.direct is None:
            return np.column_stack([self._search(at, own) for at, own in enumerate(codes.T)])
        if codes.size < 1000 or codes.max() > self.top:  # looking is quicker than clipping
            codes = np.minimum(codes, self.top)
        return np.asarray(self.direct.take(codes + self.zeros, mode="clip"))

    def locate(self, table: Table) -> Ints:
        return self._lines(dense(table.numbers(self.family.places)), table).T

    def score(self, table: Table) -> Floats:
        matrix = table.numbers(self.family.places)
        if isinstance(matrix, np.ndarray):
            return self._add(self._lines(matrix, table))
        blocks = _dense_blocks(matrix, slice(0, table.rows))
        return np.hstack([self._add(self._lines(block, table)) for _, block in blocks])

    def _add(self, chosen: Ints) -> Floats:
        if chosen.size * self.lines.shape[1] <= CACHE_CELLS // 2:
            return add_lines(self.lines, chosen.T)
        import scipy.sparse

        # A product with a one-hot matrix adds the lines up without copying them first.
        starts = np.arange(0, chosen.size + 1, chosen.shape[1], dtype=chosen.dtype)
        parts = np.ones(chosen.size), chosen.ravel(), starts
        one_hot = scipy.sparse.csr_array(parts, (len(chosen), len(self.lines)))
        return np.asarray(one_hot @ self.lines).T

    def spread(self, seen: Floats, unseen: Floats) -> list[Floats]:
        """For each column, classes x every code, from values for the seen codes and the rest."""
        tables = []
        for column, span in enumerate(self.spans):
            tables.append(np.repeat(unseen[:, [column]], self.outcomes[column], axis=1))
            tables[-1][:, self.codes[span]] = seen[:, span]
        return tables


def _dense_blocks(matrix: Matrix, run: slice) -> Iterator[tuple[slice, Matrix]]:
    for rows in spans(run.start, run.stop, max(1, CACHE_CELLS // matrix.shape[1])):
        yield rows, dense(row_span(matrix, rows))


def _codes(block: Matrix, table: Table, places: Places) -> Ints:
    """A dense block as integers, with -1 for missing."""
    block, missing = checked(block, table, places, signed=False)
    if block.dtype.kind == "f" or block.dtype == np.uint64:
        too_large = block >= np.float64(LARGEST_CODE)
        refuse(block, too_large, table, places, "category codes must be below 2**62")
    codes: Ints = block.astype(np.intp, copy=False)
    if block.dtype.kind == "f" and not np.array_equal(codes, block):
        message = "category codes should be whole numbers; their fractions are dropped"
        warnings.warn(message, stacklevel=2)
    return codes if missing is None else codes - missing
