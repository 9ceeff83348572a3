"""Running the event loop ourselves: `spade.run` swallows exceptions and exits with 0."""

import asyncio
import gc
import logging
import signal
import sys
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


def run(main: Coroutine[Any, Any, T]) -> T:
    """Run to the end. Ctrl-C or SIGTERM cancels `main`, and then raises KeyboardInterrupt."""
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("slixmpp").setLevel(logging.CRITICAL)  # its errors quote whole stanzas
    gc.set_threshold(20_000)  # at the usual 700, a batch of rows sets off full collections
    if sys.platform == "win32":
        factory = asyncio.SelectorEventLoop
    else:
        from uvloop import new_event_loop as factory

    async def interruptible() -> T:
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        assert task
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(task.cancel))
        return await main

    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        with asyncio.Runner(loop_factory=factory) as runner:
            return runner.run(interruptible())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
