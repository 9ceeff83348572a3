"""Choosing a classifier: the one with least work of ours, in turn, and not one that just failed."""

SUSPECT_SECONDS = 6.0  # longer than a lease, so that a dead one has left the directory by then


class Routes:
    def __init__(self) -> None:
        self._running: dict[str, int] = {}  # in order of turn
        self._suspect: dict[str, float] = {}

    @property
    def known(self) -> bool:
        return bool(self._running)

    def update(self, addresses: list[str]) -> None:
        kept = {name: count for name, count in self._running.items() if name in addresses}
        self._running = dict.fromkeys([a for a in addresses if a not in kept], 0) | kept
        self._suspect = {name: until for name, until in self._suspect.items() if name in kept}

    def healthy(self, now: float) -> list[str]:
        return [name for name in self._running if self._suspect.get(name, now) <= now]

    def begin(self, now: float) -> str | None:
        """Whom to ask. If all are suspect, the one that failed longest ago."""
        if healthy := self.healthy(now):
            chosen = min(healthy, key=self._running.__getitem__)
        elif self._running:
            chosen = min(self._running, key=self._suspect.__getitem__)
        else:
            return None
        self._running[chosen] = self._running.pop(chosen) + 1
        return chosen

    def end(self, name: str, failed: bool, now: float) -> None:
        if name not in self._running:
            return
        self._running[name] = max(0, self._running[name] - 1)
        if failed:
            self._suspect[name] = now + SUSPECT_SECONDS
        else:
            self._suspect.pop(name, None)
