"""One schema and one set of classes for parts that are read apart: sites, or files on a cluster."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import reduce

import polars as pl
from msgspec import Struct
from msgspec.structs import replace

import nbcore
from nbcore.outlines import Outline, is_measured, joint_schema
from nbcore.privacy import Rows
from nbcore.values import spelling
from nbswarm.errors import BadInput
from nbswarm.tables.names import Names, quoted
from nbswarm.tables.numerals import parse_number
from nbswarm.tables.options import Label, ReadOptions, TableInfo

_UNIT_NOTE = re.compile(r"column (.+) was read as numbers of (.+)")


class AbsentColumn(BadInput):
    """A part lacks an agreed column."""


class Part(Struct, frozen=True):
    """What one part says of itself, under its own names and spellings."""

    outline: Outline
    target: str
    classes: list[tuple[Label, int]]
    kinds: dict[str, str]  # those that the user or the file fixed
    units: dict[str, str] = {}  # by column, such as 'kg'


class Agreement(Struct, frozen=True):
    schema: nbcore.Schema
    classes: list[Label]


def feature_profile(rows: Rows, target: str) -> nbcore.Profile:
    return reduce(nbcore.Profile.merge, (nbcore.profile(batch.drop(target)) for batch in rows()))


def units(info: TableInfo, profile: nbcore.Profile, least: int) -> dict[str, str]:
    """The unit that the reader took off each column, if it has at least that many numbers."""
    noted = {found[1]: found[2] for found in map(_UNIT_NOTE.fullmatch, info.notes) if found}
    return {
        name: noted[quoted(name)]
        for name, column in profile.columns.items()
        if quoted(name) in noted and column.numbers.total >= least
    }


def agree(
    parts: Mapping[str, Part], options: nbcore.Options, read: ReadOptions
) -> tuple[Agreement, nbcore.Options]:
    """The agreement, and the options with real column names. Keys name the parts in errors."""
    (leader, first), *_ = parts.items()
    names = Names([*first.outline.profile.columns, first.target])
    parts = {who: _renamed(part, names) for who, part in parts.items()}
    kinds: dict[str, str] = {}
    for who, part in parts.items():
        if part.target != first.target:
            raise BadInput(
                f"{leader} would predict the column {quoted(first.target)}, but {who} the column "
                f"{quoted(part.target)}; name one with --target"
            )
        for name, kind in part.kinds.items():
            if kinds.setdefault(name, kind) != kind:
                raise BadInput(
                    f"column {quoted(name)} is {kind} at {who}, but {kinds[name]} elsewhere; "
                    "choose with --column"
                )
    columns = dict.fromkeys(name for p in parts.values() for name in p.outline.profile.columns)
    for name in columns:
        if kinds.get(name) != "ignore":
            _check_column(name, parts, fixed=name in kinds)
    options = replace(options, columns=kinds)
    schema = joint_schema([part.outline for part in parts.values()], options, first.target)
    return Agreement(schema, _classes(parts, first.target, read)), options


def conformed(rows: Rows, target: str, agreement: Agreement) -> Rows:
    """A part's rows, under the agreed column names and class spellings."""
    schema, classes = agreement.schema, agreement.classes
    used = [name for name, kind in schema.kinds.items() if kind != "ignore"]
    fold = nbcore.folds_case(map(str, classes))
    agreed = {_key(label, fold): label for label in classes}
    as_text = any(isinstance(label, str) for label in classes)

    def batches() -> Iterator[pl.DataFrame]:
        for batch in rows():
            if not batch.height:
                continue
            own = Names(name for name in batch.columns if name != target)
            for name in used:
                if own.match(name) is None:
                    raise AbsentColumn(f"there is no column {quoted(name)}")
            labels = batch[target].unique()
            meant = [
                agreed.get(_key(label, fold), spelling(label) if as_text else label)
                for label in labels
            ]
            new = pl.Series(meant, strict=False)
            column = batch[target].replace_strict(labels, new, return_dtype=new.dtype)
            features = {name: batch[own.match(name) or name] for name in used}
            yield pl.DataFrame(features | {schema.target or target: column})

    return batches


