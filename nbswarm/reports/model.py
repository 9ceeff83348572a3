"""A model's tables, with pictures of its distributions and its decision boundary."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from nbcore import ColumnDescription, Description, Model
from nbswarm.reports import plots
from nbswarm.reports.description import description_blocks, main_classes, telling
from nbswarm.reports.document import Block, Detail, Figure, Heading, short
from nbswarm.reports.plots import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_CURVES = 6
MAX_GRID_CLASSES = 200
GRID_SIDE = 60
_CURVES = {"gaussian": "bell curve", "kernel": "kernel density", "poisson": "Poisson distribution"}


def model_blocks(model: Model, about: Description, *, whole: bool = False) -> list[Block]:
    figures = [*curve_figures(model, about), *boundary_figures(model, about)]
    pictures = [Detail([Heading("Distributions"), *figures])] if figures else []
    return [*description_blocks(about, whole=whole), *pictures]


def curve_figures(model: Model, about: Description) -> list[Figure]:
    """None for a tuned model or a tree, which predict from more than one curve for each class."""
    if about.choices or about.branches:
        return []
    return [
        Figure(
            f"The {_CURVES.get(column.kind, 'curve')} of {short(column.name)} in each class.",
            partial(_draw_curves, model=model, column=column, classes=main_classes(about)),
            (3.7, 2.3),
        )
        for column in _numeric(about)[:MAX_CURVES]
    ]


def boundary_figures(model: Model, about: Description) -> list[Figure]:
    """The plane of the two most telling numeric columns, if there are two."""
    pair = _numeric(about)[:2]
    if len(pair) < 2 or not 2 <= len(about.classes) <= MAX_GRID_CLASSES:
        return []
    grid = {column.name: np.linspace(*_extent(column), GRID_SIDE) for column in pair}
    means = np.array([column.means for column in pair]).T[:, None]

    def draw(axes: "Axes") -> None:
        probabilities = model.predict_proba(grid_rows(grid))
        plots.regions(axes, grid, about.classes, probabilities, list(means))

    alone = " when only these two columns are known" * (len(about.columns) > 2)
    return [Figure(f"The decision boundary{alone}. Marks are class means.", draw, (5.4, 3.3))]


def grid_rows(grid: dict[str, Floats]) -> dict[str, Floats]:
    """Every point of a grid, line by line."""
    planes = np.meshgrid(*grid.values())
    return {name: plane.ravel() for name, plane in zip(grid, planes, strict=True)}


def _numeric(about: Description) -> list[ColumnDescription]:
    """Those that can be drawn: a column that never varies has no curve."""
    columns = [column for column in telling(about) if column.means and any(column.variances or ())]
    return [column for column in columns if 0 < np.ptp(_extent(column)) < 1e150]


def _extent(column: ColumnDescription, classes: Sequence[int] | None = None) -> tuple[float, float]:
    chosen = slice(None) if classes is None else list(classes)
    means, spreads = np.array(column.means)[chosen], np.sqrt(column.variances or [])[chosen]
    low, high = float((means - 3.5 * spreads).min()), float((means + 3.5 * spreads).max())
    return (max(low, 0.0) if column.kind == "poisson" else low), high


def _draw_curves(
    axes: "Axes", model: Model, column: ColumnDescription, classes: dict[int, str]
) -> None:
    lines = {}
    for at, name in classes.items():
        # Each class has points of its own, or a narrow bell could fall between two of them.
        x = np.linspace(*_extent(column, [at]), 90)
        x = np.unique(x.round()) if column.kind == "poisson" else x
        with np.errstate(all="ignore"):
            lines[name] = x, _density(model, column, at, x)
    plots.curves(axes, column.name, lines, "probability" if column.kind == "poisson" else "density")


def _density(model: Model, column: ColumnDescription, at: int, x: Floats) -> Floats:
    if column.kind == "gaussian" and column.means and column.variances:
        mean, variance = column.means[at], column.variances[at]
        return np.asarray(np.exp(-((x - mean) ** 2) / variance / 2) / np.sqrt(2 * np.pi * variance))
    # With one cell known the joint is its likelihood times the prior, and with none the prior.
    joint = model.predict_joint_log_proba({column.name: np.append(x, np.nan)})[:, at]
    return np.asarray(np.exp(joint[:-1] - joint[-1]))
