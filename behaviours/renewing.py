"""Holding a lease (nbswarm.protocols.leases)."""

import asyncio
import logging

from nbswarm.behaviours.base import Behaviour, wait
from nbswarm.errors import SwarmError, Unavailable
from nbswarm.protocols.leases import RENEW_SECONDS

log = logging.getLogger(__name__)

RENEW_PATIENCE = 1.0


class Renewing(Behaviour):
    """Calls `renew` in time, and again at once for as long as the other side is silent."""

    def __init__(self) -> None:
        super().__init__()
        self._nudged = asyncio.Event()
        self._settled = asyncio.Event()
        self._refusal: SwarmError | None = None

    async def renew(self) -> None:
        raise NotImplementedError

    def nudge(self) -> None:
        """Renew now."""
        self._nudged.set()

    async def granted(self) -> None:
        """Wait for the first lease. Raises the refusal, if there is one."""
        await self._settled.wait()
        if self._refusal:
            raise self._refusal

    async def run(self) -> None:
        self._nudged.clear()
        try:
            await self.renew()
            self._refusal = None
        except Unavailable:
            await wait(self._nudged, 0.1)
            return
        except SwarmError as refusal:
            if self._settled.is_set() and not self._refusal:
                log.warning("%s lost its lease: %s", self.agent.jid, refusal)
            self._refusal = refusal
        self._settled.set()
        await wait(self._nudged, RENEW_SECONDS)
