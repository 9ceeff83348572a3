"""`nbswarm up`: the server and each agent in a process of its own, restarted when it dies."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from msgspec.structs import replace

from nbswarm.errors import BadInput, SwarmError, Unavailable
from nbswarm.home import Home
from nbswarm.launch.process import Child, Order, Report
from nbswarm.roles import Service
from nbswarm.settings import Settings

log = logging.getLogger(__name__)

START_SECONDS = 120.0
_WORKERS: tuple[Service, ...] = ("data-server", "miner", "gateway")


class _Supervised:
    def __init__(self, order: Order) -> None:
        self._child = Child(order)
        self._keeper: asyncio.Task[None] | None = None

    async def started(self) -> Report:
        """A first start that fails is an error. After that, the process is kept alive."""
        report = await self._child.ready()
        self._keeper = asyncio.create_task(self._keep(replace(self._child.order, port=report.port)))
        return report

    async def stop(self) -> None:
        if self._keeper:
            self._keeper.cancel()
        await self._child.stop()

    async def _keep(self, order: Order) -> None:
        pause = 0.0
        while True:
            status = await self._child.ended()
            log.warning("%s ended with status %s; starting it again", order.role, status)
            await self._child.stop()
            await asyncio.sleep(pause)
            self._child = Child(order)
            try:
                await self._child.ready()
                pause = 0.0
            except SwarmError as error:
                log.warning("%s", error)
                pause = min(2 * pause + 0.5, 10.0)


@asynccontextmanager
async def swarm(home: Home, settings: Settings) -> AsyncIterator[None]:
    """The whole swarm, on the server that the settings name or else on the embedded one."""
    async with AsyncExitStack() as stack:
        if not (lock := home.claim("up")):
            raise BadInput(f"a swarm is running in {home.path} already")
        stack.callback(lock.release)
        if settings.coordinator:
            await _check_server(home, settings)
        else:
            await _start_server(stack, home, settings.port)

        def start(role: Service, name: str = "") -> _Supervised:
            return _Supervised(Order(role, str(home.path), settings, name))

        coordinator = start("coordinator")
        stack.push_async_callback(coordinator.stop)
        workers = [start(role) for role in _WORKERS]
        workers += [start("classifier", f"classifier-{n + 1}") for n in range(settings.classifiers)]
        stack.push_async_callback(lambda: asyncio.gather(*(each.stop() for each in workers)))
        try:
            async with asyncio.timeout(START_SECONDS):
                for each in (coordinator, *workers):
                    await each.started()
        except TimeoutError:
            raise Unavailable(f"the agents did not start within {START_SECONDS:.0f} s") from None
        yield


async def _start_server(stack: AsyncExitStack, home: Home, fixed_port: int | None) -> None:
    """On the port that this home used last, so that users' saved settings stay right."""
    port = fixed_port or home.port("xmpp") or 0
    server = _Supervised(Order("xmpp", str(home.path), port=port))
    stack.push_async_callback(server.stop)
    try:
        home.remember_port("xmpp", (await server.started()).port)
    except Unavailable as error:
        if fixed_port or not port:
            raise
        log.warning("%s; taking another, so clients on that port need the new one", error)
        home.remember_port("xmpp", 0)
        await _start_server(stack, home, None)


async def _check_server(home: Home, settings: Settings) -> None:
    """The children wait for a server as long as it takes, so a wrong address must fail here."""
    from nbswarm.xmpp.link import Link
    from nbswarm.xmpp.login import login_for

    link = Link(login_for("miner", home, settings))
    try:
        await link.open(patience=2.0)
    finally:
        await link.close()
