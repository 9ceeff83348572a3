"""The asking side of the request protocol (nbswarm.protocols.request)."""

import asyncio
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import TYPE_CHECKING, Any, TypeVar

from nbswarm.acl.content import Error, Progress, Request, answer_type, decode
from nbswarm.acl.envelope import ERRORS, ONTOLOGY, Envelope, bare
from nbswarm.behaviours.sniffer import CONVERSATION, new_conversation
from nbswarm.errors import Unavailable, from_code
from nbswarm.protocols.request import POLL_SECONDS, Patience

if TYPE_CHECKING:
    from nbswarm.behaviours.messenger import Messenger

R = TypeVar("R")
OnProgress = Callable[[Progress], None]


@dataclass(slots=True)
class _Asking:
    request: Envelope
    action: str
    patience: Patience
    progress: OnProgress | None
    answer: asyncio.Future[Envelope]
    timer: asyncio.TimerHandle


class Initiator:
    def __init__(self, messenger: "Messenger") -> None:
        self._messenger = messenger
        self._loop = asyncio.get_running_loop()
        self._asking: dict[str, _Asking] = {}
        self._prefix, self._numbers = secrets.token_hex(4), count()

    async def ask(
        self,
        to: str,
        request: Request[R],
        *,
        patience: float = 6.0,
        once_agreed: float = 6.0,
        progress: OnProgress | None = None,
    ) -> R:
        """The answer, or the peer's error raised here.

        Raises Unavailable after `patience` seconds of silence, or `once_agreed` if the peer has
        started. A job may take as long as it needs. Cancelling this call cancels the job.
        """
        messenger = self._messenger
        body, stream = messenger.streams.wrap(request, request.action())
        envelope = self._open(to, request, body)
        if request.traced == "always":
            reply_by = datetime.now(UTC) + timedelta(seconds=patience)
            envelope.reply_by = reply_by.strftime("%Y%m%dT%H%M%S000Z")
        self._asking[envelope.thread] = asking = _Asking(
            envelope,
            request.action(),
            Patience(patience, once_agreed),
            progress,
            self._loop.create_future(),
            self._loop.call_later(POLL_SECONDS, self._poll, envelope.thread),
        )
        try:
            self.send(envelope, asking.action)
            reply = await asking.answer
        except (asyncio.CancelledError, Unavailable):
            if not request.repeatable:
                self.send(_follow_up(envelope, "cancel", envelope.conversation), asking.action)
            raise
        finally:
            asking.timer.cancel()
            del self._asking[envelope.thread]
            if stream:
                messenger.streams.withdraw(stream.id)
        if reply.performative in ERRORS:
            error = decode(reply.body, Error)
            raise from_code(error.error, error.message)
        kind: type[R] = answer_type(type(request))
        return decode(await messenger.streams.unwrap(reply.body), kind)

    def tell(self, to: str, request: Request[Any], performative: str = "") -> None:
        """Send once, and ignore any answer."""
        envelope = self._open(to, request, self._messenger.streams.wrap(request)[0])
        envelope.performative = performative or envelope.performative
        self.send(envelope, request.action())

    def send(self, envelope: Envelope, action: str) -> None:
        self._messenger.sniffer.record(envelope.conversation, envelope, action, self._messenger.jid)
        self._messenger.send(envelope)

    def receive(self, reply: Envelope) -> None:
        asking = self._asking.get(reply.thread)
        # Only whoever was asked may answer.
        if not asking or asking.request.to not in (reply.sender, bare(reply.sender)):
            return
        if asking.answer.done():
            return
        if reply.performative == "disconfirm":
            self._messenger.send(asking.request)
        elif reply.performative == "agree":
            asking.patience.agreed()
            try:
                if asking.progress and (progress := decode(reply.body, Progress)).stage:
                    asking.progress(progress)
            except Exception as error:  # a caller's mistake must not break the connection
                asking.answer.set_exception(error)
        else:
            conversation, me = asking.request.conversation, self._messenger.jid
            self._messenger.sniffer.record(conversation, reply, asking.action, me)
            asking.answer.set_result(reply)

    def _open(self, to: str, request: Request[Any], body: str) -> Envelope:
        conversation = "" if request.traced == "never" else CONVERSATION.get()
        return Envelope(
            to=to,
            performative=request.performative,
            body=body,
            thread=f"{self._prefix}-{next(self._numbers)}",
            conversation=conversation or (new_conversation() if request.traced == "always" else ""),
            ontology=ONTOLOGY,
            protocol=request.protocol,
        )

    def _poll(self, thread: str) -> None:
        asking = self._asking[thread]
        if asking.answer.done():
            return
        if asking.patience.may_poll():
            self._messenger.send(_follow_up(asking.request, "query-ref"))
            asking.timer = self._loop.call_later(POLL_SECONDS, self._poll, thread)
        else:
            asking.answer.set_exception(Unavailable(f"{bare(asking.request.to)} does not answer"))


def _follow_up(request: Envelope, performative: str, conversation: str = "") -> Envelope:
    return Envelope(
        to=request.to,
        performative=performative,
        body="{}",
        thread=request.thread,
        conversation=conversation,
        ontology=ONTOLOGY,
    )
