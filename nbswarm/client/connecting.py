"""`nbswarm.connect()`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nbswarm.home import Home
from nbswarm.launch.private import swarm_if_needed
from nbswarm.settings import load_settings
from nbswarm.xmpp.login import login_for

if TYPE_CHECKING:
    from nbswarm.client.api import Client


@asynccontextmanager
async def connect(
    home: str | Path | None = None, config: str | Path | None = None, **settings: Any
) -> AsyncIterator["Client"]:
    """A client of the swarm that the settings name, or that `nbswarm up` runs in this home.

    With neither, a private swarm runs on the home's registry until the block ends. Keywords
    override the settings file `config`; the result of `nbswarm account add --json` fits them.
    """
    place = Home(home)
    chosen = load_settings(place, config, **settings)
    async with swarm_if_needed(place, chosen) as port:
        from nbswarm.agents.client import ClientAgent
        from nbswarm.client.api import Client

        agent = ClientAgent(login_for("user", place, chosen, port))
        await agent.start()
        try:
            yield Client(agent, place, chosen)
        finally:
            await agent.stop()
