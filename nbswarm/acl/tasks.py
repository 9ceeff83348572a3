"""What the swarm's agents ask of each other to get a job done."""

from typing import Literal

from msgspec import Struct

from nbcore import Evaluation, Explanation, Label, Options, Profile, Schema
from nbswarm.acl.actions import PREDICTORS
from nbswarm.acl.content import Request, Stream
from nbswarm.acl.signals import COORDINATOR, Award
from nbswarm.tables.options import Expect, ReadOptions, TableInfo


class Opened(Struct):
    info: TableInfo
    profile: Profile | None  # only where no model is expected, since that fixes the schema
    rows: Stream


class Open(Request[Opened], tag="open"):
    """Miner to data server: read a data set, and offer its rows."""

    roles = frozenset({"miner"})
    dataset: str
    target: str | None = None
    kinds: dict[str, str] = {}
    read: ReadOptions = ReadOptions()
    expect: Expect | None = None


class Locate(Request[list[str]], tag="locate"):
    """Coordinator to data server: a data set's files for a Dask cluster, if it has several."""

    roles, repeatable = COORDINATOR, True
    dataset: str


class Feed(Struct):
    rows: Stream
    count: int


class Mined(Struct):
    feed: Feed
    schema: Schema | None
    options: Options  # with columns under their real names
    notes: list[str]


class Mine(Award[Mined], tag="mine"):
    """Coordinator to miner: fetch a data set, type it, deal its folds, and offer its rows."""

    open: Open
    options: Options = Options()
    folds: int = 0


class Learned(Struct):
    file: bytes
    notes: list[str] = []


class Learn(Award[Learned], tag="learn"):
    feed: Feed
    schema: Schema
    options: Options


class LearnMore(Award[Learned], tag="learn-more"):
    feed: Feed
    blank: bytes


class CrossValidate(Award[list[Evaluation]], tag="cross-validate"):
    feed: Feed
    schema: Schema
    options: Options
    folds: int
    alphas: list[float]


class Examine(Award[list[Evaluation]], tag="examine"):
    feed: Feed
    file: bytes
    alphas: list[float]


class Packed(Struct, array_like=True):
    """Rows in binary: msgpack records, a NumPy array, or an Arrow table."""

    form: Literal["records", "array", "arrow"]
    data: bytes
    dtype: str = ""
    width: int = 0
    keys: list[str] = []  # if given, the names of the columns, and the records are lists


class Scores(Struct, omit_defaults=True):
    version: int
    born: int
    revision: int
    classes: list[Label]
    probabilities: bytes  # little-endian float64, a row per input
    notes: list[str] = []
    explanations: list[Explanation] | None = None


class Score(Request[Scores], tag="score", omit_defaults=True):
    """To a classifier: predict, from a catalogue that is at least as new as revision `after`."""

    roles, repeatable, traced, protocol = PREDICTORS | COORDINATOR, True, "sampled", ""
    model: str
    rows: Packed
    after: int = 0
    explain: bool = False


class Route(Request[list[str]], tag="route"):
    """To the coordinator: the classifiers' addresses."""

    roles, repeatable, traced = PREDICTORS, True, "never"
