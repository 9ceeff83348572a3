"""Commands for the data server's data sets: datasets, upload and discard."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nbswarm.cli.app import command
from nbswarm.cli.invocation import Invocation
from nbswarm.cli.output import say, table

if TYPE_CHECKING:
    from nbswarm.acl.records import Dataset


@command()
async def datasets(run: Invocation) -> None:
    """List the data sets: bundled, in data folders, and uploaded."""
    async with run.connect() as client:
        run.show(await client.datasets(), _list)


@command()
async def upload(
    run: Invocation,
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    name: Annotated[str | None, typer.Option(help="The data set's name [the file's]")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Replace an earlier upload.")] = False,
) -> None:
    """Keep a file on the data server, as a named data set."""
    async with run.connect() as client:
        kept = await client.upload(file, name, replace=replace, progress=run.progress)
    run.show(kept, lambda _: _list([kept]))


@command()
async def discard(run: Invocation, name: Annotated[str, typer.Argument(metavar="NAME")]) -> None:
    """Remove an uploaded data set."""
    async with run.connect() as client:
        await client.discard(name)
    run.show({"name": name}, lambda _: say(f"Removed {name}."))


def _list(found: list["Dataset"]) -> None:
    table(["name", "from", "file", "bytes"], [(d.name, d.origin, d.file, d.bytes) for d in found])
