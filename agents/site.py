"""A site is a miner whose rows stay with it. It bids for nothing, and sends only statistics."""

from msgspec.structs import replace

from nbswarm.acl.records import Card
from nbswarm.agents.base import ServiceAgent
from nbswarm.behaviours.releasing import Enrolment, Policy, Releasing
from nbswarm.errors import BadInput
from nbswarm.home import Home
from nbswarm.names import check_name
from nbswarm.store.releases import ReleaseLog
from nbswarm.xmpp.login import Login


class Site(ServiceAgent):
    role = "miner"

    def __init__(self, login: Login, home: Home, policy: Policy) -> None:
        if "," in check_name("site", policy.name):
            raise BadInput(f"{policy.name!r} can't name a site, since commas separate sites' names")
        super().__init__(login, policy.name)
        self._home, self._policy = home, policy
        self.log = ReleaseLog(home, policy.name)

    async def setup(self) -> None:
        scratch = self._home.folder("scratch")
        self._releasing = Releasing(self.messenger, self._policy, self.log, scratch)
        self._enrolment = Enrolment(self.messenger, self.coordinator, self._policy)
        self.add_behaviour(self._enrolment)
        self.register()

    async def joined(self) -> None:
        await super().joined()
        await self._enrolment.granted()

    def card(self) -> Card:
        releasing = self._releasing
        return replace(super().card(), private=True, load=releasing.load, served=releasing.served)
