"""A site's profile in disguise: enough to infer the kinds and bin edges, and no rare value.

A plain profile lists a column's strings and numbers. Inference needs only how they repeat, so
stand-ins serve as well, and they keep the profile's size from growing with the rows.
"""

import hashlib
import secrets
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import reduce

import msgspec
import numpy as np
from msgspec.structs import replace

from nbcore.histogram import Histogram
from nbcore.inference import FEW_VALUES, infer_schema
from nbcore.options import Options
from nbcore.privacy import gather
from nbcore.profiles import BUCKETS, ColumnProfile, Profile
from nbcore.schema import Schema
from nbcore.values import ALWAYS_FOLDED, folds_case

SHARES = 256  # a blurred histogram has at most this many buckets, or twice as many
WIDEST = 53  # bits dropped; the widest bucket spans a factor of four
_CODE_LENGTH = 3  # up to here, inference looks at how a string is spelt
_CASED = {"§a": 1, "§A": 1}  # stand for any two codes that differ only by case


class Outline(msgspec.Struct, frozen=True, omit_defaults=True):
    """What one part of a data set tells of its features."""

    profile: Profile
    unlisted: dict[str, int] = {}  # by column: whole numbers that are too rare to list
    identifiers: list[str] = []  # columns of numbers that look like identifiers here


def outline(whole: Profile, kinds: Mapping[str, str], least: int) -> Outline:
    """The outline of a profile of features, some of whose kinds are fixed already."""
    columns, unlisted, identifiers = {}, {}, []
    for name, found in whole.columns.items():
        kind, numbers = kinds.get(name), found.numbers
        if kind in ("binned", "kernel"):
            columns[name] = ColumnProfile(numbers if least <= 1 else _blurred(numbers, least))
            continue
        shown = ColumnProfile()
        if kind in (None, "categorical") and found.strings:
            shown = replace(found, numbers=Histogram(), fractions=0, values=_strings(found, least))
        if kind is None and numbers.total:
            if _identifies(name, found):
                identifiers.append(name)
            if is_measured(found):
                stand_in = Histogram(0, [0], [numbers.total])
                shown = replace(shown, numbers=stand_in, fractions=numbers.total)
            else:
                shown = replace(shown, numbers=_few_numbers(numbers, least))
                if hidden := numbers.total - shown.numbers.total:
                    unlisted[name] = hidden
        columns[name] = shown
    return Outline(Profile(whole.rows, columns), unlisted, identifiers)


def is_measured(found: ColumnProfile) -> bool:
    """Whether a column's numbers are too many or too fine to be categories."""
    return bool(found.fractions) or len(found.numbers.counts) > FEW_VALUES


def joint_schema(outlines: Sequence[Outline], options: Options, target: str) -> Schema:
    """The schema for all the parts' rows. The parts name their columns alike."""
    whole = reduce(Profile.merge, (each.profile for each in outlines))
    columns, kinds, notes = dict(whole.columns), dict(options.columns), []
    for name, found in whole.columns.items():
        if name in kinds or found.strings:
            continue
        hidden = sum(each.unlisted.get(name, 0) for each in outlines)
        holders = [
            each
            for each in outlines
            if name in each.unlisted or each.profile.columns[name].numbers.total
        ]
        # Numbers that are all listed can be judged together, as if they were in one table.
        judged_apart = hidden or found.fractions
        if judged_apart and all(name in each.identifiers for each in holders):
            kinds[name] = "ignore"
            notes.append(f"column {name!r} is ignored: it looks like an identifier or a row number")
        elif (
            hidden > found.numbers.total and not found.fractions
        ):  # as categories, most would be withheld
            columns[name] = ColumnProfile(Histogram(0, [0], [hidden]), fractions=hidden)
            notes.append(f"column {name!r} is read as a measurement: most of its values are rare")
    columns[target] = ColumnProfile()
    schema = infer_schema(Profile(whole.rows, columns), replace(options, columns=kinds), target)
    # An example that a note gives would be a stand-in.
    return replace(schema, notes=[note.partition(", such as ")[0] for note in notes + schema.notes])


def _identifies(name: str, found: ColumnProfile) -> bool:
    # Alone, an identifier would be taken for the one feature; so it gets a neighbour.
    beside = {f"{name}'": ColumnProfile(Histogram(0, [0], [1]), fractions=1)}
    kinds = infer_schema(Profile(0, {name: found} | beside), Options()).kinds
    return not found.strings and kinds[name] == "ignore"


def _strings(found: ColumnProfile, least: int) -> dict[str, int]:
    """Common codes as they are, other common strings as digests, and rare ones as noise."""
    shown: Counter[str] = Counter()
    for value, count in found.values.items():
        is_code = len(value) <= _CODE_LENGTH or value.casefold() in ALWAYS_FOLDED
        if count < least:
            # Ideographs have no case, so they say nothing about folding.
            noise = "".join(chr(0x4E00 + secrets.randbelow(20_000)) for _ in range(_CODE_LENGTH))
            shown[noise if is_code else secrets.token_hex(4)] += count
        elif is_code:
            shown[value] += count
        else:
            shown[hashlib.sha256(value.casefold().encode()).hexdigest()[:8]] += count
    if folds_case(shown) and not folds_case(found.values):
        shown.update(_CASED)
    return dict(sorted(shown.items()))  # their first order would place the rare in the alphabet


def _few_numbers(numbers: Histogram, least: int) -> Histogram:
    """The common values, with their rows shared out evenly.

    True counts would give the column's sum, and so the sum of a class whose mean is withheld.
    """
    common = [at for at, count in enumerate(numbers.counts) if count >= least]
    total = sum(numbers.counts[at] for at in common)
    counts = [(total + at) // len(common) for at in range(len(common))]
    return Histogram(numbers.shift, [numbers.buckets[at] for at in common], counts)


def _blurred(numbers: Histogram, least: int) -> Histogram:
    """The middles of buckets that hold enough rows. Rows far from all others are left out."""
    if numbers.shift == 0 and min(numbers.counts, default=least) >= least:
        return numbers
    buckets, counts = np.array(numbers.buckets, np.int64), np.array(numbers.counts)
    least = max(least, numbers.total // SHARES)
    shifts = gather(buckets, counts, least, max(WIDEST - numbers.shift, 0))
    middles = np.zeros(len(buckets))
    for shift in set(shifts.tolist()) - {-1}:
        own = shifts == shift
        wider = (buckets[own] >> shift).tolist()
        low, high = Histogram(numbers.shift + shift, wider, counts[own].tolist()).bounds()
        middles[own] = low / 2 + high / 2
    kept = (shifts >= 0) & np.isfinite(middles)
    return Histogram.of(middles[kept], BUCKETS, counts[kept])
