"""From a schema and options to the families that count rows, and their smoothing."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from nbcore.bernoulli import Bernoulli
from nbcore.binned import Binned
from nbcore.categorical import Categorical
from nbcore.complement import Complement
from nbcore.errors import InputError, brief, suggestion
from nbcore.family import Family, Smoothing
from nbcore.gaussian import Gaussian
from nbcore.kernel import Kernel
from nbcore.multinomial import Multinomial
from nbcore.options import Options
from nbcore.poisson import Poisson
from nbcore.schema import Column, Schema
from nbcore.text import Text
from nbcore.transformed import Transformed
from nbcore.words import Words

FAMILIES: tuple[type[Family], ...] = (
    Gaussian,
    Kernel,
    Binned,
    Poisson,
    Categorical,
    Bernoulli,
    Multinomial,
    Complement,
    Text,
)
_ORDER = {family.kind: at for at, family in enumerate(FAMILIES)}


def families_of(schema: Schema) -> list[Family]:
    """Second views come first, so that what goes by place ends up with a column's main view."""
    seconds = [(at, column.second) for at, column in enumerate(schema.columns) if column.second]
    return grouped(seconds) + grouped(enumerate(schema.columns))


def grouped(columns: Iterable[tuple[int, Column]]) -> list[Family]:
    """One family for the columns that are treated alike, and one for each text."""
    groups: dict[tuple[int, int, bool, float], dict[int, Column]] = defaultdict(dict)
    for place, column in columns:
        if column.kind != "ignore":
            apart = place if column.kind == "text" else 0
            key = _ORDER[column.kind], apart, bool(column.transform), column.alpha or 0.0
            groups[key][place] = column
    families = []
    for (kind, *_), group in sorted(groups.items()):
        places, own = list(group), list(group.values())
        family = Transformed if own[0].transform else Words if own[0].words else FAMILIES[kind]
        families.append(family(places, own))
    return families


def smoothing_of(schema: Schema, options: Options) -> Smoothing:
    kinds = schema.kinds
    counted = {at: name for at, name in enumerate(kinds) if kinds[name] == "categorical"}
    least = least_categories(options.min_categories, list(kinds), counted)
    return Smoothing(options.alpha, options.zero_floor, options.ddof, least)


def least_categories(
    given: int | list[int] | dict[str, int] | None, names: Sequence[str], counted: dict[int, str]
) -> dict[int, int]:
    """min_categories by column place. A list covers the categorical columns, or all columns."""
    if given is None:
        return {}
    if isinstance(given, int):
        return dict.fromkeys(counted, given)
    if isinstance(given, dict):
        places = {name: place for place, name in counted.items()}
        for name in sorted(given.keys() - places.keys()):
            raise InputError(
                f"min_categories names {name!r}, which is not a categorical column"
                + suggestion(name, places)
            )
        return {places[name]: least for name, least in given.items()}
    if len(given) == len(counted):
        return dict(zip(counted, given, strict=True))
    if len(given) == len(names):
        return {place: given[place] for place in counted}
    raise InputError(
        f"min_categories has {len(given)} values, {brief(given)}, but there are "
        f"{len(counted)} categorical columns: {brief(list(counted.values()))}"
    )
