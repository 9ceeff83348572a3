"""Getting one batch of rows scored by some classifier, whichever of them fail."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from nbswarm.acl.packing import Rows, pack
from nbswarm.acl.tasks import Score, Scores
from nbswarm.behaviours.messenger import Messenger
from nbswarm.errors import Busy, Unavailable
from nbswarm.protocols.routing import Routes

FAILOVER_SECONDS = 1.5
GIVE_UP_SECONDS = 6.0
IN_FLIGHT = 12  # more would only queue at a classifier, and there look like its silence
ROUTE_SECONDS = 1.0  # routes in use are looked up again this often, in the background


class Dispatcher:
    def __init__(self, messenger: Messenger, find: Callable[[], Awaitable[list[str]]]) -> None:
        self._messenger, self._find = messenger, find
        self._routes = Routes()
        self._found_at = float("-inf")
        self._finding: asyncio.Task[None] | None = None
        self._revisions: dict[str, int] = {}
        self._room = asyncio.Semaphore(IN_FLIGHT)
        self._gave_up: Unavailable | None = None

    def saw(self, name: str, revision: int) -> None:
        """From now on, accept no answer from before this revision of the model."""
        if revision > self._revisions.get(name, 0):
            self._revisions[name] = revision

    async def score(self, reference: str, rows: Rows, explain: bool) -> Scores:
        earlier = self._gave_up
        async with self._room:
            if self._gave_up is not earlier:  # those who waited behind it fail with it
                raise Unavailable(str(self._gave_up))
            try:
                return await self._with_failover(reference, rows, explain)
            except Unavailable as error:
                self._gave_up = error
                raise

    async def _with_failover(self, reference: str, rows: Rows, explain: bool) -> Scores:
        name = reference.partition("@")[0]
        after = self._revisions.get(name, 0)
        request = Score(model=reference, rows=pack(rows), after=after, explain=explain)
        deadline = time.monotonic() + GIVE_UP_SECONDS
        while True:
            classifier, failed = await self._choose(), False
            try:
                scores = await self._messenger.ask(
                    classifier, request, patience=FAILOVER_SECONDS, once_agreed=FAILOVER_SECONDS
                )
            except Unavailable as error:
                failed = True
                if time.monotonic() > deadline:
                    raise
                if isinstance(error, Busy):
                    await asyncio.sleep(0.05)
            else:
                self.saw(name, scores.revision)
                return scores
            finally:
                self._routes.end(classifier, failed, time.monotonic())

    async def _choose(self) -> str:
        now = time.monotonic()
        healthy = self._routes.healthy(now)
        if (not healthy or now > self._found_at + ROUTE_SECONDS) and self._finding is None:
            self._finding = self._messenger.spawn(self._look_up(), inherit=False)
        if not healthy and (finding := self._finding):
            # Don't wait long on a coordinator that may be down, if there is anyone to try.
            await asyncio.wait([finding], timeout=0.25 if self._routes.known else None)
            if not self._routes.known:
                finding.result()
        if classifier := self._routes.begin(time.monotonic()):
            return classifier
        raise Unavailable("no classifier is running")

    async def _look_up(self) -> None:
        try:
            self._routes.update(await self._find())
        finally:
            self._found_at, self._finding = time.monotonic(), None
