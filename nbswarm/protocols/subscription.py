"""fipa-subscribe on leases, so that a publisher knows when a change has reached everyone.

1. A subscriber renews its lease with the revision that it has seen. The answer brings the newer
   state, if there is one. A change is also pushed at once, and confirmed.
2. A change is settled when each subscriber has acknowledged it or lost its lease.
3. A subscriber counts its lease from when it asked, so it ends before the publisher's count does.
   Whoever is `fresh` therefore has every settled change.
4. A restarted publisher gives each earlier subscriber one more lease, as if it had seen nothing.
"""

from collections.abc import Iterable

from nbswarm.protocols.leases import LEASE_SECONDS, Leases


class Publication:
    def __init__(self, earlier: Iterable[str], now: float) -> None:
        self._seen: Leases[int] = Leases()
        for subscriber in earlier:
            self._seen.grant(subscriber, -1, now)

    def renew(self, subscriber: str, seen: int, now: float) -> None:
        self._seen.grant(subscriber, max(seen, self._seen.live(now).get(subscriber, -1)), now)

    def acknowledge(self, subscriber: str, seen: int, now: float) -> None:
        self._seen.amend(subscriber, max(seen, self._seen.live(now).get(subscriber, -1)))

    def release(self, subscriber: str) -> None:
        self._seen.release(subscriber)

    def subscribers(self, now: float) -> list[str]:
        return list(self._seen.live(now))

    def behind(self, revision: int, now: float) -> list[str]:
        """Those whom a change to `revision` still waits for."""
        return [name for name, seen in self._seen.live(now).items() if seen < revision]


class Subscription:
    def __init__(self) -> None:
        self.revision = -1
        self._until = float("-inf")

    def accept(self, revision: int) -> bool:
        """Whether a state that arrived is newer than ours, and now counts as seen."""
        newer = revision > self.revision
        self.revision = max(revision, self.revision)
        return newer

    def renewed(self, asked_at: float) -> None:
        self._until = max(self._until, asked_at + LEASE_SECONDS)

    def fresh(self, now: float) -> bool:
        return now < self._until
