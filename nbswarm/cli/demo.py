"""The demo command."""

from typing import TYPE_CHECKING, Annotated

import typer

from nbswarm.cli.app import command
from nbswarm.cli.invocation import Invocation
from nbswarm.cli.output import table
from nbswarm.cli.rendering import Report, print_blocks, reporting
from nbswarm.errors import SwarmError

if TYPE_CHECKING:
    from nbswarm.demos.outcome import Outcome
    from nbswarm.reports.document import Block

FEDERATED = "federated"  # it starts a swarm of its own, so it runs only when it is named


@command()
async def demo(
    run: Invocation,
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME | FILE]...")] = None,
    list_: Annotated[bool, typer.Option("--list", help="Describe the scenarios.")] = False,
    report: Report = None,
) -> None:
    """Run the course's scenarios through the agents, or a scenario file of your own."""
    if list_:
        _list(run)
        return
    outcomes = await _outcomes(run, list(dict.fromkeys(names or ())))
    results = [{"name": each.name, "ok": each.ok, "answers": each.answers} for each in outcomes]
    blocks = [block for each in outcomes for block in _chapter(each)]
    summary = _summary(outcomes) if len(outcomes) > 1 else []
    title, page = "Naive Bayes as a multi-agent system", summary + blocks
    if not summary:
        title, page = outcomes[0].title or outcomes[0].name, outcomes[0].blocks
    with reporting(run, report, title, page):
        run.show(results, lambda _: print_blocks(blocks + summary))
    if failed := [each.name for each in outcomes if not each.ok]:
        raise SwarmError(f"not every answer was the expected one in {', '.join(failed)}")


async def _outcomes(run: Invocation, names: list[str]) -> list["Outcome"]:
    from nbswarm.demos.scenario import COURSE, find

    names = names or list(COURSE)
    scenarios = {name: find(name, (FEDERATED,)) for name in names if name != FEDERATED}
    done = {}
    if scenarios:
        async with run.connect() as client:
            from nbswarm.demos import running

            for name, scenario in scenarios.items():
                done[name] = await running.run(client, scenario, alone=len(names) == 1)
    if FEDERATED in names:
        from nbswarm.demos import federated

        done[FEDERATED] = await federated.run(run.place()[0])
    return [done[name] for name in names]


def _list(run: Invocation) -> None:
    from nbswarm.demos import federated
    from nbswarm.demos.scenario import COURSE, find

    titles = {name: find(name).content.title for name in COURSE} | {FEDERATED: federated.SUMMARY}
    listed = [{"name": name, "title": title} for name, title in titles.items()]
    run.show(listed, lambda _: table(["name", "what it shows"], titles.items()))


def _chapter(outcome: "Outcome") -> list["Block"]:
    from nbswarm.reports.document import Heading

    title = f"{outcome.title} ({outcome.name})" if outcome.title else outcome.name
    return [Heading(title, 1), *outcome.blocks]


def _summary(outcomes: list["Outcome"]) -> list["Block"]:
    from nbswarm.reports.document import Heading, Table

    rows = [(each.name, each.title, "as expected" if each.ok else "WRONG") for each in outcomes]
    return [Heading("Summary", 1), Table(["scenario", "what it shows", "answers"], rows)]
