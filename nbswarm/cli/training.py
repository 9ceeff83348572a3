"""Commands that learn: train and update."""

from typing import TYPE_CHECKING, Annotated

import typer

from nbswarm.cli.app import command
from nbswarm.cli.flags import FEDERATION, MODEL, READING, Source, Target
from nbswarm.cli.invocation import Invocation
from nbswarm.cli.output import note, say, table

if TYPE_CHECKING:
    from nbswarm.acl.records import Version

SHOWN = 40


@command(flags=MODEL + FEDERATION + READING)
async def train(
    run: Invocation,
    source: Source,
    target: Target = None,
    name: Annotated[str | None, typer.Option(help="The model's name [the source's]")] = None,
) -> None:
    """Learn a model from a file or a data set."""
    async with run.connect() as client:
        version = await client.train(source, target, name, progress=run.progress, **run.options)
    note(version.notes)
    run.show(version, show_version)


@command(flags=READING)
async def update(
    run: Invocation, model: Annotated[str, typer.Argument(metavar="MODEL")], source: Source
) -> None:
    """Learn more rows, as a new version of a model."""
    async with run.connect() as client:
        version = await client.update(model, source, progress=run.progress, **run.options)
    note(version.notes)
    run.show(version, show_version)


def show_version(about: "Version") -> None:
    say(f"{about.model}@{about.version} has learned {about.rows:,} rows.")
    classes = ", ".join(map(str, about.classes[:SHOWN])) + ", ..." * (len(about.classes) > SHOWN)
    say(f"Target: {about.target}, with {len(about.classes)} classes: {classes}")
    if about.sites:
        say("Sites: " + ", ".join(f"{site} ({rows:,} rows)" for site, rows in about.sites.items()))
    say()
    table(["column", "kind"], list(about.columns.items())[:SHOWN])
    if len(about.columns) > SHOWN:
        say(f"and {len(about.columns) - SHOWN:,} more columns; --json lists them all")
