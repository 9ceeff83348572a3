import secrets
from contextlib import ExitStack

import psutil
import pytest

from nbswarm.store.accounts import Accounts
from tests.outside.raw import Raw


class Outside:
    """Outsiders' connections to one swarm."""

    def __init__(self, rig, cleanup):
        self.rig, self._cleanup = rig, cleanup
        self.port = rig.port or rig.home.port("xmpp")

    def connect(self):
        return self._cleanup.enter_context(Raw(self.port))

    def secure(self):
        return self.connect().secure(self.rig.home.ca_file)

    def log_in(self, name, password):
        client = self.secure()
        assert client.log_in(name, password)
        return client

    def account(self, role="user"):
        """A connection of a new account of this role."""
        name = f"outsider-{secrets.token_hex(4)}"
        return self.log_in(name, Accounts(self.rig.home).add(name, role))

    def agents(self):
        """The directory's cards, by role."""
        with self.account() as client:
            cards = client.ask({"action": "status"}).content["agents"]
        return {card["role"]: card for card in cards if not card["private"]}

    def connections(self):
        """Each agent's socket. One that was disconnected comes back on another."""
        return {
            (role, connection.laddr)
            for role, card in self.agents().items()
            for connection in psutil.Process(card["pid"]).net_connections("tcp")
            if connection.raddr and connection.raddr.port == self.port
        }


@pytest.fixture
def outside(swarm):
    with ExitStack() as cleanup:
        yield Outside(swarm, cleanup)


@pytest.fixture
def user(outside):
    """A user's connection. Whatever it sends, every agent has to stay connected."""
    before = outside.connections()
    yield (client := outside.account())
    assert client.hears_nothing_more()
    assert before and outside.connections() == before
