"""How well a model predicts: its scores, its mistakes, and how far to trust its probabilities."""

from collections.abc import Sequence
from functools import partial
from heapq import nlargest

from nbcore import Evaluation
from nbswarm.acl.actions import Evaluated
from nbswarm.reports import plots
from nbswarm.reports.document import Block, Cell, Detail, Figure, Heading, Table, Text, short

MAX_MATRIX = 25


def evaluation_blocks(result: Evaluated, sweep: Sequence[Evaluation] = ()) -> list[Block]:
    """`sweep` has scores under other alphas, which are only drawn."""
    best, blocks = result.best, list[Block]()
    if len(result.evaluations) > 1:
        rows = [(f"{each.alpha:g}", each.accuracy, each.log_loss) for each in result.evaluations]
        blocks += [
            Table(["alpha", "accuracy", "log loss"], rows),
            Text(f"With alpha {best.alpha:g}, which has the lowest log loss:"),
        ]
    scores: list[tuple[Cell, ...]] = [
        ("accuracy", best.accuracy, f"the commonest class alone gets {best.baseline:.4f}"),
        ("log loss", best.log_loss, "0 is perfect; confident mistakes cost most"),
    ]
    if best.auc is not None:
        scores.append(("ROC AUC", best.auc, "1 is perfect, and guessing gets 0.5"))
    names = [short(name) for name in best.classes]
    by_class = zip(names, best.precision, best.recall, best.f1, best.support, strict=True)
    figures = [calibration(best)]
    if len({each.log_loss for each in sweep or result.evaluations}) > 1:
        draw = partial(plots.against_alpha, evaluations=sweep or result.evaluations)
        figures.append(Figure("Accuracy and log loss against the smoothing, alpha.", draw))
    return [
        *blocks,
        Table(["score", "value", ""], scores),
        Heading("By class"),
        Table(["class", "precision", "recall", "F1", "rows"], list(by_class)),
        confusion(best),
        Detail([Heading("Calibration" + " and smoothing" * (len(figures) > 1)), *figures]),
    ]


def calibration(scores: Evaluation) -> Figure:
    return Figure(
        "Calibration. Below the dotted line the model is too sure of itself. Numbers count rows.",
        partial(plots.calibration, scores=scores),
    )


def confusion(scores: Evaluation) -> Table:
    names = header = [short(name) for name in scores.classes]
    if len(names) > MAX_MATRIX:
        cells = (
            (rows, true, said)
            for true, line in enumerate(scores.confusion)
            for said, rows in enumerate(line)
            if rows and said != true
        )
        worst = [(names[true], names[said], rows) for rows, true, said in nlargest(15, cells)]
        return Table(["true", "predicted", "rows"], worst, "The commonest mistakes")
    if sum(map(len, names)) > 70:  # number the classes, so that the matrix fits
        header = [str(n) for n in range(1, len(names) + 1)]
        names = [f"{n} {name}" for n, name in zip(header, names, strict=True)]
    lines: list[list[Cell]] = [[names[at], *line] for at, line in enumerate(scores.confusion)]
    return Table(["true \\ predicted", *header], lines, "Confusion matrix", shaded=True)
