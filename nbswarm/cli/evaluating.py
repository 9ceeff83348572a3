"""The evaluate command."""

from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer

from nbswarm.cli.app import command
from nbswarm.cli.flags import FEDERATION, MODEL, READING, Source, Target, numbers
from nbswarm.cli.invocation import Invocation
from nbswarm.cli.output import note, say, table
from nbswarm.errors import BadInput

if TYPE_CHECKING:
    from nbcore import Evaluation
    from nbswarm.acl.actions import Evaluated

MAX_MATRIX = 25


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
        result = await client.evaluate(
            source,
            target,
            folds=folds,
            test=test,
            alphas=alphas,
            progress=run.progress,
            **run.options,
        )
    note(result.notes)
    method = f"on {test}" if test else f"by {folds}-fold cross-validation"
    run.show(_flat(result), lambda _: _show(result, method))


def _flat(result: "Evaluated") -> dict[str, Any]:
    """The best alpha's scores at the top, beside every alpha's."""
    return msgspec.structs.asdict(result.best) | msgspec.structs.asdict(result)


def _show(result: "Evaluated", method: str) -> None:
    best = result.best
    say(f"Predicting {result.target} for {best.rows:,} rows, {method}.")
    say()
    if len(result.evaluations) > 1:
        table(
            ["alpha", "accuracy", "log loss"],
            [(f"{each.alpha:g}", each.accuracy, each.log_loss) for each in result.evaluations],
        )
        say()
        say(f"With alpha {best.alpha:g}, which has the lowest log loss:")
    say(f"accuracy  {best.accuracy:.4f}  (the commonest class alone: {best.baseline:.4f})")
    say(f"log loss  {best.log_loss:.4f}")
    if best.auc is not None:
        say(f"ROC AUC   {best.auc:.4f}")
    say()
    _by_class(best)


def _by_class(scores: "Evaluation") -> None:
    names = [str(name) for name in scores.classes]
    table(
        ["class", "precision", "recall", "F1", "rows"],
        zip(names, scores.precision, scores.recall, scores.f1, scores.support, strict=True),
    )
    say()
    if len(names) > MAX_MATRIX:
        say("The confusion matrix is too wide to print; --json has it.")
        return
    rows = zip(names, scores.confusion, strict=True)
    if sum(map(len, names)) > 70:  # number the classes, so that the matrix fits a screen
        rows = zip(
            [f"{n} {name}" for n, name in enumerate(names, 1)], scores.confusion, strict=True
        )
        names = [str(n + 1) for n in range(len(names))]
    table(["true \\ predicted", *names], [(name, *counts) for name, counts in rows])
