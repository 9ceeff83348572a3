"""Typed content: what a request declares about itself, and how content becomes a body."""

from functools import cache
from typing import ClassVar, Generic, Literal, TypeVar, get_args

import msgspec
from msgspec import Struct

from nbswarm.acl.envelope import MAX_BODY
from nbswarm.errors import BadInput, NotUnderstood

R = TypeVar("R")
T = TypeVar("T")

MAX_CONTENT = 512 * 2**20  # between our own agents, which send large content as a stream


class Request(Struct, Generic[R], tag_field="action", kw_only=True, forbid_unknown_fields=True):
    """A message that is answered with an R. Subclasses give their action as `tag=`."""

    roles: ClassVar[frozenset[str] | None] = frozenset()  # who may ask; None is anyone
    performative: ClassVar[str] = "request"
    protocol: ClassVar[str] = "fipa-request"
    answer: ClassVar[str] = "inform"
    repeatable: ClassVar[bool] = False  # doing it twice is harmless, so no answer is kept
    traced: ClassVar[Literal["always", "sampled", "within", "never"]] = "within"

    @classmethod
    def action(cls) -> str:
        return str(cls.__struct_config__.tag)

    def smaller(self, share: float) -> str:
        """How to get an answer that is at most `share` of this one's size."""
        return "use the nbswarm client, which takes large answers in chunks"


class Done(Struct):
    """An answer with nothing to say."""


class Error(Struct):
    error: str
    message: str


class Progress(Struct):
    stage: str = ""
    done: int = 0
    total: int = 0  # 0 when it is not known


class Stream(Struct, frozen=True):
    """Where blobs can be pulled from. The id is secret: knowing it is the right to pull."""

    jid: str
    id: str
    chunks: int = 0  # all of them, if that is known beforehand


class Preamble(Struct):
    """What is read of a body first. With `large`, the content is a stream of one msgpack blob."""

    action: str = ""
    large: Stream | None = None


@cache
def answer_type(request: type[Request[R]]) -> type[R]:
    found: type[R] = next(
        get_args(base)[0] for base in getattr(request, "__orig_bases__", ()) if get_args(base)
    )
    return found


def encode(content: object) -> str | None:
    """Content as a JSON body, or None if that would not fit in a stanza."""
    try:
        data = msgspec.json.encode(content)
    except UnicodeEncodeError as error:
        raise BadInput(f"the text is not valid Unicode: {error}") from None
    if len(data) > MAX_BODY or (len(data) > MAX_BODY // 5 and wire_size(data) > MAX_BODY):
        return None
    # XML forbids these two, and a server disconnects whoever sends them.
    return data.decode().replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")


def wire_size(data: bytes) -> int:
    growth = ((b"&", 4), (b"<", 3), (b">", 3), (b"\xef", 3))
    return len(data) + sum(data.count(byte) * more for byte, more in growth if byte in data)


def decode(body: str | bytes, kind: type[T]) -> T:
    """JSON text or msgpack bytes as a `kind`."""
    try:
        if isinstance(body, str):
            return msgspec.json.decode(body, type=kind)
        return msgspec.msgpack.decode(body, type=kind)
    except msgspec.ValidationError as error:
        raise NotUnderstood(f"the content does not fit: {error}") from None
    except RecursionError:
        raise NotUnderstood("the content is nested too deeply") from None
    except ValueError as error:
        raise NotUnderstood(f"the body must be JSON, with null for NaN: {error}") from None
