"""One service agent, running in this process."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from nbswarm.agents.base import ServiceAgent
from nbswarm.errors import BadInput, Unavailable
from nbswarm.home import Home
from nbswarm.launch.ports import http_listener, http_origin
from nbswarm.roles import Service
from nbswarm.settings import Settings
from nbswarm.xmpp.login import Login, login_for

JOIN_SECONDS = 6.0


@asynccontextmanager
async def running(
    role: Service,
    home: Home,
    settings: Settings,
    name: str = "",
    *,
    patience: float = 2.0,
    own_port: int | None = None,
) -> AsyncIterator[ServiceAgent]:
    """The agent, once the coordinator knows it. `own_port` is a private swarm's XMPP port."""
    async with AsyncExitStack() as stack:
        if role == "coordinator" and own_port is None:
            if not (lock := home.claim("coordinator")):
                raise BadInput(f"a coordinator is running in {home.path} already")
            stack.callback(lock.release)
        login = login_for(role, home, settings, own_port)
        if role == "gateway":
            yield await stack.enter_async_context(_gateway(login, home, settings, name, patience))
        else:
            agent = _make(role, login, home, settings, name, lasting=own_port is None)
            yield await stack.enter_async_context(joined(agent, patience))


@asynccontextmanager
async def joined(agent: ServiceAgent, patience: float) -> AsyncIterator[ServiceAgent]:
    await agent.start(patience)
    try:
        try:
            await asyncio.wait_for(agent.joined(), None if patience == math.inf else JOIN_SECONDS)
        except TimeoutError:
            raise Unavailable(f"{agent.coordinator} does not answer") from None
        yield agent
    finally:
        await agent.stop()


@asynccontextmanager
async def _gateway(
    login: Login, home: Home, settings: Settings, name: str, patience: float
) -> AsyncIterator[ServiceAgent]:
    """The port is taken first, since the agent's card tells of it."""
    from nbswarm.agents.gateway import Gateway
    from nbswarm.client.api import Client
    from nbswarm.web.app import serving
    from nbswarm.web.guard import home_token

    with http_listener(home, settings) as listener:
        agent = Gateway(login, http_origin(listener, settings), home_token(home), name)
        async with joined(agent, patience), serving(agent, Client(agent, home, settings), listener):
            yield agent


def _make(
    role: Service, login: Login, home: Home, settings: Settings, name: str, *, lasting: bool
) -> ServiceAgent:
    """Each role imports only what it needs, which keeps start-up short."""
    if role == "coordinator":
        from nbswarm.agents.coordinator import Coordinator

        return Coordinator(login, home, settings, name, lasting=lasting)
    if role == "data-server":
        from nbswarm.agents.data_server import DataServer
        from nbswarm.store.datasets import check_folders

        return DataServer(login, home, check_folders(settings.data), name)
    if role == "miner":
        from nbswarm.agents.miner import DataMiner

        return DataMiner(login, name)
    from nbswarm.agents.classifier import Classifier

    return Classifier(login, home, name, lasting=lasting)
