"""The show command."""

from typing import Annotated

import msgspec
import typer

from nbswarm.cli.app import command
from nbswarm.cli.flags import ModelName
from nbswarm.cli.invocation import Invocation
from nbswarm.cli.rendering import Report, print_blocks, reporting, traced


@command()
async def show(
    run: Invocation,
    model: ModelName,
    top: Annotated[int, typer.Option(min=1, help="Most values or words of each column.")] = 20,
    whole: Annotated[bool, typer.Option("--all", help="Every column and class.")] = False,
    report: Report = None,
) -> None:
    """Show what a model has learned: priors, likelihoods and the most telling columns."""
    async with run.connect() as client:
        from nbcore import from_bytes
        from nbswarm.reports.description import settings_text, typical_row
        from nbswarm.reports.document import Heading, Text, counted
        from nbswarm.reports.explanation import explanation_blocks, verdict
        from nbswarm.reports.model import model_blocks

        with client.conversation() as conversation:
            version = await client.describe(model)
            pinned = f"{version.model}@{version.version}"
            learned = from_bytes(await client.export_model(pinned))
            about = learned.describe(top)
            row = typical_row(about) if report else {}
            example = (await client.predict(pinned, [row], explain=True)) if row else None
        talk = await traced(client, conversation) if report else []

    summary = f"{pinned} predicts {version.target or 'the class'} from "
    summary += f"{counted(len(about.columns), 'column')}, and has learned "
    summary += f"{counted(about.rows, 'row')}. {settings_text(learned.options)}"
    blocks = [Text(summary), *model_blocks(learned, about, whole=whole)]
    result = {"model": version.model, "version": version.version} | msgspec.structs.asdict(about)
    page = list(blocks)
    for worked in (example and example.explanations) or ():
        intro = Text("A made-up row that is typical of the commonest class.")
        page += [Heading("A worked prediction"), intro, *explanation_blocks(worked)]
        page.append(verdict(worked))
    with reporting(run, report, f"The model {pinned}", page + talk):
        run.show(result, lambda _: print_blocks(blocks))
