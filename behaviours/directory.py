"""JADE's directory facilitator: agents register leased cards, and others search them."""

import asyncio
import time
from collections.abc import Callable

from msgspec.structs import replace

from nbswarm.acl.content import Done
from nbswarm.acl.envelope import bare
from nbswarm.acl.records import Card, Event
from nbswarm.acl.signals import Flush, Register, Search
from nbswarm.behaviours.base import wait
from nbswarm.behaviours.messenger import Messenger
from nbswarm.behaviours.renewing import RENEW_PATIENCE, Renewing
from nbswarm.behaviours.responder import Call
from nbswarm.errors import BadInput, Forbidden
from nbswarm.protocols.leases import Leases

ARRIVAL_SECONDS = 3.0  # time for any running agent to register with a directory that just started


class Directory:
    def __init__(
        self, messenger: Messenger, on_events: Callable[[list[Event]], None] = lambda _: None
    ) -> None:
        self._cards: Leases[Card] = Leases()
        self._on_events = on_events
        self._registered = asyncio.Event()
        messenger.serve(Register, self._register)
        messenger.serve(Search, self._search)

    def cards(self) -> list[Card]:
        return list(self._cards.live(time.monotonic()).values())

    def find(self, role: str, *, private: bool = False) -> list[Card]:
        return [card for card in self.cards() if (card.role, card.private) == (role, private)]

    async def wait_for(self, role: str, seconds: float = ARRIVAL_SECONDS) -> list[Card]:
        """The agents of a role, after waiting a while for one if there is none.

        The newest is first: just after a restart, the dead one's lease is still running.
        """
        deadline = time.monotonic() + seconds
        while not (found := self.find(role)) and (left := deadline - time.monotonic()) > 0:
            self._registered.clear()
            await wait(self._registered, left)
        return found[::-1]

    async def _register(self, request: Register, call: Call) -> Done:
        card = replace(request.card, jid=call.sender)
        if call.role != ("site" if card.private else card.role) or (
            card.private and card.role != "miner"
        ):
            raise Forbidden(f"an account of role {call.role} may not register that service")
        for site in self.find("miner", private=True) if card.private else ():
            if site.name == card.name and bare(site.jid) != bare(card.jid):
                raise BadInput(f"another account runs a site named {card.name!r}")
        self._on_events(seen_by(call.sender, request.events))
        if request.leaving:
            self._cards.release(card.jid)
        else:
            self._cards.grant(card.jid, card, time.monotonic())
            self._registered.set()
        return Done()

    async def _search(self, search: Search, _: Call) -> list[Card]:
        return [replace(card, token=None) for card in await self.wait_for(search.role)]


class Registration(Renewing):
    """Keeps an agent's card in the directory."""

    def __init__(self, messenger: Messenger, directory: str, card: Callable[[], Card]) -> None:
        super().__init__()
        self._messenger, self._directory, self._card = messenger, directory, card
        messenger.serve(Flush, self._flush)

    async def renew(self, *, leaving: bool = False) -> None:
        events = self._messenger.sniffer.take()
        request = Register(card=self._card(), events=events, leaving=leaving)
        await self._messenger.ask(self._directory, request, patience=RENEW_PATIENCE)

    async def _flush(self, _: Flush, __: Call) -> list[Event]:
        return self._messenger.sniffer.take()


def seen_by(jid: str, events: list[Event]) -> list[Event]:
    """An agent may report only its own messages."""
    return [event for event in events if jid in (event.sender, event.receiver)]
