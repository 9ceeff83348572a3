"""The things that agents tell each other about: models, data sets, agents and traffic."""

from msgspec import Struct

from nbcore.reports import Label
from nbswarm.roles import Role, Service


class Version(Struct, kw_only=True):
    """One version of a model."""

    model: str
    version: int
    rows: int
    classes: list[Label]
    columns: dict[str, str]
    target: str | None
    created: float
    origin: str
    parent: int | None = None  # the version that was current when this one was made
    sites: dict[str, int] = {}  # rows by site, for a federated model
    revision: int = 0  # of the change that this is the answer to
    notes: list[str] = []


class Head(Struct, frozen=True, array_like=True):
    """A model's current version. `born` tells it from a deleted model of the same name."""

    version: int
    born: int
    revision: int


class Catalogue(Struct):
    """What those who serve predictions subscribe to."""

    models: dict[str, Head] = {}
    accounts: dict[str, Role] = {}


class Dataset(Struct, kw_only=True):
    name: str
    origin: str
    file: str
    bytes: int | None


class Card(Struct, kw_only=True):
    """An agent's entry in the directory."""

    role: Service
    jid: str = ""  # the directory fills in the sender
    name: str = ""
    private: bool = False  # a site: a miner whose rows stay with it
    load: int = 0
    served: int = 0
    pid: int = 0
    url: str | None = None
    token: str | None = None


class Event(Struct):
    """One message as the sniffer saw it: never its content."""

    time: float
    conversation: str
    thread: str
    sender: str
    receiver: str
    performative: str
    action: str
    size: int


class Conversation(Struct):
    id: str
    events: list[Event]
