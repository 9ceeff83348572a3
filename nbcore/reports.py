"""What a model says about itself and its answers, as plain structs that travel as JSON."""

import math
from typing import TYPE_CHECKING, TypeAlias

import msgspec

Label: TypeAlias = bool | int | float | str

# JSON has no infinity, so msgspec writes -inf as null; decoding turns it back.
if TYPE_CHECKING:
    Logs: TypeAlias = list[float]
else:
    Logs = list[float | None]


def _restored(logs: Logs) -> Logs:
    return [-math.inf if value is None else value for value in logs] if None in logs else logs


class Term(msgspec.Struct):
    """What one cell, or one word of a text, adds to each class's log joint."""

    column: str
    value: str
    log_likelihood: Logs
    skipped: str | None = None  # why it adds nothing
    count: int = 1  # how often a word occurs; `log_likelihood` covers them all
    weight: float = 1.0  # of a tuned column; `log_likelihood` includes it
    branch: bool = False  # whether it is a step down a tree, and `value` the branch

    def __post_init__(self) -> None:
        self.log_likelihood = _restored(self.log_likelihood)


class Explanation(msgspec.Struct):
    """Bayes' rule for one row: `log_joint` is `log_prior` plus every term."""

    classes: list[Label]
    log_prior: Logs
    terms: list[Term]
    log_joint: Logs
    probabilities: list[float]
    label: Label

    def __post_init__(self) -> None:
        self.log_prior, self.log_joint = _restored(self.log_prior), _restored(self.log_joint)


class Value(msgspec.Struct):
    """One line of a frequency and likelihood table; the lists go by class."""

    value: str
    counts: list[float]
    likelihoods: list[float]
    effect: float  # bits that it tells about the class, in an average row


class ColumnDescription(msgspec.Struct):
    """What was learned about one column; the lists go by class."""

    name: str
    kind: str
    effect: float  # bits that it tells about the class
    counts: list[float]  # cells that weren't missing; for text, words
    values: list[Value] = []  # categories, bins or words
    distinct: int = 0  # how many of those there are, shown or not
    means: list[float] | None = None
    variances: list[float] | None = None
    bandwidths: list[float] | None = None


class Choice(msgspec.Struct):
    """What tuning chose for one column."""

    column: str
    treatment: str
    alpha: float | None  # for treatments that count
    weight: float
    echoes: str | None  # if it was played down as redundant: the column that it most repeats


class Branch(msgspec.Struct):
    """A node of a tree, other than the root."""

    path: list[tuple[str, str]]  # each split's column, and the branch taken
    class_counts: list[float]
    leaf: bool


class Description(msgspec.Struct):
    """A model's tables. Columns are in training order, and `ranking` names them by effect."""

    rows: int
    classes: list[Label]
    class_counts: list[float]
    priors: list[float]
    columns: list[ColumnDescription]
    ranking: list[str]
    choices: list[Choice] = []  # of a tuned model
    branches: list[Branch] = []  # of a tree, parents first; `columns` are those of its root
    notes: list[str] = []


class CalibrationBin(msgspec.Struct):
    """The rows whose top probability was from `low` to `high`, and how often it was right."""

    low: float
    high: float
    confidence: float
    accuracy: float
    count: int


class Evaluation(msgspec.Struct):
    """A model's scores on labelled rows. Lists go by class; rows of `confusion` are true ones."""

    alpha: float
    rows: int
    classes: list[Label]
    accuracy: float
    baseline: float
    log_loss: float
    confusion: list[list[int]]
    precision: list[float]
    recall: list[float]
    f1: list[float]
    support: list[int]
    auc: float | None
    calibration: list[CalibrationBin]
