"""The kinds of question. Each asks the agents, and gives its answer and its working."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from nbcore import Explanation, Model, from_bytes
from nbswarm.demos.bench import Bench
from nbswarm.demos.scenario import Question
from nbswarm.errors import BadInput, not_found
from nbswarm.reports import plots
from nbswarm.reports.description import main_classes
from nbswarm.reports.document import (
    Block,
    Cell,
    Detail,
    Figure,
    Table,
    Text,
    count,
    counted,
    from_log,
    notes,
    number,
    short,
)
from nbswarm.reports.evaluation import calibration, confusion
from nbswarm.reports.explanation import explanation_blocks, verdict
from nbswarm.reports.model import GRID_SIDE, grid_rows

MAX_TERMS = 8
MAX_MARKS = 300  # of each class
SKETCH_LINES = 15
BRIEF_HEADER = ("question", "class", "prior", "likelihood", "product", "posterior")


@dataclass(frozen=True)
class Answer:
    values: dict[str, Any]
    blocks: list[Block]


async def ask(bench: Bench, question: Question) -> Answer:
    if question.row is not None:
        return await _row(bench, question)
    if question.grid is not None:
        return await _grid(bench, question, question.grid)
    return await _score(bench, question)


async def fetch_model(bench: Bench, question: Question) -> Model:
    return from_bytes(await bench.client.export_model((await bench.model(question)).model))


async def _row(bench: Bench, question: Question) -> Answer:
    version = await bench.model(question)
    row: Any = question.row
    if isinstance(row, dict) and row.keys() <= version.columns.keys():
        row = dict.fromkeys(version.columns) | row  # left out on purpose, so it needs no warning
    result = await bench.client.predict(version.model, [row], explain=True)
    (worked,) = result.explanations or []
    joint = np.exp(worked.log_joint)
    values = {
        "classes": result.classes,
        "label": result.labels[0],
        "probabilities": result.probabilities[0].tolist(),
        "priors": np.exp(worked.log_prior).tolist(),
        "joint": joint.tolist(),
        "evidence": float(joint.sum()),
    }
    blocks = notes(result.notes)
    if question.words:
        values["words"], tables = _words(await fetch_model(bench, question), worked)
        blocks += tables
    if question.brief:
        return Answer(values, [*blocks, _brief(question.text or question.name, worked)])
    return Answer(values, [*blocks, *explanation_blocks(worked, MAX_TERMS), verdict(worked)])


def _brief(title: str, worked: Explanation) -> Table:
    rows: list[list[Cell]] = []
    for at, name in enumerate(worked.classes):
        likelihood = math.fsum(term.log_likelihood[at] for term in worked.terms)
        logs = worked.log_prior[at], likelihood, worked.log_joint[at]
        posterior = number(worked.probabilities[at])
        rows.append(["" if at else title, short(name), *map(from_log, logs), posterior])
    return Table(BRIEF_HEADER, rows)


def _words(model: Model, worked: Explanation) -> tuple[dict[str, Any], list[Block]]:
    """Bayes' rule for each word on its own."""
    about = model.describe(top=2**31)
    lines = {
        (column.name, line.value): line
        for column in about.columns
        if column.kind == "text"
        for line in column.values
    }
    words: dict[str, Any] = {}
    for term in worked.terms:
        if line := lines.get((term.column, term.value)):
            joint = np.multiply(about.priors, line.likelihoods)
            words[term.value] = {
                "counts": line.counts,
                "p_word": float(joint.sum()),
                "p_word_given_class": line.likelihoods,
                "p_class_given_word": (joint / (joint.sum() or 1)).tolist(),
            }
    classes = main_classes(about)
    rows: list[list[Cell]] = [
        [
            *([short(word), number(found["p_word"])] if at == min(classes) else ["", None]),
            short(name),
            count(found["counts"][at]),
            number(found["p_word_given_class"][at]),
            number(found["p_class_given_word"][at]),
        ]
        for word, found in words.items()
        for at, name in classes.items()
    ]
    header = ["word", "P(word)", "class", "count", "P(word | class)", "P(class | word)"]
    return words, [Table(header, rows, "Each word on its own")]


async def _score(bench: Bench, question: Question) -> Answer:
    scores = await bench.score(question)
    wrong = scores.rows - int(np.trace(scores.confusion))
    fields = "classes", "rows", "accuracy", "log_loss", "confusion"
    values = {"wrong": wrong} | {field: getattr(scores, field) for field in fields}
    answer = f"Answer: {wrong:,} of {scores.rows:,} wrong, an accuracy of {scores.accuracy:.4f}."
    return Answer(
        values, [confusion(scores), Detail([calibration(scores)]), Text(answer, "answer")]
    )


async def _grid(bench: Bench, question: Question, names: tuple[str, str]) -> Answer:
    version = await bench.model(question)
    numeric = [name for name in version.columns if bench.rows[name].dtype.is_numeric()]
    for name in names:
        if name not in numeric:
            raise not_found("column of numbers", name, numeric)
    known = bench.rows.drop_nulls(list(names))
    if names[0] == names[1] or min(known[name].n_unique() for name in names) < 2:
        raise BadInput("a grid needs two different columns whose values vary")
    grid = {name: _axis(known[name].to_numpy()) for name in names}
    result = await bench.client.predict(version.model, grid_rows(grid))
    classes = result.classes
    winners = result.probabilities.argmax(axis=1).reshape(GRID_SIDE, GRID_SIDE)
    marks = [
        known.filter(pl.col(bench.target) == name).select(names).head(MAX_MARKS).to_numpy()
        for name in classes
    ]
    figure = Figure(
        "The decision boundary, with the training rows.",
        partial(
            plots.regions,
            grid=grid,
            classes=classes,
            probabilities=result.probabilities,
            marks=marks,
        ),
        (5.6, 3.9),
        _sketch(winners, classes, names),
    )
    sizes = np.bincount(winners.ravel(), minlength=len(classes)).tolist()
    values = {
        "classes": classes,
        "grid": {name: axis.tolist() for name, axis in grid.items()},
        "winners": winners.tolist(),
        "regions": sum(map(bool, sizes)),
    }
    shares = ", ".join(f"{name} takes {n:,}" for name, n in zip(classes, sizes, strict=True) if n)
    answer = Text(f"Answer: of {counted(winners.size, 'grid point')}, {shares}.", "answer")
    return Answer(values, [figure, answer])


def _axis(values: plots.Floats) -> plots.Floats:
    margin = 0.1 * np.ptp(values)
    return np.linspace(values.min() - margin, values.max() + margin, GRID_SIDE)


def _sketch(winners: Any, classes: list[Any], names: tuple[str, str]) -> list[str]:
    signs = ".#o+x*=%".ljust(len(classes), "?")
    lines = ["".join(signs[at] for at in line) for line in winners[:: -GRID_SIDE // SKETCH_LINES]]
    key = "   ".join(f"{signs[at]} {short(classes[at])}" for at in np.unique(winners))
    return [*lines, f"{key}   ({names[0]} across, {names[1]} up)"]
