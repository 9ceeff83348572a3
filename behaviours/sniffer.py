"""JADE's sniffer: who said what kind of thing to whom, and how large it was. Never the content."""

import secrets
import time
from collections import deque
from contextvars import ContextVar
from zlib import crc32

from nbswarm.acl.envelope import Envelope
from nbswarm.acl.records import Event

# The conversation that the running task takes part in. Its requests inherit it.
CONVERSATION: ContextVar[str] = ContextVar("conversation", default="")

MAX_BUFFERED = 2000
MAX_HANDED_OVER = 500
SAMPLE_BURST = 10  # predictions are traced this many in a row, then one a second


def new_conversation() -> str:
    return secrets.token_hex(6)


class Sniffer:
    def __init__(self) -> None:
        self._events: deque[Event] = deque(maxlen=MAX_BUFFERED)
        self._spent_until = 0.0

    def sample(self) -> str:
        """A new conversation id if this prediction is to be traced, or else nothing."""
        now = time.monotonic()
        if self._spent_until > now + SAMPLE_BURST:
            return ""
        self._spent_until = max(self._spent_until, now) + 1
        return new_conversation()

    def record(self, conversation: str, message: Envelope, action: str, me: str) -> None:
        if conversation:
            self._events.append(
                Event(
                    time.time(),
                    conversation[:32],
                    f"{crc32(message.thread.encode()):08x}",  # a thread is the sender's own text
                    message.sender or me,
                    me if message.sender else message.to,
                    message.performative or "request",
                    action,
                    len(message.body),
                )
            )

    def take(self) -> list[Event]:
        return [self._events.popleft() for _ in range(min(len(self._events), MAX_HANDED_OVER))]
