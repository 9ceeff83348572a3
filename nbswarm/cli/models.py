"""Commands that look after stored models: models, rollback, delete, export and import."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nbswarm.cli.app import command
from nbswarm.cli.flags import ModelName
from nbswarm.cli.invocation import Invocation
from nbswarm.cli.output import say, table
from nbswarm.cli.training import show_version
from nbswarm.errors import BadInput

if TYPE_CHECKING:
    from nbswarm.acl.records import Version


@command()
async def models(
    run: Invocation,
    model: Annotated[str | None, typer.Argument(help="List this model's versions.")] = None,
) -> None:
    """List the models at their current versions."""
    async with run.connect() as client:
        if model is None:
            run.show(await client.models(), _list)
        else:
            history = await client.versions(model)
            run.show(history, lambda _: _list(history.versions, history.current))


@command()
async def rollback(run: Invocation, model: ModelName) -> None:
    """Make VERSION current, or else the one that the current one replaced."""
    async with run.connect() as client:
        now = await client.rollback(model)
    run.show(now, lambda _: say(f"{now.model} is at version {now.version}."))


@command()
async def delete(run: Invocation, model: Annotated[str, typer.Argument(metavar="MODEL")]) -> None:
    """Delete a model, with all its versions."""
    async with run.connect() as client:
        gone = await client.delete(model)
    run.show(gone, lambda _: say(f"Deleted {gone.model}."))


@command()
async def export(
    run: Invocation,
    model: ModelName,
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite FILE.")] = False,
) -> None:
    """Write a model to a file that nbcore.load reads."""
    from nbswarm.home import write_private

    if file.is_dir() or not file.absolute().parent.is_dir():
        raise BadInput(f"can't write {file}: give a file name in a folder that exists")
    if file.exists() and not replace:
        raise BadInput(f"{file} exists; use --replace")
    async with run.connect() as client:
        write_private(file.absolute(), await client.export_model(model))
    run.show({"model": model, "file": str(file)}, lambda _: say(f"Wrote {model} to {file}."))


@command("import")
async def import_(
    run: Invocation,
    file: Annotated[Path, typer.Argument(metavar="FILE", exists=True, dir_okay=False)],
    name: Annotated[str | None, typer.Option(help="The model's name [the file's]")] = None,
) -> None:
    """Serve a model from a file that export or a model's save method wrote."""
    async with run.connect() as client:
        run.show(await client.import_model(name or file.stem, file.read_bytes()), show_version)


def _list(versions: list["Version"], current: int | None = None) -> None:
    if not versions:
        say("No models yet. Try: nbswarm train iris")
        return
    table(
        ["model", "version", "rows", "target", "classes", "made", "by"],
        [
            (
                each.model + " (current)" * (each.version == current),
                each.version,
                each.rows,
                each.target,
                len(each.classes),
                time.strftime("%Y-%m-%d %H:%M", time.localtime(each.created)),
                each.origin,
            )
            for each in versions
        ],
    )
