"""The plots. Each draws plain numbers on the axes that it is given."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from nbcore import Evaluation
from nbswarm.reports.document import short
from nbswarm.reports.svg import INK

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Floats = NDArray[np.float64]

# Okabe and Ito's colours, which colour-blind readers can tell apart. Dashes and markers do the
# same for a black and white printer.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8c6d31", "#777777"]
DASHES = ["-", "--", "-.", ":"]
MARKERS = "os^Dv<>P"


def label(value: object, limit: int = 24) -> str:
    """Users' text, without the characters that XML can't hold."""
    return "".join(c if c.isprintable() else "\ufffd" for c in short(value, limit))


def colour(at: int) -> str:
    return COLOURS[at % len(COLOURS)]


def _legend(axes: "Axes", handles: Sequence[Any], names: Sequence[object]) -> None:
    texts = [label(name, 20) for name in names]
    across = int(12.5 * axes.figure.bbox.width / axes.figure.dpi) // (
        sum(map(len, texts)) // len(texts) + 6
    )
    axes.figure.legend(handles, texts, loc="outside upper center", ncols=max(1, across))


def curves(
    axes: "Axes", column: str, lines: dict[str, tuple[Floats, Floats]], height: str = "density"
) -> None:
    """Each class's distribution over one column."""
    handles = []
    for at, (x, y) in enumerate(lines.values()):
        handles += axes.plot(x, y, color=colour(at), linestyle=DASHES[at % len(DASHES)])
        axes.fill_between(x, y, color=colour(at), alpha=0.12, linewidth=0)
    axes.set(xlabel=label(column, 45), ylabel=height, ylim=(0, None))
    _legend(axes, handles, list(lines))


def regions(
    axes: "Axes",
    grid: dict[str, Floats],
    classes: Sequence[object],
    probabilities: Floats,
    marks: Sequence[Floats],
) -> None:
    """Where each class wins, from the probabilities of a grid's rows, with each class's marks."""
    (across, xs), (up, ys) = grid.items()
    # Log odds are nearly straight between grid points, so the contours come out smooth.
    logs = np.log(np.maximum(probabilities, 1e-300)).reshape(len(ys), len(xs), -1)
    winners, handles = set(logs.argmax(axis=2).flat), []
    shown = sorted(sorted(range(len(classes)), key=lambda at: at not in winners)[: len(COLOURS)])
    for style, at in enumerate(shown):
        lead = logs[:, :, at] - np.delete(logs, at, axis=2).max(axis=2, initial=-1000)
        if lead.max() > 0:
            axes.contourf(xs, ys, lead, [0, np.inf], colors=[colour(style)], alpha=0.16)
        if lead.max() > 0 > lead.min():
            axes.contour(xs, ys, lead, [0], colors=[INK], linewidths=0.7)
        x, y = marks[at].T
        size = 7 if len(x) == 1 else 3.5
        handles += axes.plot(x, y, MARKERS[style], color=colour(style), markersize=size, mew=0)
    axes.set(xlabel=label(across), ylabel=label(up), xlim=xs[[0, -1]], ylim=ys[[0, -1]])
    _legend(axes, handles, [classes[at] for at in shown])


def bars(axes: "Axes", lengths: Sequence[tuple[str, float]], scale: str) -> None:
    """Bars from the top down. An infinite one runs past all the others, and says so."""
    reach = 1.25 * max((abs(size) for _, size in lengths if math.isfinite(size)), default=0) or 1
    sizes = [max(-reach, min(reach, size)) for _, size in lengths]
    drawn = axes.barh(range(len(sizes)), sizes, 0.65, color=[colour(size < 0) for size in sizes])
    texts = [f"{size:.3g}" if math.isfinite(size) else "certain" for _, size in lengths]
    axes.bar_label(drawn, texts, padding=3)
    axes.set_yticks(range(len(sizes)), [label(name, 36) for name, _ in lengths])
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.axvline(0, color=INK, linewidth=0.6)
    low, high = min(0, *sizes), max(0, *sizes)
    room = 0.17 * (high - low) or 1
    axes.set(xlabel=scale, xlim=(low - room * (low < 0), high + room))
    axes.set_ylim(len(sizes) - 0.4, -0.6)


def bars_inches(how_many: int) -> tuple[float, float]:
    return 6.4, 0.65 + 0.21 * how_many


def calibration(axes: "Axes", scores: Evaluation) -> None:
    said = [each.confidence for each in scores.calibration]
    right = [each.accuracy for each in scores.calibration]
    ideal = axes.plot([0, 1], [0, 1], ":", color=INK, linewidth=0.8)
    found = axes.plot(said, right, "o-", color=colour(0), markersize=4)
    for each in scores.calibration:
        place = each.confidence, each.accuracy
        axes.annotate(
            f"{each.count:,}", place, (0, 5), textcoords="offset points", ha="center", size=7
        )
    axes.set(xlabel="probability given to the answer", ylabel="share of right answers")
    axes.set(xlim=(max(0, min(said) - 0.1), 1.04), ylim=(-0.04, 1.1))
    _legend(axes, [*found, *ideal], ["this model", "ideal"])


def against_alpha(axes: "Axes", evaluations: Sequence[Evaluation]) -> None:
    """Alphas are evenly spaced, since a log scale has no place for 0."""
    ordered = sorted(evaluations, key=lambda each: each.alpha)
    places, second = range(len(ordered)), axes.twinx()
    accuracy = axes.plot(places, [each.accuracy for each in ordered], "o-", color=colour(0), ms=4)
    loss = second.plot(places, [each.log_loss for each in ordered], "s--", color=colour(1), ms=4)
    names = [f"{each.alpha:g}" for each in ordered]
    axes.set_xticks(places, names, rotation=90 * (len(names) > 8))
    axes.set(xlabel="alpha", ylabel="accuracy")
    second.set(ylabel="log loss")
    second.spines["right"].set_visible(True)
    _legend(axes, [*accuracy, *loss], ["accuracy", "log loss"])
