"""NaiveBayes: columns of every kind in one model."""

import copy
from collections.abc import Mapping, Sequence
from inspect import Parameter, Signature
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import msgspec

from nbcore.arrays import Array
from nbcore.bernoulli import Bernoulli
from nbcore.binned import Binned
from nbcore.categorical import Categorical
from nbcore.complement import Complement
from nbcore.errors import InputError, brief, suggestion
from nbcore.estimator import Estimator
from nbcore.family import Family, Smoothing
from nbcore.gaussian import Gaussian
from nbcore.inference import schema_of
from nbcore.intake import Features
from nbcore.kernel import Kernel
from nbcore.multinomial import Multinomial
from nbcore.options import Options
from nbcore.poisson import Poisson
from nbcore.predictor import Predictor
from nbcore.priors import Prior
from nbcore.schema import Schema
from nbcore.summary import Summary
from nbcore.table import Table
from nbcore.text import Text

if TYPE_CHECKING:
    import polars as pl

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
_FIXED_BY_SCHEMA = ("columns", "bins", "ngrams", "presence", "tune", "tree")


class NaiveBayes(Estimator):
    """Naive Bayes for a table of mixed columns. It takes the fields of `Options` as keywords.

    >>> model = NaiveBayes().fit({"sky": ["sun", "sun", "rain"]}, ["play", "play", "stay"])
    >>> model.predict([{"sky": "Sun"}]).tolist()
    ['play']
    """

    _schema: Schema
    _options: Options
    _features: Features

    def __init__(self, columns: Mapping[Any, str] | None = None, **options: Any) -> None:
        vars(self).update(self._defaults())
        self.set_params(columns=columns, **options)

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        return msgspec.structs.asdict(Options()) | {"columns": None}

    @classmethod
    def from_schema(cls, schema: Schema, options: Options) -> Self:
        """A model with no rows yet, whose columns are fixed."""
        schema.check()
        model = cls(**msgspec.structs.asdict(options))
        model._fix(schema)
        return model

    @property
    def schema(self) -> Schema:
        _ = self._state
        return self._schema

    @property
    def options(self) -> Options:
        """The options that predictions follow; before fitting, those given."""
        return Options.of(self.get_params()) if self._predictor is None else self._options

    @property
    def n_features_in_(self) -> int:
        return len(self.schema.columns)

    def with_options(self, **changes: Any) -> Self:
        """The same rows under other smoothing or priors, without counting them again."""
        summary = self._summary
        options = Options.of(msgspec.structs.asdict(self._options) | changes)
        for name in _FIXED_BY_SCHEMA:
            if getattr(options, name) != getattr(self._options, name):
                raise InputError(f"{name} can't change after training: fit a new model")
        model = copy.copy(self).set_params(**msgspec.structs.asdict(options))
        model._adopt(summary)
        if "class_prior" in changes and summary.rows:
            model._state.rule.check(summary.classes, summary.totals)
        return model

    def sample(self, n: int, seed: int | None = 0) -> tuple["pl.DataFrame", Array]:
        """Rows drawn from the model, without its ignored columns, and their labels."""
        import polars as pl

        columns, labels = self._sample(n, seed)
        names = self._names()
        return pl.DataFrame({names[at]: cells.tolist() for at, cells in columns.items()}), labels

    def _start(self, table: Table) -> Table:
        params = self.get_params()
        options = Options.of(params)
        if table.names is None and any(not isinstance(key, str) for key in params["columns"] or ()):
            # Integers are numpy's indices, where an array's columns are otherwise named from 1.
            table = table.select(range(table.width), [str(at) for at in range(table.width)])
        self._fix(schema_of(table, options))
        return self._match(table)

    def _fix(self, schema: Schema) -> None:
        used = [column.name for column in schema.columns if column.kind != "ignore"]
        self._schema, self._features = schema, Features(list(schema.kinds), used)
        self._adopt(Summary.blank(families_of(schema)))

    def _match(self, X: Any) -> Table:
        return self._features.match(X)

    def _adopt(self, summary: Summary) -> None:
        options = Options.of(self.get_params())
        for name in ("tune", "tree"):
            if getattr(options, name):
                raise InputError(f"{name}=True is not available in this version")
        kinds = self._schema.kinds
        counted = {at: name for at, name in enumerate(kinds) if kinds[name] == "categorical"}
        least = least_categories(options.min_categories, list(kinds), counted)
        smoothing = Smoothing(options.alpha, options.zero_floor, options.ddof, least)
        self._options = options
        self._predictor = Predictor(
            summary, smoothing, Prior(options.class_prior, options.fit_prior)
        )

    def _check_mergeable(self, other: Self) -> None:
        self.schema.check_same(other.schema)

    def _names(self) -> Sequence[str]:
        return self._features.names

    def _settings(self) -> dict[str, Any]:
        return {"schema": self.schema, "options": self._options}

    @classmethod
    def _from_settings(cls, settings: dict[str, Any]) -> Self:
        schema = msgspec.convert(settings["schema"], Schema)
        return cls.from_schema(schema, msgspec.convert(settings["options"], Options))


# help() and scikit-learn read the keywords from here, so that Options alone declares them.
NaiveBayes.__init__.__signature__ = Signature(  # type: ignore[attr-defined]
    [
        Parameter("self", Parameter.POSITIONAL_OR_KEYWORD),
        *(
            Parameter(name, Parameter.KEYWORD_ONLY, default=default)
            for name, default in NaiveBayes._defaults().items()
        ),
    ]
)

Model: TypeAlias = NaiveBayes


def families_of(schema: Schema) -> list[Family]:
    families = []
    for family in FAMILIES:
        places = [at for at, column in enumerate(schema.columns) if column.kind == family.kind]
        for group in [[place] for place in places] if family is Text else [places]:
            if group:
                families.append(family(group, [schema.columns[place] for place in group]))
    return families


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