def _renamed(part: Part, names: Names) -> Part:
    own = [*part.outline.profile.columns, part.target]
    new = {name: names.match(name) or name for name in own}
    if len(set(new.values())) < len(new):  # two columns that only this part tells apart
        new = {name: name for name in own}
    profile = part.outline.profile
    outline = Outline(
        replace(profile, columns={new[name]: found for name, found in profile.columns.items()}),
        {new[name]: count for name, count in part.outline.unlisted.items()},
        [new[name] for name in part.outline.identifiers],
    )
    kinds = {new[name]: kind for name, kind in part.kinds.items()}
    measures = {new[name]: unit for name, unit in part.units.items()}
    return Part(outline, new[part.target], part.classes, kinds, measures)


def _check_column(name: str, parts: Mapping[str, Part], fixed: bool) -> None:
    found = {
        who: part.outline.profile.columns[name]
        for who, part in parts.items()
        if name in part.outline.profile.columns
    }
    if lacking := [who for who in parts if who not in found]:
        raise BadInput(
            f"column {quoted(name)} is at {_some(found)}, but not at {_some(lacking)}; "
            f"leave it out with --ignore {quoted(name)}"
        )
    measures = {part.units[name]: who for who, part in parts.items() if name in part.units}
    if len(measures) > 1:
        places = " but ".join(f"in {unit} at {who}" for unit, who in measures.items())
        raise BadInput(f"column {quoted(name)} is {places}; convert it to one unit")
    if fixed:
        return
    numbered = [
        who for who in found if found[who].numbers.total or name in parts[who].outline.unlisted
    ]
    numeric = [who for who in numbered if not found[who].strings]
    # A few codes go with a list such as 1, 2, many. Measurements go with no words at all.
    measured = any(is_measured(found[who]) for who in numeric)
    worded = [who for who in found if found[who].strings and (measured or who not in numbered)]
    if numeric and worded:
        raise BadInput(
            f"column {quoted(name)} holds numbers at {_some(numeric)}, but words or codes at "
            f"{_some(worded)}; correct it, or use --column {quoted(name + '=categorical')}"
        )


def _classes(parts: Mapping[str, Part], target: str, read: ReadOptions) -> list[Label]:
    counts: Counter[str] = Counter()
    holders: dict[str, str] = {}
    numeric, worded = [], []
    for who, part in parts.items():
        texts = {spelling(label) or "": count for label, count in part.classes}
        counts.update(texts)
        holders |= {text.casefold(): who for text in texts}
        numbers = [parse_number(text, "point") is not None for text in texts]
        numeric += [who] * (bool(numbers) and all(numbers))
        worded += [who] * (bool(numbers) and not any(numbers))
    if numeric and worded:
        raise BadInput(
            f"the target column {quoted(target)} holds numbers at {_some(numeric)}, but words at "
            f"{_some(worded)}; the classes need the same names everywhere"
        )
    for text, who in holders.items():
        twin = text.rstrip(".")
        if twin != text and twin in holders and not read.allow_new_labels:
            raise BadInput(
                f"in column {quoted(target)}, the label {quoted(text)} at {who} differs from one "
                f"at {holders[twin]} only by a full stop; join them with --trim-labels, or keep "
                "both with --allow-new-labels"
            )
    labels = [label for part in parts.values() for label, _ in part.classes]
    types = set(map(type, labels))
    if types <= {int, float} or types == {bool}:
        return sorted({float(label) if float in types else label for label in labels})
    fold = nbcore.folds_case(counts)
    commonest = {_key(text, fold): text for text, _ in reversed(counts.most_common())}
    return [*sorted(commonest.values())]


def _key(label: Label, fold: bool) -> str | None:
    return nbcore.category_key(unicodedata.normalize("NFKC", spelling(label) or ""), fold)


def _some(parts: Iterable[str]) -> str:
    names = list(parts)
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
