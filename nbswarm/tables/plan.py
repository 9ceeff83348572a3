"""Which of a file's columns becomes which column of the result."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from nbcore.values import category_key
from nbswarm.errors import BadInput, not_found
from nbswarm.tables.names import (
    Names,
    are_positions,
    counted,
    listed,
    mismatch_notes,
    positions,
    quoted,
)
from nbswarm.tables.options import KINDS, Expect
from nbswarm.tables.source import Chunk, Request, Source, spread


@dataclass(frozen=True)
class Plan:
    places: dict[str, int | None]  # each resulting column's place in the file; None if absent
    kinds: dict[str, str]
    target: str | None


def plan_fresh(
    source: Source, request: Request, target: str | None, kinds: Mapping[str, str]
) -> Plan:
    """For a first training: the file's own columns."""
    if len(source.columns) < 2:
        raise BadInput(
            f"{request.name} has only one column, {quoted(source.columns[0])}, and training needs "
            "a target and a feature; if it has more, name the separator with --delimiter"
        )
    names = Names(source.columns)
    chosen = {names.require(name): kind for name, kind in kinds.items()}
    for kind in chosen.values():
        if kind not in KINDS:
            raise not_found("kind of column", kind, sorted(KINDS))
    if target is not None:
        target = names.require(target)
    else:
        left = [name for name in source.columns if chosen.get(name) != "ignore"]
        target = (left or source.columns)[-1]
    if chosen.get(target, "categorical") != "categorical":
        raise BadInput(
            f"column {quoted(target)} is the target, so it can't be given the kind "
            f"{quoted(chosen[target])}; choose another with --target"
        )
    return Plan(
        {name: place for place, name in enumerate(source.columns)},
        {name: kind for name, kind in (source.kinds | chosen).items() if name != target},
        target,
    )


def plan_for_model(
    source: Source,
    request: Request,
    expect: Expect,
    first: Chunk,
    *,
    labelled: bool,
    target: str | None = None,
) -> Plan:
    """For a trained model: its columns, wherever the file has them."""
    features = list(expect.kinds)
    label_name = expect.target or target or "label"
    found = (
        {} if are_positions(source.columns) else _by_name(source, request, [*features, label_name])
    )
    if target is not None and target != expect.target:
        found[label_name] = source.columns.index(Names(source.columns).require(target))
    if not found.keys() & features:
        if not are_positions(source.columns) and not all(map(str.isdecimal, features)):
            raise BadInput(
                f"no column of {request.name} ({listed(source.columns)}) is one of the model's "
                f"({listed(features)}); if its first row is data, use --no-header"
            )
        if not are_positions(source.columns):
            request.note(
                f"the model's columns have no names, so the header of {request.name} was skipped "
                "and columns go by position (or use --no-header)"
            )
        found = _by_position(source, request, expect, first, label_name, found.get(label_name))
    if labelled and label_name not in found:
        raise BadInput(
            f"{request.name} has no column {quoted(label_name)} with the labels; "
            "name it with --target"
        )
    absent = [name for name in features if name not in found and expect.kinds[name] != "ignore"]
    taken = set(found.values())
    extra = [name for place, name in enumerate(source.columns) if place not in taken]
    if absent and all(expect.kinds[name] == "ignore" for name in found.keys() & features):
        raise BadInput(
            f"{request.name} has none of the columns that the model uses: {listed(absent)}"
        )
    for note in mismatch_notes(absent, extra):
        request.note(note)
    wanted = [*features, label_name] if labelled else features
    places = {name: found.get(name) for name in wanted}
    return Plan(places, dict(expect.kinds), label_name if labelled else None)


def _by_name(source: Source, request: Request, wanted: list[str]) -> dict[str, int]:
    names = Names(wanted)
    found: dict[str, int] = {}
    for place, column in enumerate(source.columns):
        name = names.match(column)
        if name is None or (name != column and name in source.columns):
            continue
        if name in found:
            raise BadInput(
                f"{request.name}: the columns {quoted(source.columns[found[name]])} and "
                f"{quoted(column)} both match the model's {quoted(name)}; rename one"
            )
        found[name] = place
    return found


def _by_position(
    source: Source, request: Request, expect: Expect, first: Chunk, label: str, at: int | None
) -> dict[str, int]:
    names, width = list(expect.kinds), len(source.columns)
    used = [name for name, kind in expect.kinds.items() if kind != "ignore"]
    if width == len(names) + 1:
        names.insert(_label_place(expect, first) if at is None else at, label)
    elif width == len(used):
        names = used
    elif width != len(names):
        raise BadInput(
            f"{request.name} has {counted(width, 'column')} without names, but the model has "
            f"{len(names):,} ({listed(names)}); give the file a header that names them"
        )
    return {name: place for place, name in enumerate(names)}


def _label_place(expect: Expect, first: Chunk) -> int:
    """Where the labels are in a file with no header: as in training, or where the classes are."""
    width = len(first.cells)
    classes = {category_key(str(label).rstrip("."), True) for label in expect.classes}

    def share(place: int) -> float:
        if first.cells[place].dtype.is_nested():
            return 0
        cells = spread(first.cells[place], 50).cast(pl.String)
        hits = sum(category_key(cell.strip().rstrip("."), True) in classes for cell in cells)
        return hits / max(len(cells), 1)

    def is_empty(place: int) -> bool:
        cells = first.cells[place].drop_nulls()
        return cells.is_empty() or (
            cells.dtype == pl.String and (cells.str.strip_chars() == "").all()
        )

    if expect.target in positions(width):
        place = int(expect.target) - 1
        # A separator at the end of each row adds a column too, and it is not the labels' one.
        return width - 1 if is_empty(width - 1) and not (share(place) or is_empty(place)) else place
    best = max([width - 1, *range(width - 1)], key=share)
    return best if share(best) > 0.5 and not is_empty(width - 1) else width - 1
