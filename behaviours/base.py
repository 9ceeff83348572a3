"""What every behaviour of ours stands on."""

import asyncio
import logging
import traceback
from collections.abc import Awaitable, Callable
from contextlib import suppress

from spade.behaviour import CyclicBehaviour

from nbswarm.errors import SwarmError

log = logging.getLogger(__name__)


class Behaviour(CyclicBehaviour):
    """A cyclic behaviour that outlives its own errors, and stops at once when it is killed.

    SPADE's own loop does neither: an exception ends it while its agent looks alive, and it
    swallows cancellation.
    """

    _task: asyncio.Task[object] | None = None

    def match(self, message: object) -> bool:
        return False  # the messenger delivers our mail

    def kill(self, exit_code: object = None) -> None:
        super().kill(exit_code)
        if self._task:
            self._task.cancel()

    async def _step(self) -> None:
        self._task = asyncio.current_task()
        while not self.is_killed():
            try:
                await self.run()
            except Exception as error:
                log_fault(error)
                await asyncio.sleep(1)


class Every(Behaviour):
    """JADE's ticker behaviour."""

    def __init__(self, seconds: float, work: Callable[[], Awaitable[None]]) -> None:
        super().__init__()
        self._seconds, self._work = seconds, work

    async def run(self) -> None:
        await asyncio.sleep(self._seconds)
        await self._work()


async def wait(event: asyncio.Event, seconds: float) -> None:
    """Wait for the event, or for the time to pass."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()


def log_fault(error: BaseException) -> None:
    if type(error) is SwarmError:
        log.error("%s", error)
    else:  # without the error's text, which may quote a user's row
        log.error(
            "%s in\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__))
        )
