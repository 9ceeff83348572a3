"""From a profile to a schema: each column's kind, and the choices that its kind needs."""

import re

import msgspec
import numpy as np

from nbcore.binned import bin_edges
from nbcore.columns import Cells, numeric
from nbcore.errors import InputError, brief, suggestion
from nbcore.histogram import Histogram
from nbcore.kernel import kernel_grid
from nbcore.limits import MAX_COLUMNS, within
from nbcore.options import Options
from nbcore.profiles import KEPT_STRINGS, ColumnProfile, Profile, profile_column
from nbcore.schema import Column, Schema
from nbcore.table import Table
from nbcore.values import ALWAYS_FOLDED, folds_case

FEW_VALUES = 10  # whole numbers with no more values than this may be categories
TEXT_WORDS = 3.5  # strings that average this many words are text, even if they repeat
SAMPLE_ROWS = 500
_PROFILED_KINDS = (None, "categorical", "binned", "kernel")
_IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid)|index|row([\W_]?(no|num|number))?|unnamed: 0)|.*[a-z]I[dD]"
)


def infer_schema(profile: Profile, options: Options, target: str | None = None) -> Schema:
    """The schema for a table's features; `options.columns` overrides the inferred kinds."""
    options.check()
    for name in [*options.columns, *([] if target is None else [target])]:
        if name not in profile.columns:
            hint = suggestion(name, profile.columns) or f" among {brief(list(profile.columns))}"
            raise InputError(f"there is no column {name!r}{hint}")
    if target in options.columns:
        raise InputError(f"column {target!r} is the target, so it can't be given a kind")
    features = {name: found for name, found in profile.columns.items() if name != target}
    if not features:
        raise InputError("there is no column to learn from, besides the labels")
    within(len(features), MAX_COLUMNS, "columns")

    choices = {
        name: (options.columns[name], "") if name in options.columns else _kind(name, found)
        for name, found in features.items()
    }
    if all(kind == "ignore" for kind, _ in choices.values()):
        # With nothing else to learn from, what looks like an identifier must be meant as a feature.
        for name, found in features.items():
            if name not in options.columns and (found.strings or found.numbers.counts):
                choices[name] = ("categorical" if found.strings else "gaussian"), ""
    columns = [_column(name, kind, features[name], options) for name, (kind, _) in choices.items()]
    notes = [f"column {name!r} {note}" for name, (_, note) in choices.items() if note]
    return Schema(tuple(columns), target, notes)


def schema_of(table: Table, options: Options) -> Schema:
    """`infer_schema` for a table in memory, without profiling what can't change the outcome."""
    within(table.width, MAX_COLUMNS, "columns")
    declared = dict.fromkeys(table.categories, "categorical")
    options = msgspec.structs.replace(options, columns=declared | options.columns)
    sample = table.take(np.arange(0, table.rows, max(1, table.rows // SAMPLE_ROWS)))
    columns = {}
    for place in range(table.width):
        kind = options.columns.get(table.name(place))
        found = _evident(sample.column(place)) if kind is None else None
        if found is None and kind in _PROFILED_KINDS:
            found = profile_column(table.column(place))
        columns[table.name(place)] = found or ColumnProfile()
    return infer_schema(Profile(table.rows, columns), options)


def _evident(sample: Cells) -> ColumnProfile | None:
    """A stand-in for a column's profile, if a sample shows fractions or long texts."""
    numbers = numeric(sample)
    if numbers is not None:
        return ColumnProfile(fractions=1) if (numbers > np.floor(numbers)).any() else None
    if len(sample) < SAMPLE_ROWS:
        return None
    found = profile_column(sample)
    return found if found.half_words / 2 >= 2 * TEXT_WORDS * len(sample) else None


def _column(name: str, kind: str, found: ColumnProfile, options: Options) -> Column:
    if kind == "categorical":
        known = sum(
            n
            for value, n in found.values.items()
            if value.casefold() in ALWAYS_FOLDED and len(value) > 3
        )
        return Column(name, kind, fold=found.long > known or folds_case(found.values))
    if kind == "binned":
        return Column(name, kind, edges=bin_edges(found.numbers, options.bins))
    if kind == "kernel":
        return Column(name, kind, edges=kernel_grid(found.numbers))
    if kind == "text":
        return Column(name, kind, ngrams=options.ngrams, presence=options.presence)
    return Column(name, kind)


def _kind(name: str, found: ColumnProfile) -> tuple[str, str]:
    """A kind, and a note if the user should hear why."""
    if found.strings:
        return _kind_of_strings(name, found)
    numbers = found.numbers
    if found.fractions:
        return "gaussian", ""
    if not numbers.counts:
        return "ignore", "is ignored: it has no values"
    if _numbers_identify(name, numbers):
        return "ignore", "is ignored: it looks like an identifier or a row number"
    values = len(numbers.counts)
    if values <= FEW_VALUES and numbers.total >= max(12, 4 * values):
        return "categorical", ""
    return "gaussian", ""


def _numbers_identify(name: str, numbers: Histogram) -> bool:
    """Whether whole numbers never repeat, and either leave no gaps or are named as identifiers."""
    low, high = numbers.bounds()
    room = np.floor(high) - np.ceil(low) + 1
    if (np.array(numbers.counts) > room).any():
        return False
    if _IDENTIFIER.fullmatch(name):
        return numbers.total >= 3
    return bool(numbers.total >= 20 and numbers.total >= 0.95 * (high[-1] - low[0]))


def _kind_of_strings(name: str, found: ColumnProfile) -> tuple[str, str]:
    numbers = found.numbers.total
    cells = found.strings + numbers
    # The kept strings are a sample with exact counts, so they tell how often strings repeat.
    kept = sum(found.values.values())
    different = len({value.casefold() for value in found.values})
    if len(found.values) >= KEPT_STRINGS:
        different = round(different * found.strings / kept)
    novelty = (different + len(found.numbers.counts)) / cells
    words = (found.half_words / 2 + numbers) / cells
    if (
        words >= TEXT_WORDS
        or (words >= 2.5 and different > 50)
        or (found.phrases >= cells / 2 and novelty > 0.5)
    ):
        return "text", ""
    if (
        novelty > 0.9
        and cells >= (3 if _IDENTIFIER.fullmatch(name) else 10)
        and numbers < cells / 2
    ):
        return "ignore", "is ignored: nearly every value is different, as in an identifier"
    if numbers > found.strings:
        example = f", such as {brief(next(iter(found.values)))}" if found.values else ""
        return "categorical", f"is read as categories: not all of its values are numbers{example}"
    return "categorical", ""
