"""The classifier wraps nbcore: it learns from what a miner sends, and answers predictions."""

from msgspec.structs import replace

from nbswarm.acl.packing import unpack
from nbswarm.acl.records import Card
from nbswarm.acl.tasks import Score, Scores
from nbswarm.agents.base import ServiceAgent
from nbswarm.behaviours.contract_net import Contractor
from nbswarm.behaviours.learning import Learning
from nbswarm.behaviours.responder import Call
from nbswarm.behaviours.shelf import Shelf
from nbswarm.home import Home
from nbswarm.xmpp.login import Login

CAPACITY = 2


class Classifier(ServiceAgent):
    role = "classifier"

    def __init__(self, login: Login, home: Home, name: str = "", *, lasting: bool = True) -> None:
        super().__init__(login, name)
        self._home, self._lasting = home, lasting

    async def setup(self) -> None:
        self._contractor = Contractor(self.messenger, CAPACITY)  # bids for training
        Learning(self.messenger, self._contractor, self._home.folder("scratch"))
        self._shelf = Shelf(self.messenger, self.coordinator, eager=self._lasting)
        self.hold(self._shelf.subscriber)  # hears of new model versions
        self.messenger.serve(Score, self._score)
        self.register()

    async def role_of(self, jid: str) -> str | None:
        return await super().role_of(jid) or await self._shelf.role_of(jid)

    def card(self) -> Card:
        return replace(super().card(), load=self._contractor.load, served=self._shelf.served)

    async def _score(self, request: Score, _: Call) -> Scores:
        held, head = await self._shelf.get(request.model, request.after)
        rows, size = unpack(request.rows), len(request.rows.data)
        return await self._shelf.score(held, head, rows, size, request.explain)
