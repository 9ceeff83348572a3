"""A swarm with private sites that lasts for one block, in a home of its own.

A user's account can't be a site, so this never joins the swarm that is running.
"""

import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from nbswarm.agents.client import ClientAgent
from nbswarm.agents.site import Site
from nbswarm.behaviours.releasing import Policy
from nbswarm.client.api import Client
from nbswarm.home import Home
from nbswarm.launch.private import swarm_if_needed
from nbswarm.launch.services import joined
from nbswarm.settings import Settings
from nbswarm.xmpp.login import login_for


@dataclass(frozen=True)
class Consortium:
    client: Client
    folders: dict[str, Path]  # each site's, empty at first
    sites: dict[str, Site]

    def bytes_sent(self, site: str) -> int:
        """The size of all that a site has released so far, by its own log."""
        return sum(release.bytes for release in self.sites[site].log.read())


@asynccontextmanager
async def consortium(parent: Home, names: list[str]) -> AsyncIterator[Consortium]:
    async with AsyncExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(dir=parent.folder("scratch")))
        home, settings = Home(folder), Settings()
        port = await stack.enter_async_context(swarm_if_needed(home, settings))
        folders = {name: home.folder(f"private/{name}") for name in names}
        login = login_for("site", home, settings, port)
        sites = {name: Site(login, home, Policy(name, folders[name])) for name in names}
        for site in sites.values():
            await stack.enter_async_context(joined(site, patience=2.0))
        user = ClientAgent(login_for("user", home, settings, port))
        await user.start()
        stack.push_async_callback(user.stop)
        yield Consortium(Client(user, home, settings), folders, sites)
