"""Both sides of a subscription (nbswarm.protocols.subscription)."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from contextlib import suppress
from typing import Any, Generic, TypeVar

import msgspec

from nbswarm.acl.content import Done, decode
from nbswarm.acl.signals import Changed, Snapshot, Subscribe
from nbswarm.behaviours.base import wait
from nbswarm.behaviours.messenger import Messenger
from nbswarm.behaviours.renewing import RENEW_PATIENCE, Renewing
from nbswarm.behaviours.responder import Call
from nbswarm.errors import SwarmError, Unavailable
from nbswarm.protocols.subscription import Publication, Subscription

S = TypeVar("S")


class Publisher:
    """`remember` must store the subscribers, and `earlier` is what it stored before a restart.
    `refresh` publishes any change that is still unnoticed, before a subscriber is answered."""

    def __init__(
        self,
        messenger: Messenger,
        earlier: Iterable[str] = (),
        remember: Callable[[list[str]], Awaitable[None]] | None = None,
        refresh: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        self._messenger, self._refresh = messenger, refresh
        self._publication = Publication(earlier, time.monotonic())
        self._remember, self._remembered = remember, set(earlier)
        self._remembering = asyncio.Lock()
        self._snapshot = Snapshot(0, None)
        self._acknowledged = asyncio.Event()
        messenger.serve(Subscribe, self._subscribe)

    def publish(self, revision: int, state: object) -> None:
        if revision > self._snapshot.revision:
            self._snapshot = Snapshot(revision, msgspec.msgpack.encode(state))
            for subscriber in self._publication.behind(revision, time.monotonic()):
                self._messenger.spawn(self._notify(subscriber, self._snapshot))

    async def settled(self) -> None:
        """Wait until every subscriber has what is published now, or has lost its lease."""
        revision = self._snapshot.revision
        while self._publication.behind(revision, time.monotonic()):
            self._acknowledged.clear()
            await wait(self._acknowledged, 0.1)

    async def _notify(self, subscriber: str, snapshot: Snapshot) -> None:
        await self._messenger.ask(subscriber, Changed(snapshot=snapshot))
        self._publication.acknowledge(subscriber, snapshot.revision, time.monotonic())
        self._acknowledged.set()

    async def _subscribe(self, request: Subscribe, call: Call) -> Snapshot:
        if request.leaving:
            self._publication.release(call.sender)
        else:
            self._publication.renew(call.sender, request.seen, time.monotonic())
        self._acknowledged.set()
        async with self._remembering:
            subscribers = self._publication.subscribers(time.monotonic())
            if self._remember and set(subscribers) != self._remembered:
                await self._remember(subscribers)
                self._remembered = set(subscribers)
        if self._refresh:
            await self._refresh()
        current = self._snapshot
        return current if request.seen < current.revision else Snapshot(current.revision, None)


class Subscriber(Renewing, Generic[S]):
    """Keeps `state` up to date. A pushed change is confirmed once `on_change` has finished."""

    def __init__(
        self,
        messenger: Messenger,
        publisher: str,
        empty: S,
        on_change: Callable[[], Coroutine[Any, Any, None]],
    ) -> None:
        super().__init__()
        self.state = empty
        self._messenger, self._publisher, self._on_change = messenger, publisher, on_change
        self._subscription = Subscription()
        self._unreachable_until = 0.0
        self._catching_up: asyncio.Task[None] | None = None
        messenger.serve(Changed, self._changed)

    @property
    def revision(self) -> int:
        return self._subscription.revision

    @property
    def usable(self) -> bool:
        """Whether the state is known to be current, or is the best that can be had."""
        now = time.monotonic()
        return self._subscription.fresh(now) or now < self._unreachable_until

    async def catch_up(self) -> None:
        """Ask for the newest state, unless the publisher is known to be unreachable."""
        if time.monotonic() >= self._unreachable_until:
            if not self._catching_up or self._catching_up.done():
                self._catching_up = self._messenger.spawn(self.renew(), inherit=False)
            with suppress(SwarmError):
                await asyncio.shield(self._catching_up)

    async def renew(self, *, leaving: bool = False) -> None:
        asked_at = time.monotonic()
        request = Subscribe(seen=self.revision, leaving=leaving)
        try:
            snapshot = await self._messenger.ask(self._publisher, request, patience=RENEW_PATIENCE)
        except Unavailable:
            # Counted from the asking, so a process that was frozen meanwhile asks again.
            self._unreachable_until = asked_at + 3 * RENEW_PATIENCE
            raise
        if self._apply(snapshot):
            self._messenger.spawn(self._on_change(), inherit=False)
        self._subscription.renewed(asked_at)
        self._unreachable_until = 0.0

    async def _changed(self, change: Changed, _: Call) -> Done:
        self._apply(change.snapshot)
        await self._on_change()
        return Done()

    def _apply(self, snapshot: Snapshot) -> bool:
        if snapshot.state is None or not self._subscription.accept(snapshot.revision):
            return False
        self.state = decode(snapshot.state, type(self.state))
        return True
