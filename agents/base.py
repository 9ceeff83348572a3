"""What all our agents share: a verified connection that returns by itself, and a messenger."""

import asyncio
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

import spade.agent
from spade.agent import Agent

from nbswarm.acl.records import Card
from nbswarm.behaviours.base import Every
from nbswarm.behaviours.directory import Registration
from nbswarm.behaviours.messenger import Messenger
from nbswarm.behaviours.subscription import Subscriber
from nbswarm.errors import SwarmError
from nbswarm.roles import Service
from nbswarm.xmpp.link import Link
from nbswarm.xmpp.login import Login

HEALTH_SECONDS = 1.5


class _NoContainer:
    """Stands in for SPADE's container, a singleton that hands messages between its agents without
    XMPP, changes the event loop policy, and keeps the first loop it sees for ever."""

    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()

    def register(self, agent: Agent) -> None:
        pass

    async def send(self, message: object, behaviour: Any) -> None:
        await behaviour._xmpp_send(message)


class SwarmAgent(Agent):
    messenger: Messenger

    def __init__(self, login: Login) -> None:
        theirs, spade.agent.Container = spade.agent.Container, _NoContainer
        try:
            super().__init__(login.jid, login.password, verify_security=True)
        finally:
            spade.agent.Container = theirs
        self.login = login
        self.coordinator = login.coordinator

    async def role_of(self, jid: str) -> str | None:
        """The role of a bare JID. Most agents take orders from the coordinator alone."""
        return "coordinator" if jid == self.coordinator else None

    async def start(self, patience: float = 2.0) -> None:
        """Connect, waiting up to `patience` seconds for the server, and run `setup`."""
        self.client = Link(self.login)
        try:
            await self.client.open(patience)
            self.messenger = Messenger(self, self.role_of, exclusive=True)
            await self.setup()
        except BaseException:
            await self.client.close()
            raise
        self._alive.set()
        for behaviour in self.behaviours:
            behaviour.start()

    async def stop(self) -> None:
        if self.is_alive():
            for behaviour in self.behaviours:
                behaviour.kill()
            await self.messenger.close()
            await self.client.close()
            self._alive.clear()


class ServiceAgent(SwarmAgent):
    """An agent that offers a service in the coordinator's directory."""

    role: ClassVar[Service]

    def __init__(self, login: Login, name: str = "") -> None:
        super().__init__(login)
        self.given_name = name or self.role
        self._leases: list[Registration | Subscriber[Any]] = []
        self._health = Every(HEALTH_SECONDS, self._show_health)
        # A variable and not a setting, since each process needs a file of its own.
        self._health_file = os.environ.get("NBSWARM_HEALTH_FILE", "")
        if self._health_file:
            self.add_behaviour(self._health)

    def card(self) -> Card:
        return Card(role=self.role, name=self.given_name, pid=os.getpid())

    def hold(self, lease: Registration | Subscriber[Any]) -> None:
        self._leases.append(lease)
        self.add_behaviour(lease)
        self.client.on_return.append(lease.nudge)

    def register(self) -> None:
        self.hold(Registration(self.messenger, self.coordinator, self.card))

    async def joined(self) -> None:
        """Wait until the coordinator knows this agent."""
        for lease in self._leases:
            await lease.granted()

    async def _show_health(self) -> None:
        """Touch the health file, if this agent is connected and can renew its leases."""
        with suppress(SwarmError):
            for lease in self._leases:
                await lease.renew()
            if self.client.online:
                Path(self._health_file).touch()

    async def stop(self) -> None:
        if self.is_alive() and self.client.online:
            for behaviour in (self._health, *self._leases):
                behaviour.kill()
            with suppress(SwarmError):
                await asyncio.gather(*(lease.renew(leaving=True) for lease in self._leases))
        await super().stop()
