"""fipa-request, made to survive lost messages and dead peers.

1. The initiator sends its request once, then polls on the same thread every POLL_SECONDS.
2. The responder answers a poll with `agree` while it works, with the result again once it is
   done, and with `disconfirm` if it doesn't know the thread. Only then is the request sent again.
3. A request that arrives twice is carried out once.
4. An initiator gives up after `patience` without a sign of work. A responder gives up a job that
   nobody has polled for ORPHAN_SECONDS.
"""

import math
from collections import OrderedDict
from collections.abc import Hashable
from enum import Enum, auto
from typing import Generic, TypeVar

A = TypeVar("A")

POLL_SECONDS = 0.5
ORPHAN_SECONDS = 30.0
KEPT_SECONDS = 60.0
MAX_KEPT = 512


class Patience:
    """The initiator's deadline. It counts polls, so time that we spent frozen blames nobody."""

    def __init__(self, seconds: float, once_agreed: float) -> None:
        self._left = math.ceil(seconds / POLL_SECONDS)
        self._refill = math.ceil(once_agreed / POLL_SECONDS)

    def agreed(self) -> None:
        self._left = self._refill

    def may_poll(self) -> bool:
        self._left -= 1
        return self._left > 0


class Stage(Enum):
    UNKNOWN = auto()
    WORKING = auto()
    DONE = auto()


class Ledger(Generic[A]):
    """The responder's memory of requests."""

    def __init__(self) -> None:
        self._working: dict[Hashable, float] = {}
        self._done: OrderedDict[Hashable, tuple[float, A]] = OrderedDict()

    def asked(self, key: Hashable, now: float) -> Stage:
        """A request or a poll arrived."""
        if key in self._working:
            self._working[key] = now
            return Stage.WORKING
        return Stage.DONE if key in self._done else Stage.UNKNOWN

    def begin(self, key: Hashable, now: float) -> None:
        self._working[key] = now

    def finish(self, key: Hashable, answer: A | None, now: float) -> None:
        """Keep the answer for later polls, unless it is None."""
        self._working.pop(key, None)
        if answer is not None:
            self._done[key] = now, answer
            if len(self._done) > MAX_KEPT:
                self._done.popitem(last=False)

    def answer(self, key: Hashable) -> A:
        return self._done[key][1]

    def sweep(self, now: float) -> list[Hashable]:
        """Forget old answers, and name the jobs to give up."""
        while self._done and next(iter(self._done.values()))[0] < now - KEPT_SECONDS:
            self._done.popitem(last=False)
        return [key for key, polled in self._working.items() if polled < now - ORPHAN_SECONDS]
