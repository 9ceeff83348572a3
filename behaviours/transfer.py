"""Streams of blobs (nbswarm.protocols.transfer), and content that is too large for a stanza."""

import asyncio
import secrets
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import msgspec

from nbswarm.acl import content
from nbswarm.acl.content import MAX_CONTENT, Done, Preamble, Stream
from nbswarm.acl.signals import Chunk, Close, Pull
from nbswarm.behaviours.responder import Call
from nbswarm.behaviours.sniffer import CONVERSATION
from nbswarm.errors import Busy, NotUnderstood, TooLarge, Unavailable
from nbswarm.protocols.transfer import CHUNK_BYTES, Inbox, Outbox

if TYPE_CHECKING:
    from nbswarm.behaviours.messenger import Messenger

IDLE_SECONDS = 120.0
TRACED_CHUNKS = 2  # of each stream; the rest would only fill the trace
_WRAPPED = '{"action":"","large":'


@dataclass
class _Offer:
    outbox: Outbox
    source: AsyncIterator[bytes] | None
    on_close: Callable[[], None]
    touched: float = field(default_factory=time.monotonic)
    filling: asyncio.Task[None] | None = None


class Streams:
    def __init__(self, messenger: "Messenger") -> None:
        self._messenger = messenger
        self._offers: dict[str, _Offer] = {}
        self._fetching = 0  # bytes
        messenger.serve(Pull, self._on_pull)
        messenger.serve(Close, self._on_close)

    def offer(
        self, source: AsyncIterator[bytes], on_close: Callable[[], None] = lambda: None
    ) -> Stream:
        """Let whoever is given the result pull these blobs. They are made as they are pulled."""
        return self._add(_Offer(Outbox(), source, on_close))

    async def pull(self, stream: Stream) -> AsyncGenerator[bytes]:
        """Every blob of a stream, in order, or an error."""
        try:
            async with aclosing(self._blobs(stream)) as blobs:
                async for blob in blobs:
                    yield blob
        finally:
            self.close(stream)

    async def _blobs(self, stream: Stream) -> AsyncGenerator[bytes]:
        inbox = Inbox(stream.chunks)
        pulls: dict[int, asyncio.Task[None]] = {}
        try:
            while not inbox.complete:
                for number in inbox.to_pull():
                    pulls[number] = self._messenger.spawn(self._pull_one(stream, inbox, number))
                await pulls.pop(min(pulls))
                for blob in inbox.blobs():
                    yield blob
        finally:
            for task in pulls.values():
                task.cancel()

    def close(self, stream: Stream) -> None:
        self._messenger.tell(stream.jid, Close(stream=stream.id))

    def wrap(self, value: object, action: str = "") -> tuple[str, Stream | None]:
        """A body for this content: itself if it fits, or else a pointer to a stream of it."""
        if body := content.encode(value):
            return body, None
        blob = msgspec.msgpack.encode(value)
        if len(blob) > MAX_CONTENT - CHUNK_BYTES:
            raise TooLarge(f"a model or a message is limited to {MAX_CONTENT // 2**20} MiB")
        outbox = Outbox(keep=True)
        outbox.add(blob)
        outbox.finished = True
        stream = self._add(_Offer(outbox, None, lambda: None))
        return msgspec.json.encode(Preamble(action, stream)).decode(), stream

    async def unwrap(self, answer: str) -> str | bytes:
        if answer.startswith(_WRAPPED) and (stream := content.decode(answer, Preamble).large):
            try:
                return await self.fetch(stream)
            finally:
                self.close(stream)
        return answer

    async def fetch(self, stream: Stream) -> bytes:
        """Wrapped content. It stays on offer, in case this agent restarts and is asked again."""
        size = stream.chunks * CHUNK_BYTES
        if not 0 < size <= MAX_CONTENT:
            raise TooLarge(f"a model or a message is limited to {MAX_CONTENT // 2**20} MiB")
        if self._fetching + size > 2 * MAX_CONTENT:
            raise Busy("busy with other large messages; try again soon")
        self._fetching += size
        try:
            async with aclosing(self._blobs(stream)) as blobs:
                async for blob in blobs:
                    return blob
            raise NotUnderstood("the stream holds no content")
        finally:
            self._fetching -= size

    def withdraw(self, name: str) -> None:
        if offer := self._offers.pop(name, None):
            if offer.filling:
                offer.filling.cancel()
            offer.on_close()

    def withdraw_all(self) -> None:
        for name in list(self._offers):
            self.withdraw(name)

    def sweep(self) -> None:
        for name, offer in list(self._offers.items()):
            busy = offer.filling and not offer.filling.done()
            if not busy and offer.touched < time.monotonic() - IDLE_SECONDS:
                self.withdraw(name)

    def _add(self, offer: _Offer) -> Stream:
        name = secrets.token_hex(16)
        self._offers[name] = offer
        return Stream(self._messenger.jid, name, offer.outbox.known)

    async def _pull_one(self, stream: Stream, inbox: Inbox, number: int) -> None:
        if number >= TRACED_CHUNKS:
            CONVERSATION.set("")
        for _ in range(3):
            pull = Pull(stream=stream.id, number=number, have=inbox.have)
            if inbox.receive(await self._messenger.ask(stream.jid, pull)):
                return
        raise Unavailable(f"chunk {number} from {stream.jid} keeps failing its checksum")

    async def _on_pull(self, pull: Pull, _: Call) -> Chunk:
        while offer := self._offers.get(pull.stream):
            offer.touched = time.monotonic()
            offer.outbox.pulled(pull.number, pull.have)
            if offer.outbox.can_answer(pull.number):
                return offer.outbox.chunk(pull.number)
            # A failed task stays, so that every later pull fails too and none sees a clean end.
            offer.filling = filling = offer.filling or self._messenger.spawn(_fill(offer))
            await asyncio.wait([filling])
            if not filling.cancelled():
                filling.result()
        raise Unavailable("the stream is no longer on offer")

    async def _on_close(self, close: Close, _: Call) -> Done:
        self.withdraw(close.stream)
        return Done()


async def _fill(offer: _Offer) -> None:
    blob = await anext(offer.source, None) if offer.source else None
    if blob is None:
        offer.outbox.finished = True
    else:
        offer.outbox.add(blob)
    offer.filling = None
