"""The errors that nbcore raises on purpose."""

import difflib
import functools
import sys
from collections.abc import Iterable


class InputError(ValueError):
    """Bad data or a bad parameter. The message is one line that names it."""


class InputTypeError(InputError, TypeError):
    """A cell that is of no type that a model can read."""


class NotFittedError(InputError, AttributeError):
    """A model was used before it learned anything."""


def not_fitted(name: str) -> NotFittedError:
    """The error for an unfitted model; where scikit-learn is in use, its handlers catch it too."""
    message = f"this {name} is not fitted yet: it has learned no rows, so call fit first"
    theirs = sys.modules.get("sklearn.exceptions")
    return (_joint_error(theirs.NotFittedError) if theirs else NotFittedError)(message)


@functools.cache
def _joint_error(other: type) -> type[NotFittedError]:
    return type("NotFittedError", (NotFittedError, other), {})


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about a misspelt name: '; did you mean ...?', or nothing."""
    by_case = {other.casefold(): other for other in known}
    close = difflib.get_close_matches(name.casefold(), by_case, n=1)
    return f"; did you mean {by_case[close[0]]!r}?" if close else ""


def brief(value: object) -> str:
    """A value as a message shows it: on one line, and short."""
    if getattr(value, "shape", None) is not None and hasattr(value, "tolist"):
        value = value.tolist()
    text = " ".join(repr(value).split())
    return text if len(text) <= 80 else text[:77] + "..."


def conversion_warning() -> type[Warning]:
    """The class of warning for input that had to be reshaped, as scikit-learn's users filter it."""
    return getattr(sys.modules.get("sklearn.exceptions"), "DataConversionWarning", UserWarning)
