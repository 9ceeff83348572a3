"""What a model has learned, as tables."""

from collections.abc import Sequence

import msgspec

from nbcore import ColumnDescription, Description, Options
from nbcore.reports import Value
from nbswarm.reports.document import (
    Block,
    Cell,
    Heading,
    Table,
    Text,
    count,
    counted,
    largest,
    notes,
    number,
    short,
)

MAX_CLASSES = 6
MAX_COLUMNS = 15
MAX_PRIORS = 30
MAX_CHOICES = 40
_POOLED = ("multinomial", "complement")  # such columns are the outcomes of one distribution


def telling(about: Description, limit: int | None = None) -> list[ColumnDescription]:
    """The columns that tell most about the class, the most telling first."""
    places = {name: place for place, name in enumerate(about.ranking)}
    return sorted(about.columns, key=lambda column: places.get(column.name, len(places)))[:limit]


def main_classes(about: Description, limit: int | None = MAX_CLASSES) -> dict[int, str]:
    """The names of the commonest classes, by place."""
    return {at: str(about.classes[at]) for at in largest(about.class_counts, limit)}


def settings_text(options: Options) -> str:
    """Alpha, unless tuning chooses it, and whatever else is not the default."""
    unsaid = Options().alpha if options.tune else -1
    usual = msgspec.structs.asdict(Options(alpha=unsaid, columns=options.columns))
    given = msgspec.structs.asdict(options).items()
    changed = [f"{name} = {short(value, 80)}" for name, value in given if value != usual[name]]
    return f"Settings: {', '.join(changed)}."


def typical_row(about: Description) -> dict[str, str | float]:
    """Usual values of the commonest class, in the most telling columns."""
    (at,) = main_classes(about, 1)
    row: dict[str, str | float] = {}
    for column in telling(about, MAX_COLUMNS):
        usual = sorted(column.values, key=lambda value: -value.counts[at])
        if column.means:
            mean = column.means[at]
            row[column.name] = round(mean) if column.kind == "poisson" else float(number(mean))
        elif usual and column.kind in _POOLED:
            row[column.name] = round(usual[0].counts[at] / about.class_counts[at])
        elif usual and column.kind != "binned":  # a bin's name is not a value
            words = usual[: 5 if column.kind == "text" else 1]
            row[column.name] = " ".join(value.value for value in words)
    return row


def description_blocks(about: Description, *, whole: bool = False) -> list[Block]:
    """Unless `whole`, a large model is cut down to its main classes and columns."""
    ranked = telling(about, None if whole else MAX_COLUMNS)
    effects = [(short(column.name), column.kind, column.effect) for column in ranked]
    return [
        *notes(about.notes),
        *_choices(about, whole),
        *_tree(about, whole),
        Heading("The classes"),
        *priors(about, whole=whole),
        Heading("The most telling columns"),
        Table(["column", "kind", "bits about the class"], effects),
        Heading("Likelihoods"),
        *likelihoods(about, whole=whole),
    ]


def _choices(about: Description, whole: bool) -> list[Block]:
    if not about.choices:
        return []
    shown = {column.name for column in telling(about, None if whole else MAX_CHOICES)}
    rows: list[list[Cell]] = [
        [short(own.column), own.treatment, own.alpha and number(own.alpha), number(own.weight)]
        for own in about.choices
        if own.column in shown
    ]
    redundant = [
        f"{short(own.column)} (repeats {short(own.echoes)})" for own in about.choices if own.echoes
    ]
    named = redundant[: None if whole else MAX_CHOICES]
    rest = f" and {counted(len(redundant) - len(named), 'other')}" * (len(named) < len(redundant))
    return [
        Heading("What tuning chose"),
        Table(["column", "treatment", "alpha", "weight"], rows),
        *_cut(len(rows), len(about.choices), "most telling", "columns"),
        Text("A weight of 1 is a full vote, as in plain Naive Bayes, and 0 is none.", "note"),
        Text(f"Played down as redundant: {', '.join(named) or 'none'}{rest}."),
    ]


