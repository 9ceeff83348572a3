"""The gateway is the swarm's agent on the web. nbswarm.web gives it a dashboard and an HTTP API."""

from msgspec.structs import replace

from nbswarm.acl.records import Card
from nbswarm.agents.base import ServiceAgent
from nbswarm.behaviours.shelf import Shelf
from nbswarm.xmpp.login import Login


class Gateway(ServiceAgent):
    role = "gateway"

    def __init__(self, login: Login, url: str, token: str, name: str = "") -> None:
        super().__init__(login, name)
        self.url, self.token = url, token
        self.load = 0  # predictions and jobs in progress

    async def setup(self) -> None:
        self.shelf = Shelf(self.messenger, self.coordinator, eager=True)
        self.hold(self.shelf.subscriber)  # hears of new model versions, as a classifier does
        self.register()

    def card(self) -> Card:
        served = self.shelf.served
        return replace(
            super().card(), load=self.load, served=served, url=self.url, token=self.token
        )
