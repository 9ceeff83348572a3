"""The evaluate command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer

from nbcore.options import Options
from nbswarm.cli.app import command
from nbswarm.cli.flags import FEDERATION, MODEL, READING, Source, Target, numbers
from nbswarm.cli.invocation import Invocation
from nbswarm.cli.output import note
from nbswarm.cli.rendering import Report, print_blocks, reporting, traced
from nbswarm.errors import BadInput

if TYPE_CHECKING:
    from nbswarm.acl.actions import Evaluated

SWEEP = (0.001, 0.01, 0.1, 0.3, 1.0, 3.0, 10.0, 100.0)  # the alphas that a report draws


@command(flags=[flag for flag in MODEL if flag.name != "alpha"] + FEDERATION + READING)
async def evaluate(
    run: Invocation,
    source: Source,
    target: Target = None,
    folds: Annotated[int | None, typer.Option(help="Stratified folds [5]")] = None,
    test: Annotated[
        str | None, typer.Option(metavar="SOURCE", help="Score on this, in place of folds.")
    ] = None,
    alpha: Annotated[
        list[str] | None,
        typer.Option(metavar="A,A...", help="The smoothing, or several to compare."),
    ] = None,
    report: Report = None,
    name: Annotated[str | None, typer.Option(hidden=True)] = None,  # so train's flags all fit
) -> None:
    """Measure how well a model predicts rows that it has not learned. Stores nothing."""
    if test and folds:
        raise BadInput("give --folds or --test, not both")
    alphas = numbers("--alpha", alpha) if alpha else []
    if not isinstance(alphas, list):
        raise BadInput("--alpha takes numbers without names")
    if len(alphas) == 1:
        run.options["alpha"] = alphas.pop()
    folds = 5 if folds is None else folds
    async with run.connect() as client:
        from nbswarm.reports.description import settings_text
        from nbswarm.reports.document import Detail, Text, notes
        from nbswarm.reports.evaluation import evaluation_blocks

        given = {key: run.options[key] for key in run.options.keys() & Options.__struct_fields__}
        chosen = client.options(given)[0]
        # Private sites release nothing more for the sake of a picture.
        fixed = alphas or chosen.tune or chosen.tree or run.options.get("federated")
        sweeping = bool(report) and not fixed
        with client.conversation() as conversation:
            result = await client.evaluate(
                source,
                target,
                folds=folds,
                test=test,
                alphas=list(dict.fromkeys([chosen.alpha, *SWEEP])) if sweeping else alphas,
                progress=run.progress,
                **run.options,
            )
        talk = await traced(client, conversation) if report else []
    sweep = result.evaluations
    if sweeping:  # the other alphas are only drawn: a report changes no result
        result.evaluations = [each for each in sweep if each.alpha == chosen.alpha]
    note(result.notes)
    method = f"on {test}" if test else f"by {folds}-fold cross-validation"
    summary = Text(f"Predicting {result.target} for {result.best.rows:,} rows, {method}.")
    settings = Text(settings_text(msgspec.structs.replace(chosen, alpha=result.best.alpha)))
    blocks = [summary, Detail([settings, *notes(result.notes)]), *evaluation_blocks(result, sweep)]
    with reporting(run, report, f"Naive Bayes on {Path(source).name}", blocks + talk):
        run.show(_flat(result), lambda _: print_blocks(blocks))


def _flat(result: "Evaluated") -> dict[str, Any]:
    """The best alpha's scores at the top, beside every alpha's."""
    return msgspec.structs.asdict(result.best) | msgspec.structs.asdict(result)
