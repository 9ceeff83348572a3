"""Text columns: a multinomial over the words that training has seen."""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from nbcore.arrays import Array, Floats, Ints, log, ratio, spans
from nbcore.columns import Cells, to_list, to_strings
from nbcore.family import Likelihood, Smoothing, Stats, describe_outcomes, draw, without_dead_ends
from nbcore.labels import Labels
from nbcore.levels import LevelFamily, count_levels
from nbcore.limits import MAX_VOCABULARY
from nbcore.parallel import over_rows
from nbcore.reports import ColumnDescription, Term
from nbcore.table import Table
from nbcore.tokens import text_tokens, tokens
from nbcore.values import spelling

if TYPE_CHECKING:
    import polars as pl

FEW_TEXTS = 128  # up to here, Python splits texts sooner than polars
FEW_WORDS = 20_000  # more are sorted by polars, which also lets other threads run meanwhile
WORK_PER_BYTE = 4  # in cells of a numeric matrix
BATCH_WORK = 2**25  # tokens take many times the room of their text, so it is split in batches


class Text(LevelFamily):
    """One column, since each has a vocabulary of its own."""

    kind = "text"
    limit = MAX_VOCABULARY
    noun = "different words"

    def unite(self, column: int, levels: list[Any]) -> tuple[list[Any], Ints]:
        if len(levels) <= FEW_WORDS:
            return super().unite(column, levels)
        words = to_strings(levels)
        places = words.rank("dense").to_numpy().astype(np.intp) - 1
        examples = np.empty(places.max() + 1, np.intp)
        examples[places] = np.arange(len(places))
        return list(map(levels.__getitem__, examples.tolist())), places

    def words(self, cells: Cells) -> tuple[Ints, list[str], Ints]:
        """The row of each word that counts, the different words, and which of them each is."""
        column = self.columns[0]
        if len(cells) <= FEW_TEXTS:
            texts = [t if type(t) is str else spelling(t) or "" for t in to_list(cells)]
            found: list[Any] = [text_tokens(text, column.ngrams) for text in texts]
            if column.presence:
                found = [dict.fromkeys(words) for words in found]
            every = [word for words in found for word in words]
            rows = np.array([row for row, words in enumerate(found) for _ in words], np.intp)
            return rows, every, np.arange(len(every))
        rows, vocabulary, codes = self._many_words(to_strings(cells))
        return rows, vocabulary.to_list(), codes

    def _many_words(self, texts: "pl.Series") -> tuple[Ints, "pl.Series", Ints]:
        rows, vocabulary, codes = tokens(texts, self.columns[0].ngrams)
        self.check_size(0, len(vocabulary))
        if self.columns[0].presence and len(rows):
            pairs = np.sort(rows * len(vocabulary) + codes)
            rows, codes = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], len(vocabulary))
        return rows, vocabulary, codes

    def count(self, rows: Ints, codes: Ints, words: int, labels: Labels) -> Floats:
        """Layers x classes x words, from the row and the code of each word that occurs."""
        return count_levels(codes, words, labels[rows])[None]

    def summarise(self, table: Table, labels: Labels) -> Stats:
        texts = to_strings(table.column(self.places[0]))

        work = WORK_PER_BYTE * int(texts.str.len_bytes().cast(int).sum())
        step = max(1, table.rows * BATCH_WORK // max(work, 1))

        def count(span: slice) -> Stats:
            rows, vocabulary, codes = self._many_words(texts[span])
            counts = self.count(rows, codes, len(vocabulary), labels[span])
            order = vocabulary.arg_sort()
            return Stats(counts[:, :, order.to_numpy()], [vocabulary.gather(order).to_list()])

        def count_run(run: slice) -> Stats:
            return functools.reduce(self.merge, map(count, spans(run.start, run.stop, step)))

        return functools.reduce(self.merge, over_rows(count_run, table.rows, work))

    def likelihood(self, stats: Stats, totals: Floats, smoothing: Smoothing) -> Likelihood:
        return TextLikelihood(self, stats, totals, smoothing)


class TextLikelihood(Likelihood):
    family: Text

    def __init__(self, family: Text, stats: Stats, totals: Floats, smoothing: Smoothing) -> None:
        self.family, self.counts, self.vocabulary = family, stats.values[0], stats.levels[0]
        words = self.counts.sum(axis=1)
        self.lengths = ratio(words, totals)
        self.shares = smoothing.shares(self.counts, words[:, None], len(self.vocabulary))
        self.places = {word: place for place, word in enumerate(self.vocabulary)}
        # The last column is for unknown words, which say nothing.
        self.logs = np.pad(without_dead_ends(log(self.shares)), ((0, 0), (0, 1)))

    def score(self, table: Table) -> Floats:
        rows, words, codes = self.family.words(table.column(self.family.places[0]))
        place, unknown = self.places.get, len(self.places)
        found = np.array([place(word, unknown) for word in words], np.intp)[codes]
        scores = np.empty((len(self.logs), table.rows))
        for line, logs in zip(scores, self.logs, strict=True):
            line[:] = np.bincount(rows, logs[found], table.rows)
        return scores

    def terms(self, table: Table) -> Iterator[tuple[int, int, Term]]:
        place = self.family.places[0]
        name, nothing = table.name(place), self.logs[:, -1]
        rows, words, codes = self.family.words(table.column(place))
        times = Counter(zip(rows.tolist(), (words[code] for code in codes), strict=True))
        for (row, word), count in times.items():
            if word in self.places:
                logs = count * self.logs[:, self.places[word]]
                yield row, place, Term(name, word, logs.tolist(), count=count)
            else:
                yield row, place, Term(name, word, nothing.tolist(), "unseen in training", count)
        for row in set(range(table.rows)).difference(rows.tolist()):
            yield row, place, Term(name, "", nothing.tolist(), "missing")

    def describe(self, names: Sequence[str], prior: Floats, top: int) -> list[ColumnDescription]:
        tables = self.vocabulary, self.counts, self.shares
        return [
            describe_outcomes(names[0], "text", *tables, prior, top, float(prior @ self.lengths))
        ]

    def sample(self, classes: Ints, rng: np.random.Generator) -> Sequence[Array]:
        lengths = rng.poisson(self.lengths[classes])
        words = iter(draw(self.shares, np.repeat(classes, lengths), rng).tolist())
        texts = [" ".join(self.vocabulary[next(words)] for _ in range(n)) for n in lengths]
        return [np.array(texts, dtype=object)]
