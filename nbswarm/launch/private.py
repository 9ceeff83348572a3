"""The start-if-needed rule: join a running swarm, or start one for the caller alone."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from nbswarm.home import Home
from nbswarm.launch.process import Child, Order
from nbswarm.roles import Service
from nbswarm.settings import Settings

_ROLES: tuple[Service, ...] = ("coordinator", "data-server", "miner", "classifier")


def can_join(home: Home, settings: Settings) -> bool:
    return bool(settings.coordinator or settings.host or settings.jid) or home.is_claimed("up")


@asynccontextmanager
async def swarm_if_needed(home: Home, settings: Settings) -> AsyncIterator[int | None]:
    """Gives the private swarm's XMPP port, or None if there is a swarm to join."""
    if can_join(home, settings):
        yield None
        return
    async with AsyncExitStack() as stack:
        server = Child(Order("xmpp", str(home.path)))
        stack.push_async_callback(server.stop)
        # SPADE takes as long to import as the server takes to start, so do both at once.
        from nbswarm.launch.services import running

        port = (await server.ready()).port
        for role in _ROLES:
            await stack.enter_async_context(running(role, home, settings, own_port=port))
        yield port
