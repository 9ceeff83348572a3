"""The real behaviours, on a simulated network and clock. One seed gives one history."""

import asyncio
import random
import selectors
from types import SimpleNamespace
from unittest.mock import patch
from xml.etree.ElementTree import fromstring

from nbswarm.agents.base import SwarmAgent
from nbswarm.behaviours.messenger import Messenger
from nbswarm.xmpp.login import Login

MAX_DELAY = 1.2


class _Skipping(selectors.SelectSelector):
    """Jumps to the next timer instead of waiting for it."""

    now = 1000.0

    def select(self, timeout=None):
        assert timeout is not None, "deadlock: every task waits, and no timer is set"
        self.now += timeout
        return []


class Network:
    """Loses, repeats, delays and so reorders messages, and cuts off those in `isolated`."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.loss = self.random.choice([0.0, 0.1, 0.3])
        self.isolated = set()
        self.tamper = lambda text: text
        self.largest = 0
        self._agents = {}

    def join(self, role, name=None):
        """A messenger of a new agent. Its account's name is its role."""

        async def role_of(jid):
            return jid.partition("@")[0]

        jid = f"{role}@sim/{name or self.random.getrandbits(32)}"
        agent = SwarmAgent(Login(jid, "", [], None, "coordinator@sim"))
        wire = SimpleNamespace(write=lambda data: self._carry(jid, data), is_closing=lambda: False)
        agent.client = SimpleNamespace(
            boundjid=jid, transport=wire, _session_started=True, _spawn_event=None
        )
        agent._alive.set()
        self._agents[jid] = agent
        return Messenger(agent, role_of, exclusive=True)

    async def crash(self, messenger):
        del self._agents[messenger.jid]
        for behaviour in messenger.agent.behaviours:
            behaviour.kill()
        await messenger.close()

    def _carry(self, sender, data):
        self.largest = max(self.largest, len(data))
        if (
            sender not in self._agents
            or sender in self.isolated
            or self.random.random() < self.loss
        ):
            return
        for _ in range(1 + (self.random.random() < 0.15)):
            delay = self.random.uniform(0, MAX_DELAY if self.random.random() < 0.1 else 0.02)
            text = self.tamper(data.decode())
            asyncio.get_running_loop().call_later(delay, self._deliver, sender, text)

    def _deliver(self, sender, text):
        stanza = fromstring(f"<stream xmlns='jabber:client'>{text}</stream>")[0]
        stanza.set("from", sender)
        for jid, agent in list(self._agents.items()):
            if stanza.get("to") in (jid, jid.partition("/")[0]) and jid not in self.isolated:
                agent.client._spawn_event(stanza)


def simulate(story, seed):
    clock = _Skipping()
    with (
        patch("time.monotonic", lambda: clock.now),
        asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(clock)) as runner,
    ):
        return runner.run(story(Network(seed)))
