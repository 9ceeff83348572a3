"""Commands that run the swarm: up, agent and status."""

import math
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nbswarm.cli.app import command
from nbswarm.cli.flags import READING
from nbswarm.cli.invocation import Invocation
from nbswarm.cli.output import note, say, table
from nbswarm.errors import BadInput, Unavailable
from nbswarm.roles import Service

if TYPE_CHECKING:
    from nbswarm.acl.actions import SwarmStatus
    from nbswarm.agents.site import Site

Data = Annotated[
    list[Path] | None, typer.Option(metavar="DIR", help="A folder whose files become data sets.")
]


@command()
async def up(
    run: Invocation,
    data: Data = None,
    classifiers: Annotated[int | None, typer.Option(help="How many to run [1]")] = None,
    port: Annotated[int | None, typer.Option(help="The XMPP port [the last one used]")] = None,
    http_port: Annotated[int | None, typer.Option(help="The gateway's port [likewise]")] = None,
) -> None:
    """Run the whole swarm in the foreground, until Ctrl-C."""
    from nbswarm.launch.supervisor import swarm

    home, settings = run.place(
        data=_folders(data), classifiers=classifiers, port=port, http_port=http_port
    )
    async with swarm(home, settings), run.connect() as client:
        run.show(await client.status(), _ready)
        await _until_stopped()


@command(flags=READING)
async def agent(
    run: Invocation,
    role: Annotated[Service, typer.Argument(metavar="ROLE")],
    name: Annotated[str, typer.Option(help="How the agent is listed.")] = "",
    data: Data = None,
    private: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Make a miner a site, whose rows in DIR stay with it."),
    ] = None,
    min_count: Annotated[
        int | None, typer.Option(min=1, help="A site withholds what fewer of its rows hold [5]")
    ] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for a swarm that is not up.")] = False,
) -> None:
    """Run one agent in a swarm: coordinator, data-server, miner, classifier or gateway."""
    from nbswarm.launch.private import can_join

    home, settings = run.place(data=_folders(data))
    if private and not (role == "miner" and name):
        raise BadInput("a site is started with: nbswarm agent miner --name NAME --private DIR")
    if not private and (min_count or run.options):
        raise BadInput("--min-count and the flags on reading files are for a site: add --private")
    if private and not private.expanduser().is_dir():
        raise BadInput(f"--private takes a folder of data files, and {private} is not one")
    if not can_join(home, settings):
        raise Unavailable(f"no swarm is running in {home.path}; start one with: nbswarm up")
    from nbswarm.launch.services import joined, running

    patience = math.inf if wait else 2.0
    if private:
        service = joined(_site(run, name, private, min_count), patience)
    else:
        service = running(role, home, settings, name, patience=patience)
    async with service as started:
        jid = started.messenger.jid
        run.show({"jid": jid, "role": role}, lambda _: say(f"{role} ready as {jid}"))
        await _until_stopped()


@command()
async def status(run: Invocation) -> None:
    """List the agents, and the dashboard's address."""
    async with run.connect() as client:
        run.show(await client.status(), _agents)


def _site(run: Invocation, name: str, folder: Path, min_count: int | None) -> "Site":
    from nbswarm.agents.site import Site
    from nbswarm.behaviours.releasing import MIN_COUNT, Policy
    from nbswarm.client.api import read_options
    from nbswarm.xmpp.login import login_for

    home, settings = run.place()
    folder, read = folder.expanduser().absolute(), read_options(run.options)
    policy = Policy(name, folder, min_count or MIN_COUNT, read, lambda line: note([line]))
    site = Site(login_for("site", home, settings), home, policy)
    note([f"what this site releases is logged in {site.log.path}"])
    return site


def _folders(paths: list[Path] | None) -> list[str] | None:
    return [str(path.absolute()) for path in paths] if paths else None


async def _until_stopped() -> None:
    import asyncio

    with suppress(asyncio.CancelledError):  # being told to stop is how a server succeeds
        await asyncio.Future()
    if task := asyncio.current_task():
        task.uncancel()


def _agents(swarm: "SwarmStatus") -> None:
    table(
        ["role", "name", "address", "load", "served"],
        [
            (card.role + " (site)" * card.private, card.name, card.jid, card.load, card.served)
            for card in swarm.agents
        ],
    )
    if swarm.url:
        say(f"dashboard: {swarm.url}/#token={swarm.token}")


def _ready(swarm: "SwarmStatus") -> None:
    _agents(swarm)
    say("The swarm is ready. Ctrl-C stops it.")
