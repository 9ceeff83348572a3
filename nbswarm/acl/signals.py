"""The content of the general protocols: directory, subscription, contract net and transfer."""

from typing import Annotated, TypeVar

from msgspec import Meta, Struct

from nbswarm.acl.content import Done, Request
from nbswarm.acl.records import Card, Event
from nbswarm.roles import Service

R = TypeVar("R")

COORDINATOR = frozenset({"coordinator"})
MEMBERS = frozenset({"data-server", "miner", "classifier", "gateway", "site"})


class Register(Request[Done], tag="register"):
    """Take or renew a lease in the directory, and hand over what the agent's sniffer saw."""

    roles, repeatable, traced = MEMBERS, True, "never"
    card: Card
    events: list[Event] = []
    leaving: bool = False


class Search(Request[list[Card]], tag="search"):
    roles, repeatable = frozenset({"data-server", "miner"}), True
    role: Service


class Flush(Request[list[Event]], tag="flush"):
    roles, traced = COORDINATOR, "never"


class Snapshot(Struct):
    revision: int
    state: bytes | None  # msgpack; None if the subscriber has this revision


class Subscribe(Request[Snapshot], tag="subscribe"):
    """Take or renew a subscription. It acknowledges the revision `seen`."""

    roles, repeatable, traced = frozenset({"classifier", "gateway"}), True, "never"
    performative, protocol = "subscribe", "fipa-subscribe"
    seen: int
    leaving: bool = False


class Changed(Request[Done], tag="changed"):
    roles, repeatable = COORDINATOR, True
    performative, protocol, answer = "inform", "fipa-subscribe", "confirm"
    snapshot: Snapshot


class Bid(Struct):
    load: int


class CallForBids(Request[Bid], tag="bid"):
    roles, repeatable = COORDINATOR, True
    performative, protocol, answer = "cfp", "fipa-contract-net", "propose"


class Award(Request[R]):
    """A task that is sent to the winner of a call for bids."""

    roles, performative, protocol = COORDINATOR, "accept-proposal", "fipa-contract-net"


class Chunk(Struct):
    number: int
    data: bytes
    crc: int
    last: bool  # of its blob
    known: int  # how many chunks the stream has so far
    finished: bool  # whether that is all


class Pull(Request[Chunk], tag="pull"):
    """Ask for one chunk, and acknowledge all those below `have`."""

    roles, repeatable, protocol = None, True, ""
    stream: str
    number: Annotated[int, Meta(ge=0)]
    have: Annotated[int, Meta(ge=0)]


class Close(Request[Done], tag="close"):
    roles, repeatable, traced, protocol = None, True, "never", ""
    stream: str
