"""The predict command."""

import os
from collections.abc import AsyncGenerator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nbswarm.cli.app import command
from nbswarm.cli.flags import READING, ModelName
from nbswarm.cli.invocation import Invocation
from nbswarm.cli.output import note, say, table
from nbswarm.cli.rendering import Report, print_blocks, reporting
from nbswarm.errors import BadInput

if TYPE_CHECKING:
    from nbswarm.acl.actions import Prediction
    from nbswarm.behaviours.predicting import Result
    from nbswarm.client.api import Client
    from nbswarm.reports.document import Block

SHOWN_ROWS = 50
SHOWN_CLASSES = 8
WORKED_ROWS = 5
CHECKED_CELLS = 20_000  # of a file, times its classes, are checked for unseen values


@command(flags=READING)
async def predict(
    run: Invocation,
    model: ModelName,
    rows: Annotated[list[str], typer.Argument(metavar="FILE | COL=VALUE...")],
    explain: Annotated[
        bool, typer.Option("--explain", help="Work the first rows through Bayes' rule.")
    ] = False,
    output: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Write the rows with their answers: CSV, Parquet, Excel."
        ),
    ] = None,
    report: Report = None,
) -> None:
    """Classify the rows of a file, or one row."""
    is_file = len(rows) == 1 and ("=" not in rows[0] or os.path.exists(rows[0]))  # noqa: PTH110
    if is_file and not os.path.exists(rows[0]):  # noqa: PTH110
        raise BadInput(f"there is no file {rows[0]}; a single row is given as COL=VALUE")
    row = None if is_file else _row(rows)
    if output:
        from nbswarm.tables.writer import check_output

        check_output(output)
        if is_file and output.exists() and output.samefile(rows[0]):
            raise BadInput(f"--output {output} would replace the file that is being classified")
    explain = explain or bool(report)
    async with run.connect() as client:
        if row:
            answers = _one_row(run, client, model, row, explain)
        else:
            answers = _file(run, client, model, Path(rows[0]), explain)
        result, count = await _gather(answers, output, keep_all=run.json)
    note(result.notes)
    page = _working(result, count) if report else []
    with reporting(run, report, f"Predicted by {result.model}@{result.version}", page):
        run.show(result.as_content(), lambda shown: _show(shown, count, output))


Answers = AsyncGenerator[tuple[Any, "Result"]]  # rows as the user wrote them, and their result


def _row(cells: list[str]) -> dict[str, str]:
    row: dict[str, str] = {}
    for cell in cells:
        column, equals, value = cell.partition("=")
        if not equals:
            raise BadInput(f"{cell!r} is not COL=VALUE; quote a value that has spaces")
        if column in row:
            raise BadInput(f"the column {column!r} is given twice")
        row[column] = value
    return row


async def _one_row(
    run: Invocation, client: "Client", model: str, row: dict[str, str], explain: bool
) -> Answers:
    from nbswarm.tables.numerals import settled

    read = client.options(run.options)[1]
    cells = {
        column: None if value.strip() in read.missing else settled(value, read.decimal)
        for column, value in row.items()
    }
    result = await client.predict(model, [cells], explain=True)
    result.notes = [*result.notes, *_unseen(result)]
    result.explanations = result.explanations if explain else None
    yield [row], result


def _unseen(result: "Result") -> list[str]:
    """Name columns with no value that the model knows: a typo, another order or encoding."""
    from nbswarm.tables.names import listed

    terms = [term for worked in result.explanations or [] for term in worked.terms]
    known = {term.column for term in terms if not term.skipped}
    unseen = {
        term.column: f"{term.column}={term.value}"
        for term in reversed(terms)
        if term.skipped == "unseen in training" and term.column not in known
    }
    values = list(reversed(unseen.values()))
    return [f"unseen in training, so of no help: {listed(values)}"] if values else []


