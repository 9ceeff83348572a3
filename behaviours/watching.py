"""The coordinator's end of the sniffer: gather what every agent saw, and keep the latest."""

import asyncio
from contextlib import suppress

from nbswarm.acl.actions import Trace
from nbswarm.acl.records import Card, Conversation, Event
from nbswarm.acl.signals import Flush
from nbswarm.behaviours.directory import seen_by
from nbswarm.behaviours.messenger import Messenger
from nbswarm.errors import SwarmError
from nbswarm.store.traces import MAX_EVENTS, Traces
from nbswarm.threads import in_thread


class Watch:
    def __init__(self, messenger: Messenger, traces: Traces) -> None:
        self._messenger, self._traces = messenger, traces
        self._unsaved: list[Event] = []
        self._saving = asyncio.Lock()

    def add(self, events: list[Event]) -> None:
        self._unsaved += events
        del self._unsaved[:-MAX_EVENTS]

    async def save(self) -> None:
        async with self._saving:
            while own := self._messenger.sniffer.take():
                self.add(own)
            events, self._unsaved = self._unsaved, []
            if events:
                with suppress(SwarmError):  # a full disk costs the trace, and nothing else
                    await in_thread(self._traces.add, events)

    async def recent(self, request: Trace, agents: list[Card]) -> list[Conversation]:
        async def gather(jid: str) -> None:
            with suppress(SwarmError):
                self.add(seen_by(jid, await self._messenger.ask(jid, Flush(), patience=1)))

        await asyncio.gather(*(gather(card.jid) for card in agents))
        await self.save()
        return await in_thread(self._traces.recent, request.conversation, request.limit)
