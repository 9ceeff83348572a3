"""The answering side of the request protocol (nbswarm.protocols.request).

Whatever a request holds, it gets exactly one final reply, and this behaviour goes on.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from nbcore.errors import InputError
from nbswarm import errors
from nbswarm.acl import content
from nbswarm.acl.content import Error, Preamble, Progress, Request
from nbswarm.acl.envelope import MAX_BODY, MAX_FIELD, Envelope, bare
from nbswarm.behaviours.base import Behaviour, log_fault
from nbswarm.behaviours.sniffer import CONVERSATION, new_conversation
from nbswarm.protocols.request import Ledger, Stage

if TYPE_CHECKING:
    from nbswarm.behaviours.messenger import Messenger

Q = TypeVar("Q", bound=Request[Any])

MAX_RUNNING = 1024
MAX_REQUEST = 256 * 1024  # characters in a body
MAX_ERROR = 2000
MAX_CHATTER = 100  # errors in a row to what looks like an automatic answer; more is a loop


@dataclass(slots=True)
class Call:
    """A request being answered."""

    envelope: Envelope
    responder: "Responder"
    role: str | None = None
    action: str = ""
    conversation: str = ""  # as it is traced
    agreed: bool = False
    progress: Progress = field(default_factory=Progress)
    task: asyncio.Task[None] | None = None

    @property
    def sender(self) -> str:
        return self.envelope.sender

    def report(self, progress: Progress) -> None:
        """Tell the asker how far the job is: a new stage at once, the rest when it polls."""
        news, self.progress = progress.stage != self.progress.stage, progress
        if news and self.envelope.ours:
            self.responder.agree(self)


@dataclass(slots=True)
class _Chatter:
    """One sender's unreadable messages on one thread."""

    body: int  # a hash of the last
    count: int = 0
    idle: bool = False