async def _file(
    run: Invocation, client: "Client", model: str, path: Path, explain: bool
) -> Answers:
    from nbswarm.acl.content import Progress
    from nbswarm.tables.options import Expect
    from nbswarm.tables.reader import read_questions
    from nbswarm.threads import in_thread, unblocked

    about = await client.describe(model)
    pinned = f"{about.model}@{about.version}"  # one file is answered by one version
    expect = Expect(about.columns, about.target, about.classes)
    read, scratch = client.options(run.options)[1], client.home.folder("scratch")
    run.progress(Progress(f"reading {path.name}"))
    with await in_thread(read_questions, path, read, expect, scratch=scratch) as questions:
        done, unseen = 0, list[str]()
        async for original, features in unblocked(questions.batches()):
            result = await client.predict(pinned, features, explain=explain and run.json)
            if explain and not run.json and done < WORKED_ROWS:
                first = features.head(WORKED_ROWS - done)
                result.explanations = (
                    await client.predict(pinned, first, explain=True)
                ).explanations
            if not done and "categorical" in about.columns.values():
                sample = features.head(CHECKED_CELLS // len(about.columns) // len(about.classes))
                if len(sample):
                    unseen = _unseen(await client.predict(pinned, sample.head(50), explain=True))
            result.notes = questions.notes + unseen  # the result's own lack the file's name
            done += len(features)
            run.progress(Progress("predicting", done, questions.rows))
            yield original, result


async def _gather(answers: Answers, output: Path | None, *, keep_all: bool) -> tuple["Result", int]:
    """The results to show, and how many rows there were. The rest only pass through."""
    from nbswarm.behaviours.predicting import Result

    kept: list[Result] = []
    count = 0

    async def counted() -> Answers:
        nonlocal count
        async for original, result in answers:
            if keep_all or count < SHOWN_ROWS:
                kept.append(result)
            count += len(result.labels)
            yield original, result

    if output:
        await _write(output, counted())
    else:
        async for _ in counted():
            pass
    whole = Result.joined(kept)
    if not keep_all:
        whole.labels = whole.labels[:SHOWN_ROWS]
        whole.probabilities = whole.probabilities[:SHOWN_ROWS]
    return whole, count


async def _write(output: Path, answers: Answers) -> None:
    from itertools import chain

    from nbswarm.tables.packing import as_frame
    from nbswarm.tables.writer import write_predictions
    from nbswarm.threads import blocking, in_thread

    first = await anext(answers)
    async with blocking(answers) as rest:
        batches = (
            (as_frame(original), result.labels, result.probabilities)
            for original, result in chain([first], rest)
        )
        await in_thread(write_predictions, output, batches, first[1].classes)


def _working(result: "Prediction | Result", count: int) -> list["Block"]:
    from nbswarm.reports.document import Heading, notes
    from nbswarm.reports.explanation import explanation_blocks, verdict

    blocks: list[Block] = []
    for place, worked in enumerate((result.explanations or [])[:WORKED_ROWS], 1):
        blocks += [Heading(f"Row {place}")] * (count > 1)
        blocks += [*explanation_blocks(worked), verdict(worked)]
    rest = f"These are the first {WORKED_ROWS} rows; --explain --json works them all."
    return blocks + notes([rest] * (count > WORKED_ROWS))


def _show(shown: "Prediction", count: int, output: Path | None) -> None:
    from nbswarm.tables.names import counted

    source = f"{shown.model}@{shown.version}"
    if shown.explanations:
        print_blocks(_working(shown, count))
        if count == 1 and not output:
            return
        say()
    pairs = list(zip(shown.labels, shown.probabilities, strict=True))
    if output:
        say(f"Wrote {counted(count, 'row')}, classified by {source}, to {output}")
    elif count == 1:
        say(f"{shown.labels[0]}  (by {source})")
        say()
        ranked = sorted(zip(shown.classes, pairs[0][1], strict=True), key=lambda pair: -pair[1])
        table(["class", "probability"], [(str(name), p) for name, p in ranked[:SHOWN_ROWS]])
    else:
        wide = len(shown.classes) > SHOWN_CLASSES
        header = ["probability"] if wide else [f"P({name})" for name in shown.classes]
        table(
            ["row", "label", *header],
            [(n, str(label), *([max(p)] if wide else p)) for n, (label, p) in enumerate(pairs, 1)],
        )
        rest = "; --output FILE or --json gives them all" if count > len(pairs) else ""
        say(f"{count:,} rows, classified by {source}{rest}")