def _tree(about: Description, whole: bool) -> list[Block]:
    if not about.branches:
        return []
    classes = main_classes(about, None if whole else MAX_CLASSES)
    rows: list[list[Cell]] = []
    for branch in about.branches:
        column, cells = branch.path[-1]
        name = "· " * (len(branch.path) - 1) + f"{short(column)} = {short(cells)}"
        counts = (count(branch.class_counts[at]) for at in classes)
        rows.append([name, "leaf" if branch.leaf else "split", *counts])
    header = ["branch", "", *(short(name, 24) for name in classes.values())]
    about_root = (
        "Each branch has a Naive Bayes model of its own rows. The tables below are those of all "
        "rows, which answer when the first split can't be followed."
    )
    return [Heading("The tree"), Table(header, rows, "Rows by class"), Text(about_root, "note")]


def priors(about: Description, *, whole: bool = False) -> list[Block]:
    shown = main_classes(about, None if whole else MAX_PRIORS)
    rows = [
        (short(name), count(about.class_counts[at]), number(about.priors[at]))
        for at, name in shown.items()
    ]
    cut = _cut(len(shown), len(about.classes), "commonest", "classes")
    return [Table(["class", "rows", "prior"], rows, "Rows and priors"), *cut]


def likelihoods(about: Description, *, whole: bool = False) -> list[Block]:
    classes = main_classes(about, None if whole else MAX_CLASSES)
    classes = {at: short(name, 24) for at, name in classes.items()}
    chosen = {id(column) for column in telling(about, None if whole else MAX_COLUMNS)}
    columns = [column for column in about.columns if id(column) in chosen]
    blocks = _cut(len(classes), len(about.classes), "commonest", "classes")
    blocks += _cut(len(columns), len(about.columns), "most telling", "columns")
    if numeric := [column for column in columns if column.means is not None]:
        blocks.append(_moments(numeric, classes))
    for kind in _POOLED:
        if values := [value for each in columns if each.kind == kind for value in each.values]:
            blocks += _frequencies(f"The {kind} columns", "column", values, classes)
    for column in columns:
        if column.values and column.kind not in _POOLED:
            noun = "word" if column.kind == "text" else "value"
            title = short(column.name)
            if len(column.values) < column.distinct:
                title += f", the {len(column.values)} most telling of "
                title += counted(column.distinct, noun)
            blocks += _frequencies(title, noun, column.values, classes)
    return blocks


def _cut(shown: int, total: int, which: str, what: str) -> list[Block]:
    text = f"Shown: the {shown} {which} of {total:,} {what}."
    return [Text(text, "note")] if shown < total else []


def _moments(columns: list[ColumnDescription], classes: dict[int, str]) -> Table:
    rows: list[list[Cell]] = []
    for column in columns:
        lines = {"mean": column.means, "variance": column.variances, "bandwidth": column.bandwidths}
        for what, values in lines.items():
            if values is not None:
                name = short(column.name) if what == "mean" else ""
                rows.append([name, what, *(number(values[at]) for at in classes)])
    return Table(["column", "", *classes.values()], rows, "Means and variances")


def _frequencies(
    title: str, noun: str, values: Sequence[Value], classes: dict[int, str]
) -> list[Block]:
    """One table where both halves fit across a page, or else two."""
    names = [short(value.value) for value in values]
    counts = [[count(value.counts[at]) for at in classes] for value in values]
    shares = [[number(value.likelihoods[at]) for at in classes] for value in values]

    def table(what: str, header: list[str], *halves: Sequence[Sequence[Cell]]) -> Table:
        lines = zip(names, *halves, strict=True)
        rows = [[name, *(cell for half in own for cell in half)] for name, *own in lines]
        return Table([noun, *header], rows, f"{title}: {what}")

    plain = list(classes.values())
    if sum(2 * len(name) + 16 for name in plain) > 100:
        given = f"likelihoods, P({noun} | class)"
        return [table("frequencies", plain, counts), table(given, plain, shares)]
    header = [*plain, *(f"P({noun} | {name})" for name in plain)]
    return [table("frequencies and likelihoods", header, counts, shares)]
