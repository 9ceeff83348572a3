"""Naive Bayes classification as a multi-agent system. Start with `nbswarm.connect()`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nbswarm.errors import BadInput, Busy, Forbidden, NotFound, SwarmError, Unavailable

if TYPE_CHECKING:
    from nbswarm.client.connecting import connect

__all__ = ["BadInput", "Busy", "Forbidden", "NotFound", "SwarmError", "Unavailable", "connect"]


def __getattr__(name: str) -> Any:
    # Imported late, so that the command line starts quickly.
    if name == "connect":
        return import_module("nbswarm.client.connecting").connect
    raise AttributeError(f"module 'nbswarm' has no attribute {name!r}")
