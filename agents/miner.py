"""The DataMiner gets data from the data server, and hands it to a classifier."""

from msgspec.structs import replace

from nbswarm.acl.records import Card
from nbswarm.agents.base import ServiceAgent
from nbswarm.behaviours.contract_net import Contractor
from nbswarm.behaviours.mining import Mining

CAPACITY = 8


class DataMiner(ServiceAgent):
    role = "miner"

    async def setup(self) -> None:
        self._contractor = Contractor(self.messenger, CAPACITY)  # bids for data sets to mine
        Mining(self.messenger, self._contractor, self.coordinator)  # mines those it is awarded
        self.register()

    def card(self) -> Card:
        return replace(super().card(), load=self._contractor.load, served=self._contractor.served)
