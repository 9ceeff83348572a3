"""Keeping slow work off the event loop."""

import asyncio
import contextvars
import threading
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from concurrent.futures import Future
from contextlib import asynccontextmanager
from typing import ParamSpec, TypeVar

from nbswarm.errors import Cancelled

P = ParamSpec("P")
T = TypeVar("T")


async def in_thread(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Run in a thread of its own. In a pool, jobs that wait for rows could take every thread,
    and leave none for the job that makes the rows."""
    result: Future[T] = Future()

    def run() -> None:
        if result.set_running_or_notify_cancel():
            try:
                result.set_result(work(*args, **kwargs))
            except BaseException as error:
                result.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True).start()
    return await asyncio.wrap_future(result)


async def unblocked(items: Iterator[T]) -> AsyncGenerator[T]:
    """A slow iterator, for the event loop."""
    while (item := await in_thread(lambda: next(items, None))) is not None:
        yield item


@asynccontextmanager
async def blocking(items: AsyncGenerator[T]) -> AsyncIterator[Iterator[T]]:
    """An asynchronous iterator, for a thread. Leaving the block stops it at its next step."""
    loop = asyncio.get_running_loop()
    steps: set[asyncio.Task[object]] = set()
    left = False

    async def step() -> T | None:
        if left or (task := asyncio.current_task()) is None:
            raise Cancelled("the job was cancelled")
        steps.add(task)
        task.add_done_callback(steps.discard)
        return await anext(items, None)

    try:
        yield iter(lambda: asyncio.run_coroutine_threadsafe(step(), loop).result(), None)
    finally:
        left = True
        for task in steps:
            task.cancel()
        await asyncio.gather(*steps, return_exceptions=True)
        await items.aclose()
