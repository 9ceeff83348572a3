"""What private sites and the coordinator say to each other. No message sets a site's threshold."""

from typing import Annotated, TypeVar

from msgspec import Meta, Struct

from nbcore import Tally
from nbcore.privacy import Withheld
from nbswarm.acl.content import Done, Request
from nbswarm.acl.signals import COORDINATOR
from nbswarm.tables.agreement import Agreement, Part
from nbswarm.tables.options import Label, ReadOptions

R = TypeVar("R")


class Enrol(Request[Done], tag="enrol"):
    """Site to coordinator: the data sets for which it is to be expected."""

    roles, repeatable, traced = frozenset({"site"}), True, "never"
    site: str
    datasets: Annotated[list[str], Meta(max_length=10_000)]


class Reading(Struct, frozen=True):
    """How every step of a job reads the data set."""

    dataset: str
    target: str | None = None
    kinds: dict[str, str] = {}
    read: ReadOptions = ReadOptions()
    seals: dict[str, str] = {}  # of each site's column names


class Step(Request[R]):
    roles = COORDINATOR
    reading: Reading


class Held(Struct):
    seal: str | None  # None if the site has no such data set


class Holds(Step[Held], tag="holds"):
    pass


class Surveyed(Struct):
    part: Part
    remarks: int  # how many notes the reader showed to the operator


class Survey(Step[Surveyed], tag="survey"):
    pass


class Released(Struct):
    file: bytes
    withheld: Withheld
    min_count: int


class Summarise(Step[Released], tag="summarise"):
    agreement: Agreement


class Assessed(Struct):
    tallies: list[Tally]  # one for each alpha
    withheld: Withheld


class Assess(Step[Assessed], tag="assess"):
    """Score a model. With `folds`, it is the other sites', and the site adds its other folds."""

    file: bytes
    classes: list[Label]
    alphas: Annotated[list[float], Meta(min_length=1, max_length=32)]
    folds: Annotated[int, Meta(ge=2, le=100)] | None = None
