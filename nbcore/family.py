"""What every distribution provides: a Family counts rows, and its Likelihood scores them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nbcore.arrays import Array, Floats, Ints, log, log_sum_exp, ratio
from nbcore.labels import Labels
from nbcore.reports import ColumnDescription, Term, Value
from nbcore.schema import Column
from nbcore.table import Places, Table
from nbcore.values import spelling


@dataclass(frozen=True, eq=False)
class Stats:
    """A family's statistics, which are never changed once made."""

    values: Floats  # layers x classes x cells
    levels: Sequence[list[Any]] = ()  # each column's categories or words, where cells are those


@dataclass(frozen=True, eq=False)
class Smoothing:
    """The options that turn statistics into probabilities. They can change without counting."""

    alpha: Floats | float = 1.0
    zero_floor: float | None = None
    ddof: int = 0
    min_categories: Mapping[int, int] = field(default_factory=dict)  # by the column's place
    var_smoothing: float | None = None
    norm: bool = False

    def shares(self, counts: Floats, totals: Array, outcomes: Array | int) -> Floats:
        """Smoothed probabilities. With nothing counted and no alpha, outcomes are equal."""
        alpha = self.alpha
        added = alpha.sum() if isinstance(alpha, np.ndarray) else alpha * outcomes
        shares = counts + alpha
        whole = totals + added
        if whole.all():
            shares /= whole
        else:
            shares = ratio(shares, whole, 1 / np.maximum(outcomes, 1))
        return self.floored(shares)

    def floored(self, shares: Floats) -> Floats:
        return shares if self.zero_floor is None else np.where(shares > 0, shares, self.zero_floor)


class Family(ABC):
    """The columns of one kind, which are counted and scored as one block."""

    kind: str
    layers = 1
    signed_layers: tuple[int, ...] = ()  # those that may hold negative numbers

    def __init__(self, places: Places, columns: Sequence[Column] = ()) -> None:
        self.places, self.columns = places, columns

    @abstractmethod
    def summarise(self, table: Table, labels: Labels) -> Stats:
        """The statistics of some rows."""

    @abstractmethod
    def likelihood(self, stats: Stats, totals: Floats, smoothing: Smoothing) -> "Likelihood":
        """The distributions that follow from statistics; `totals` is each class's weight."""

    def blank(self) -> Stats:
        return Stats(np.zeros((self.layers, 0, self.width(()))))

    def width(self, levels: Sequence[list[Any]]) -> int:
        """The number of cells that each class has."""
        return len(self.places)

    def merge(self, first: Stats, second: Stats) -> Stats:
        """The statistics of both sets of rows, given that they list the same classes."""
        return Stats(first.values + second.values)

    def holds(self, stats: Stats, classes: int) -> bool:
        """Whether statistics from outside are ones that this family could have made."""
        values = stats.values
        unsigned = [layer for layer in range(self.layers) if layer not in self.signed_layers]
        return bool(
            len(stats.levels) == len(self.blank().levels)
            and values.dtype == np.float64
            and values.shape == (self.layers, classes, self.width(stats.levels))
            and np.isfinite(values).all()
            and (values[unsigned] >= 0).all()
        )


class Likelihood(ABC):
    """The distributions of a family's columns in each class. Safe to share between threads."""

    family: Family

    @abstractmethod
    def score(self, table: Table) -> Floats:
        """Classes x rows: the log likelihood of all these columns, in a new array."""

    @abstractmethod
    def terms(self, table: Table) -> Iterator[tuple[int, int, Term]]:
        """The parts that `score` adds up, each after its row and its column's place."""

    @abstractmethod
    def describe(self, names: Sequence[str], prior: Floats, top: int) -> list[ColumnDescription]:
        """The tables of each column, with at most `top` lines each."""

    @abstractmethod
    def sample(self, classes: Ints, rng: np.random.Generator) -> Sequence[Array]:
        """Each column's cells, drawn for rows of the given classes."""


class CellLikelihood(Likelihood):
    """A likelihood with one term for each cell."""

    silence: str = "unseen in training"  # why a cell that isn't missing may be skipped

    @abstractmethod
    def cell_scores(self, table: Table) -> Floats:
        """Rows x columns x classes: each cell's log likelihood, or NaN where it is skipped."""

    def terms(self, table: Table) -> Iterator[tuple[int, int, Term]]:
        places = self.family.places
        scores = self.cell_scores(table)
        skipped = np.isnan(scores[:, :, 0]).tolist()
        logs = np.where(np.isnan(scores), 0.0, scores).tolist()
        for at, cell in enumerate(table.flat(places)):
            row, column = divmod(at, len(places))
            shown = self.shown(column, cell)
            reason = (self.silence if shown else "missing") if skipped[row][column] else None
            yield (
                row,
                places[column],
                Term(table.name(places[column]), shown, logs[row][column], reason),
            )

    def shown(self, column: int, cell: Any) -> str:
        """A cell as an explanation shows it; empty when it is missing."""
        return spelling(cell) or ""


def without_dead_ends(logs: Floats) -> Floats:
    """Classes x outcomes, where an outcome that is impossible in every class says nothing."""
    if logs[:1].min(initial=0.0) > -np.inf:
        return logs
    dead = logs.max(axis=0) == -np.inf
    return np.where(dead, 0.0, logs) if dead.any() else logs


def information(logs: Floats, prior: Floats) -> Floats:
    """For each outcome of classes x outcomes, the bits by which it moves the prior."""
    logs, prior = without_dead_ends(logs[prior > 0]), prior[prior > 0, None]
    lift = logs - log_sum_exp(logs + log(prior))
    bits = (prior * np.exp(lift) * np.where(np.isfinite(lift), lift, 0.0)).sum(axis=0) / np.log(2)
    return np.asarray(np.maximum(bits, 0.0))


def describe_outcomes(
    name: str,
    kind: str,
    outcomes: Sequence[Any],
    counts: Floats,
    shares: Floats,
    prior: Floats,
    top: int,
    draws: float = 1.0,
) -> ColumnDescription:
    """A frequency and likelihood table, for a row that draws from it `draws` times.

    A table that fits keeps its own order. A longer one, and any of words, shows the strongest.
    """
    effects = draws * (prior @ shares) * information(log(shares), prior)
    ranked = len(outcomes) > top or kind == "text"
    lines = np.argsort(-effects, kind="stable")[:top] if ranked else range(len(outcomes))
    values = [
        Value(str(outcomes[at]), counts[:, at].tolist(), shares[:, at].tolist(), float(effects[at]))
        for at in lines
    ]
    # Draws repeat each other's news, and nothing tells more than the class itself.
    entropy = -float(prior[prior > 0] @ np.log2(prior[prior > 0]))
    effect = min(float(effects.sum()), abs(entropy))
    return ColumnDescription(name, kind, effect, counts.sum(axis=1).tolist(), values, len(outcomes))


def draw(shares: Floats, classes: Ints, rng: np.random.Generator) -> Ints:
    """For each row, an outcome drawn from its class's line of classes x outcomes."""
    drawn = np.zeros(len(classes), np.intp)
    for code in np.unique(classes):
        rows, line = classes == code, shares[code]
        drawn[rows] = rng.choice(len(line), rows.sum(), p=line / line.sum() if line.any() else None)
    return drawn
