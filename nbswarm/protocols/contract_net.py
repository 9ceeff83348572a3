"""fipa-contract-net: call for bids, award the lowest, reject the rest.

Bidding closes when everyone has answered or at the deadline. A bid that comes later is rejected.
"""

from collections.abc import Iterable, Mapping


class Auction:
    def __init__(self, invited: Iterable[str]) -> None:
        self._waiting = set(invited)
        self._bids: dict[str, int] = {}
        self._closed = False

    @property
    def complete(self) -> bool:
        return not self._waiting

    def propose(self, bidder: str, load: int) -> bool:
        """Take a bid. False means that it is late, and is to be rejected."""
        if self._closed:
            return bidder in self._bids
        if bidder in self._waiting:
            self._waiting.remove(bidder)
            self._bids[bidder] = load
        return True

    def refuse(self, bidder: str) -> None:
        self._waiting.discard(bidder)

    def close(self, awarded: Mapping[str, int]) -> tuple[str | None, list[str]]:
        """The winner, if anyone bid, and the losers.

        `awarded` counts the tasks that each already has from us: bids in auctions that run side
        by side can't know of each other.
        """
        self._closed = True
        ranked = sorted(self._bids, key=lambda name: max(self._bids[name], awarded.get(name, 0)))
        return (ranked[0] if ranked else None), ranked[1:]
