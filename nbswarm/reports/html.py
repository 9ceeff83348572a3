"""Documents as HTML: escaped, with inline SVG, and with no script, style attribute or link."""

import time
from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from nbcore import Explanation, Model
from nbswarm.acl.actions import Evaluated
from nbswarm.acl.records import Conversation
from nbswarm.reports.document import Block, Cell, Detail, Figure, Heading, Table, Text
from nbswarm.reports.evaluation import evaluation_blocks
from nbswarm.reports.explanation import explanation_blocks, verdict
from nbswarm.reports.model import model_blocks
from nbswarm.reports.sequence import diagram
from nbswarm.reports.svg import svg

STYLE: str = (files("nbswarm.reports") / "static" / "report.css").read_text("utf-8")
SHADES = 5

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("nbswarm.reports"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def model_html(model: Model) -> Markup:
    return fragment(model_blocks(model, model.describe()))


def explanation_html(explanation: Explanation) -> Markup:
    return fragment([*explanation_blocks(explanation), verdict(explanation)])


def evaluation_html(result: Evaluated) -> Markup:
    return fragment(evaluation_blocks(result))


def sequence_html(conversation: Conversation) -> Markup:
    return fragment([conversation])


def fragment(blocks: Iterable[Block]) -> Markup:
    """For a page that has STYLE. Plots are slow to draw: keep them off the event loop."""
    return Markup('<div class="report">\n{}</div>').format(_joined(blocks))


def page(title: str, blocks: Iterable[Block]) -> str:
    """One file that needs nothing else."""
    made = time.strftime("%Y-%m-%d %H:%M")
    return _render("page", title=title, made=made, style=Markup(STYLE), body=_joined(blocks))


def _render(template: str, **values: Any) -> Markup:
    return Markup(_templates.get_template(f"{template}.html").render(values))


def _joined(blocks: Iterable[Block]) -> Markup:
    return Markup("\n").join(map(_block, blocks))


def _block(block: Block) -> Markup:
    match block:
        case Heading(text, level):
            return Markup("<h{0}>{1}</h{0}>").format(level + 1, text)
        case Text(text, style):
            return Markup('<p class="{}">{}</p>').format(style, text)
        case Table(header, rows):
            numeric = [
                bool(rows) and not any(isinstance(row[at], str) for row in rows)
                for at in range(len(header))
            ]
            cells = [[(_text(cell), _shade(block, row, cell)) for cell in row] for row in rows]
            texts = zip(header, *([text for text, _ in row] for row in cells), strict=True)
            width = sum(max(map(len, column)) + 2 for column in texts)
            return _render("table", table=block, numeric=numeric, rows=cells, width=width)
        case Figure(caption):
            half = "half" if block.inches[0] < 4 else "whole"
            shape = Markup('<figure class="{}">{}<figcaption>{}</figcaption></figure>')
            return shape.format(half, svg(block), caption)
        case Detail(blocks):
            return _joined(blocks)
        case Conversation():
            return _render("sequence", diagram=diagram(block))


def _text(cell: Cell) -> str:
    return "" if cell is None else f"{cell:.4f}" if isinstance(cell, float) else str(cell)


def _shade(table: Table, row: Sequence[Cell], cell: Cell) -> str:
    if not table.shaded or not isinstance(cell, int):
        return ""
    total = sum(each for each in row if isinstance(each, int))
    return f"shade{-(-SHADES * cell // total) if cell else 0}"
