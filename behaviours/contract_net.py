"""Both sides of the contract net (nbswarm.protocols.contract_net)."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from nbswarm.acl.signals import Award, Bid, CallForBids
from nbswarm.behaviours.base import wait
from nbswarm.behaviours.initiator import OnProgress
from nbswarm.behaviours.messenger import Messenger
from nbswarm.behaviours.responder import Call
from nbswarm.errors import Busy, SwarmError, Unavailable
from nbswarm.protocols.contract_net import Auction

R = TypeVar("R")
A = TypeVar("A", bound=Award[Any])

BID_SECONDS = 1.0


class Manager:
    """Awards tasks."""

    def __init__(self, messenger: Messenger) -> None:
        self._messenger = messenger
        self._awarded: Counter[str] = Counter()

    async def award(
        self, invited: list[str], task: Award[R], progress: OnProgress | None = None
    ) -> R:
        """The result from the least loaded bidder. Raises Busy if those who answer all refuse."""
        auction, complete, refusals = Auction(invited), asyncio.Event(), list[SwarmError]()

        async def invite(bidder: str) -> None:
            try:
                bid = await self._messenger.ask(bidder, CallForBids())
            except SwarmError as refusal:
                auction.refuse(bidder)
                refusals.append(refusal)
            else:
                if not auction.propose(bidder, bid.load):
                    self._reject(bidder)
            if auction.complete:
                complete.set()

        for bidder in invited:
            self._messenger.spawn(invite(bidder))
        await wait(complete, BID_SECONDS)
        winner, losers = auction.close(self._awarded)
        for loser in losers:
            self._reject(loser)
        if winner is None:
            raise refusals[0] if refusals else Unavailable(f"nobody bid to {task.action()}")
        self._awarded[winner] += 1
        try:
            return await self._messenger.ask(winner, task, progress=progress)
        finally:
            self._awarded -= Counter([winner])

    def _reject(self, bidder: str) -> None:
        self._messenger.tell(bidder, CallForBids(), "reject-proposal")


class Contractor:
    """Bids its load, and carries out up to `capacity` tasks at once."""

    def __init__(self, messenger: Messenger, capacity: int) -> None:
        self.load = 0
        self.served = 0
        self._messenger, self._capacity = messenger, capacity
        messenger.serve(CallForBids, self._bid)

    def perform(self, kind: type[A], handler: Callable[[A, Call], Awaitable[Any]]) -> None:
        async def counted(task: A, call: Call) -> Any:
            self._check_room()
            self.served += 1
            with self.working():
                return await handler(task, call)

        self._messenger.serve(kind, counted)

    @contextmanager
    def working(self) -> Iterator[None]:
        self.load += 1
        try:
            yield
        finally:
            self.load -= 1

    async def _bid(self, _: CallForBids, __: Call) -> Bid:
        self._check_room()
        return Bid(self.load)

    def _check_room(self) -> None:
        if self.load >= self._capacity:
            raise Busy(f"busy with {self.load} tasks")
