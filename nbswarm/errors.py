"""The errors that users meet. Each has a code, which travels in replies, and one clear line."""

from collections.abc import Iterable
from difflib import get_close_matches


class SwarmError(Exception):
    """Something failed through no fault of the request. The command line exits with 1."""

    code = "failed"


class BadInput(SwarmError, ValueError):
    """The request or its data can't be used as given. The command line exits with 2."""

    code = "bad-input"


class NotFound(BadInput):
    code = "not-found"


class TooLarge(BadInput):
    code = "too-large"


class NotUnderstood(BadInput):
    code = "not-understood"


class Forbidden(SwarmError):
    code = "forbidden"


class Unavailable(SwarmError):
    """A server or an agent can't be reached. Trying again may help."""

    code = "unavailable"


class Busy(Unavailable):
    code = "busy"


class Cancelled(SwarmError):
    code = "cancelled"


_BY_CODE = {
    kind.code: kind
    for kind in (
        BadInput,
        NotFound,
        TooLarge,
        NotUnderstood,
        Forbidden,
        Unavailable,
        Busy,
        Cancelled,
    )
}


def from_code(code: str, message: str) -> SwarmError:
    return _BY_CODE.get(code, SwarmError)(message)


def not_found(what: str, name: str, known: Iterable[str]) -> NotFound:
    """Say that `name` is no `what`, with the nearest known name or else a few of them."""
    names = list(known)
    folded = {known_name.casefold(): known_name for known_name in names}
    if near := get_close_matches(name[:200].casefold(), folded, n=1):
        hint = f"did you mean {folded[near[0]]!r}?"
    elif names:
        hint = "choose from " + ", ".join(names[:12]) + (", ..." if len(names) > 12 else "")
    else:
        hint = "there are none yet"
    return NotFound(f"no {what} named {name[:200]!r}; {hint}")
