"""The data server keeps named data sets, and streams their rows to miners."""

import time
from pathlib import Path

from msgspec.structs import replace

from nbswarm.acl.envelope import bare
from nbswarm.acl.records import Card
from nbswarm.acl.signals import Search
from nbswarm.agents.base import ServiceAgent
from nbswarm.behaviours.stocking import Stock
from nbswarm.home import Home
from nbswarm.protocols.leases import LEASE_SECONDS
from nbswarm.store.datasets import Datasets
from nbswarm.xmpp.login import Login


class DataServer(ServiceAgent):
    role = "data-server"

    def __init__(self, login: Login, home: Home, folders: list[Path], name: str = "") -> None:
        super().__init__(login, name)
        self._home = home
        self._datasets = Datasets(home, folders)
        self._miners: dict[str, float] = {}  # when the directory last vouched for each

    async def setup(self) -> None:
        self._stock = Stock(self.messenger, self._datasets, self._home.folder("scratch"))
        self.register()

    async def role_of(self, jid: str) -> str | None:
        """Rows go only to accounts that the directory lists as miners."""
        if role := await super().role_of(jid):
            return role
        if self._miners.get(jid, -LEASE_SECONDS) + LEASE_SECONDS < time.monotonic():
            miners = await self.messenger.ask(self.coordinator, Search(role="miner"))
            self._miners = {bare(miner.jid): time.monotonic() for miner in miners}
        return "miner" if jid in self._miners else None

    def card(self) -> Card:
        return replace(super().card(), load=self._stock.load, served=self._stock.served)
