"""Leases: an entry lives for LEASE_SECONDS, and its holder renews it every RENEW_SECONDS.

The directory is a table of leased cards. Presence is not used, since servers differ on it and
none notices a frozen process.
"""

from typing import Generic, TypeVar

V = TypeVar("V")

LEASE_SECONDS = 4.5
RENEW_SECONDS = 1.5


class Leases(Generic[V]):
    def __init__(self) -> None:
        self._entries: dict[str, tuple[float, V]] = {}

    def grant(self, holder: str, value: V, now: float) -> None:
        self._entries[holder] = now + LEASE_SECONDS, value

    def amend(self, holder: str, value: V) -> None:
        """Change an entry without renewing it."""
        if holder in self._entries:
            self._entries[holder] = self._entries[holder][0], value

    def release(self, holder: str) -> None:
        self._entries.pop(holder, None)

    def live(self, now: float) -> dict[str, V]:
        self._entries = {key: entry for key, entry in self._entries.items() if entry[0] > now}
        return {holder: value for holder, (_, value) in self._entries.items()}
