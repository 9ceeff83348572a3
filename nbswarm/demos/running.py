"""Running a scenario through the agents, and telling its story."""

from contextlib import AsyncExitStack
from dataclasses import replace

import polars as pl

from nbcore import InputError
from nbswarm.client.api import Client
from nbswarm.demos.bench import Bench
from nbswarm.demos.marking import mistakes
from nbswarm.demos.outcome import Outcome
from nbswarm.demos.questions import BRIEF_HEADER, ask, fetch_model
from nbswarm.demos.scenario import Question, Scenario
from nbswarm.errors import BadInput
from nbswarm.reports.description import likelihoods, priors
from nbswarm.reports.document import Block, Detail, Heading, Table, Text, counted, notes, short
from nbswarm.reports.model import boundary_figures, curve_figures
from nbswarm.reports.sequence import diagram

WHOLE_ROWS, FIRST_ROWS, FIRST_COLUMNS = 15, 4, 7


async def run(client: Client, scenario: Scenario, *, alone: bool = True) -> Outcome:
    """A scenario that runs `alone` has room for its conversation and its model's tables."""
    try:
        async with AsyncExitStack() as cleanup:
            bench = Bench(client, scenario, cleanup)
            await bench.load()
            return await _outcome(bench, scenario, alone)
    except (BadInput, InputError) as error:
        raise BadInput(f"{scenario.path.name}: {error}") from None


async def _outcome(bench: Bench, scenario: Scenario, alone: bool) -> Outcome:
    content = scenario.content
    first, *others = content.question
    with bench.client.conversation() as conversation:
        answers = [await ask(bench, first)]
    answers += [await ask(bench, question) for question in others]
    learned = await _learned(bench, content.question, alone)

    blocks: list[Block] = [*_paragraphs(content.about), _data(bench.rows, bench.target)]
    blocks += notes(dict.fromkeys(bench.notes))
    for traced in await bench.client.trace(conversation):
        if alone or content.conversation:
            blocks += [Heading("What the agents said"), traced]
        else:
            blocks += notes([diagram(traced).summary])
    blocks += learned

    ok, values = True, {}
    for question, answer in zip(content.question, answers, strict=True):
        values[question.name] = answer.values
        if not question.brief:
            blocks.append(Heading(question.text or f"Question {question.name}"))
        for block in answer.blocks:
            _add(blocks, block)
        for line in mistakes(question.expect, answer.values):
            blocks.append(Text(f"Not as expected in question {question.name}: {line}.", "wrong"))
            ok = False
    return Outcome(scenario.name, ok, values, blocks + _paragraphs(content.note), content.title)


async def _learned(bench: Bench, questions: list[Question], alone: bool) -> list[Block]:
    model = await fetch_model(bench, questions[0])
    about = model.describe(top=10)
    figures = curve_figures(model, about)
    if not any(question.grid for question in questions):
        figures += boundary_figures(model, about)
    blocks = [Heading("What the classifier learned"), *notes(about.notes)]
    blocks += [*priors(about), *likelihoods(about), *figures]
    return blocks if alone else [Detail(blocks)]


def _add(blocks: list[Block], block: Block) -> None:
    """Brief answers that follow each other share a table."""
    last = blocks[-1]
    if not (isinstance(block, Table) and block.header == BRIEF_HEADER):
        blocks.append(block)
    elif isinstance(last, Table) and last.header == BRIEF_HEADER:
        blocks[-1] = replace(last, rows=[*last.rows, *block.rows])
    else:
        blocks += [Heading("Side by side"), block]


def _paragraphs(text: str) -> list[Block]:
    return [Text(" ".join(part.split())) for part in text.split("\n\n") if part.strip()]


def _data(rows: pl.DataFrame, target: str) -> Table:
    features = rows.drop(target).columns
    shown = pl.DataFrame([rows[name] for name in [*features[:FIRST_COLUMNS], target]])
    caption = f"The data: {counted(len(rows), 'row')} of {counted(len(features), 'column')}"
    if len(rows) > WHOLE_ROWS:
        shown = shown.gather_every(-(-len(rows) // FIRST_ROWS))
    if shown.shape != rows.shape:
        caption += ", in part"
    cells = [[_cell(value) for value in row] for row in shown.iter_rows()]
    return Table([short(name) for name in shown.columns], cells, caption)


def _cell(value: object) -> str:
    return "" if value is None else short(f"{value:g}" if isinstance(value, float) else value, 60)
