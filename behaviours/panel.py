"""The sites of one federated job: finding them, asking them all, and missing those that fail."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import TypeVar

from msgspec.structs import replace

from nbswarm.acl.envelope import bare
from nbswarm.acl.federation import FederationOptions, site_names
from nbswarm.acl.sites import Held, Holds, Reading, Step
from nbswarm.behaviours.directory import ARRIVAL_SECONDS, Directory
from nbswarm.behaviours.messenger import Messenger
from nbswarm.errors import BadInput, NotFound, SwarmError, Unavailable, from_code
from nbswarm.store.roll import Roll
from nbswarm.threads import in_thread

R = TypeVar("R")

SILENCE_SECONDS = 4.0


class Panel:
    """Sites go by name, so two processes of one name, or one that restarts, count once."""

    def __init__(
        self, messenger: Messenger, directory: Directory, roll: Roll, options: FederationOptions
    ) -> None:
        self._messenger, self._directory, self._roll = messenger, directory, roll
        self._options = options
        self._accounts: dict[str, str] = {}
        self._silent: set[str] = set()  # addresses that have failed once
        self.sites: list[str] = []
        self.missing: list[str] = []

    async def convene(self, reading: Reading) -> Reading:
        """Find the sites that hold the data set. The reading that it gives has their seals."""
        dataset, named = reading.dataset, site_names(self._options.sites)
        self._accounts = await in_thread(self._roll.accounts)
        expected = named or await in_thread(self._roll.holders, dataset)
        # A file may be newer than its site's last word to the roll, so every site is asked.
        live = {card.name for card in self._directory.find("miner", private=True)}
        asked = named or expected | live

        async def holds(site: str) -> Held | None:
            held = await self._ask(site, Holds(reading=reading), wait=site in expected)
            if held and held.seal is None and site in named:
                raise NotFound(f"site {site!r} has no data set {dataset!r}")
            return held

        answers = await _for_each(asked, holds)
        seals = {site: held.seal for site, held in answers.items() if held and held.seal}
        self.sites = list(seals)
        self.missing = [site for site, held in answers.items() if not held and site in expected]
        if not self.sites and not self.missing:
            raise NotFound(
                f"no site holds a data set named {dataset!r}; a site is started with: "
                "nbswarm agent miner --name NAME --private DIR"
            )
        self._check()
        return replace(reading, seals=seals)

    async def ask(self, step: Callable[[str], Step[R]]) -> dict[str, R]:
        """Each site's answer, in the order of their names. One that gives none is out."""

        async def one(site: str) -> R | None:
            return await self._ask(site, await in_thread(step, site), wait=True)

        answers = await _for_each(self.sites, one)
        self.missing += [site for site, answer in answers.items() if answer is None]
        self.sites = [site for site in self.sites if site not in self.missing]
        self._check()
        return {site: answer for site, answer in answers.items() if answer is not None}

    def notes(self) -> list[str]:
        return [f"went on without {_listed(self.missing)}"] if self.missing else []

    def _check(self) -> None:
        least, deadline = self._options.min_sites, self._options.deadline
        late = f" within {deadline:g} s" if deadline else ""
        silent = f"{_listed(self.missing)} did not answer{late}"
        if least is None and self.missing:
            raise Unavailable(
                f"{silent}; go on with the rest by --min-sites N, or stop expecting a site by "
                "--forget NAME"
            )
        if least and len(self.sites) < least:
            cause = f": {silent}" if self.missing else ""
            raise Unavailable(f"--min-sites is {least}, but there are {len(self.sites)}{cause}")

    async def _ask(self, site: str, step: Step[R], *, wait: bool) -> R | None:
        """One answer from any process of that name, or None. With `wait`, it may yet register."""
        deadline = self._options.deadline
        until = time.monotonic() + ((deadline or ARRIVAL_SECONDS) if wait else 0)
        tried: set[str] = set()
        with suppress(TimeoutError):
            async with asyncio.timeout(deadline):
                while (jid := self._address(site, tried)) or time.monotonic() < until:
                    if jid is None:
                        tried.clear()
                        await asyncio.sleep(0.1)
                        continue
                    try:
                        return await self._messenger.ask(jid, step, patience=SILENCE_SECONDS)
                    except Unavailable:
                        tried.add(jid)
                        self._silent.add(jid)
                    except SwarmError as error:
                        code = BadInput.code if isinstance(error, BadInput) else error.code
                        where = f"site {site!r}, data set {step.reading.dataset!r}"
                        raise from_code(code, f"{where}: {error}") from None
        return None

    def _address(self, site: str, tried: set[str]) -> str | None:
        """The newest process: an older one may be the lease of one that was killed."""
        jids = [
            card.jid
            for card in reversed(self._directory.find("miner", private=True))
            if card.name == site and self._accounts.get(site, bare(card.jid)) == bare(card.jid)
        ]
        untried = (jid for jid in jids if jid not in tried)
        return min(untried, key=self._silent.__contains__, default=None)


async def _for_each(sites: Iterable[str], work: Callable[[str], Awaitable[R]]) -> dict[str, R]:
    tasks = {site: asyncio.ensure_future(work(site)) for site in sorted(sites)}
    try:
        return dict(zip(tasks, await asyncio.gather(*tasks.values()), strict=True))
    finally:
        for task in tasks.values():
            task.cancel()


def _listed(sites: list[str]) -> str:
    return ("site " if len(sites) == 1 else "sites ") + ", ".join(map(repr, sites))