class Responder(Behaviour):
    def __init__(self, messenger: "Messenger") -> None:
        super().__init__()
        self._messenger = messenger
        self._handlers: dict[str, tuple[type[Request[Any]], Any]] = {}
        self._calls: dict[Hashable, Call] = {}
        self._ledger: Ledger[Envelope] = Ledger()
        self._chatter: dict[tuple[str, str], _Chatter] = {}

    def serve(self, kind: type[Q], handler: Callable[[Q, Call], Awaitable[Any]]) -> None:
        self._handlers[kind.action()] = kind, handler

    async def run(self) -> None:
        envelope: Envelope = await self.queue.get()
        if envelope.performative == "cancel":
            self._cancel(envelope)
        elif not envelope.ours:
            self._begin(object(), envelope)  # others may use one thread for many requests
        else:
            key = envelope.sender, envelope.thread
            stage = self._ledger.asked(key, time.monotonic())
            if stage is Stage.WORKING:
                self.agree(self._calls[key])
            elif stage is Stage.DONE:
                self._messenger.send(self._ledger.answer(key))
            elif envelope.performative == "query-ref":
                self._messenger.send(envelope.reply("disconfirm", "{}"))
            else:
                self._begin(key, envelope)

    def agree(self, call: Call) -> None:
        reply = call.envelope.reply("agree", msgspec.json.encode(call.progress).decode())
        if not call.agreed:
            self._record(call, reply)
        call.agreed = True
        self._messenger.send(reply)

    def sweep(self) -> None:
        self._chatter = {key: each for key, each in self._chatter.items() if not each.idle}
        for each in self._chatter.values():
            each.idle = True
        for key in self._ledger.sweep(time.monotonic()):
            if task := self._calls[key].task:
                task.cancel()

    def _begin(self, key: Hashable, envelope: Envelope) -> None:
        call = Call(envelope, self)
        if len(self._calls) >= MAX_RUNNING:
            self._messenger.send(_error_reply(call, errors.Busy("busy; try again soon")))
            return
        self._calls[key] = call
        if envelope.ours:
            self._ledger.begin(key, time.monotonic())
        call.task = self._messenger.spawn(self._answer(key, call))

    def _cancel(self, cancel: Envelope) -> None:
        tasks = [
            call.task
            for call in self._calls.values()
            if call.task and call.sender == cancel.sender and _same_request(call.envelope, cancel)
        ]
        for task in tasks:
            # Soon, not now: a task that is cancelled before it starts would never reply.
            asyncio.get_running_loop().call_soon(task.cancel)
        if tasks:
            self._messenger.send(cancel.reply("inform", "{}"))
        else:
            nothing = errors.NotFound("nothing of yours is running on that thread")
            self._messenger.send(_error_reply(Call(cancel, self, agreed=True), nothing))

    async def _answer(self, key: Hashable, call: Call) -> None:
        reply: Envelope | None
        keep = False
        try:
            request = await self._read(call)
            keep = not request.repeatable
            self._chatter.pop((call.sender, call.envelope.thread), None)
            answer = await self._handlers[call.action][1](request, call)
            reply = call.envelope.reply(request.answer, self._write(call, request, answer))
        except asyncio.CancelledError:
            # An agent that is stopping says nothing, so that its work goes to another.
            cancelled = errors.Cancelled("the job was cancelled")
            reply = None if self.is_killed() else _error_reply(call, cancelled)
        except Exception as error:
            reply = None if self._is_chatter(call) else _error_reply(call, error)
        del self._calls[key]
        if call.envelope.ours:
            self._ledger.finish(key, reply if keep else None, time.monotonic())
        if reply:
            self._record(call, reply)
            self._messenger.send(reply)

    async def _read(self, call: Call) -> Request[Any]:
        envelope = call.envelope
        try:
            preamble = _preamble(envelope)
            if preamble.action not in self._handlers:
                raise errors.NotUnderstood(str(self._unknown(preamble.action)))
        except errors.BadInput:
            await self._identify(call)  # strangers learn nothing, not even what was wrong
            raise
        kind, call.action = self._handlers[preamble.action][0], preamble.action
        if kind.roles is not None and await self._identify(call) not in kind.roles:
            raise errors.Forbidden(f"the role {call.role} may not ask for {call.action!r}")
        if envelope.performative not in ("", "request", kind.performative):
            raise errors.NotUnderstood(f"send {call.action} with the performative request")
        if envelope.ours:
            call.conversation = envelope.conversation
        elif kind.traced == "always":
            call.conversation = new_conversation()
        elif kind.traced == "sampled":
            call.conversation = self._messenger.sniffer.sample()
        if call.conversation:
            CONVERSATION.set(call.conversation)
            self._record(call, envelope)
        if preamble.large and envelope.ours and kind.roles is not None:
            return content.decode(await self._messenger.streams.fetch(preamble.large), kind)
        return content.decode(envelope.body, kind)

    async def _identify(self, call: Call) -> str:
        call.role = await self._messenger.role_of(bare(call.sender))
        if call.role is None:
            raise errors.Forbidden(f"{bare(call.sender)} has no rights at this agent")
        return call.role

    def _unknown(self, action: str) -> errors.SwarmError:
        if not action:
            return errors.BadInput('the body needs an "action", such as "predict"')
        return errors.not_found("action", action, self._handlers)

    def _write(self, call: Call, request: Request[Any], answer: object) -> str:
        if call.envelope.ours:
            return self._messenger.streams.wrap(answer)[0]
        if body := content.encode(answer):
            return body
        advice = request.smaller(MAX_BODY / content.wire_size(msgspec.json.encode(answer)))
        raise errors.TooLarge(f"the answer is over {MAX_BODY // 1024} KiB; {advice}")

    def _is_chatter(self, call: Call) -> bool:
        """Whether to stay silent, because the sender seems to answer each of our errors."""
        envelope = call.envelope
        if call.action:
            return False
        if not envelope.performative and envelope.body.startswith('{"error"'):
            return True
        # With a performative, only the same words over and over count as a loop.
        key = call.sender, envelope.thread[:MAX_FIELD]
        body = hash(envelope.body) if envelope.performative else 0
        if key not in self._chatter or self._chatter[key].body != body:
            self._chatter[key] = _Chatter(body)
        chatter = self._chatter[key]
        chatter.count, chatter.idle = chatter.count + 1, False
        return chatter.count > MAX_CHATTER

    def _record(self, call: Call, envelope: Envelope) -> None:
        self._messenger.sniffer.record(
            call.conversation, envelope, call.action, self._messenger.jid
        )


def _preamble(envelope: Envelope) -> Preamble:
    if len(envelope.body) > MAX_REQUEST:
        raise errors.TooLarge(f"a request is limited to {MAX_REQUEST // 1024} KiB; send fewer rows")
    for name in ("thread", "conversation", "reply_with", "ontology", "protocol"):
        text = getattr(envelope, name)
        # A reply repeats these, and has to fit in a stanza with them.
        if len(text) > MAX_FIELD // 8 and content.wire_size(text.encode()) > MAX_FIELD:
            raise errors.TooLarge(f"the {name.replace('_', '-')} is limited to {MAX_FIELD} bytes")
    return content.decode(envelope.body, Preamble)


def _same_request(request: Envelope, cancel: Envelope) -> bool:
    if cancel.ours or not cancel.conversation:
        return request.thread == cancel.thread
    return request.conversation == cancel.conversation


def _error_reply(call: Call, raised: Exception) -> Envelope:
    if isinstance(raised, errors.SwarmError):
        error = raised
    elif isinstance(raised, InputError):
        error = errors.BadInput(str(raised))
    elif isinstance(raised, OSError):
        error = errors.SwarmError(f"the job failed: {raised.strerror or raised}")
    else:
        log_fault(raised)
        error = errors.SwarmError(f"internal error ({type(raised).__name__}); see the agent's log")
    if call.agreed or not isinstance(error, errors.BadInput | errors.Forbidden | errors.Busy):
        performative = "failure"
    else:
        performative = "not-understood" if isinstance(error, errors.NotUnderstood) else "refuse"
    text = str(error)[:MAX_ERROR].encode(errors="replace").decode()
    return call.envelope.reply(performative, content.encode(Error(error.code, text)) or "{}")
