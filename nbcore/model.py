"""NaiveBayes: columns of every kind in one model."""

import copy
from collections.abc import Mapping, Sequence
from inspect import Parameter, Signature
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import msgspec

from nbcore.arrays import Array
from nbcore.columns import distinct_array
from nbcore.errors import InputError
from nbcore.estimator import Estimator
from nbcore.families import smoothing_of
from nbcore.growing import grown
from nbcore.inference import schema_of
from nbcore.intake import Features
from nbcore.labels import Labels
from nbcore.options import Options
from nbcore.predictor import Predictor
from nbcore.priors import Prior
from nbcore.reports import Description
from nbcore.sampling import Sampler
from nbcore.schema import Schema
from nbcore.summary import Summary
from nbcore.table import Table
from nbcore.tree import TreePredictor, all_families
from nbcore.tuning import FEWEST_ROWS, tuned
from nbcore.weighted import WeightedPredictor

if TYPE_CHECKING:
    import polars as pl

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
        if options.tune and self._options.tune and options.alpha != self._options.alpha:
            raise InputError(
                "alpha can't vary in a tuned model, whose weights were fitted to one smoothing: "
                "give one alpha when training, or none to have it chosen"
            )
        for name in _FIXED_BY_SCHEMA:
            if getattr(options, name) != getattr(self._options, name):
                raise InputError(f"{name} can't change after training: fit a new model")
        model = copy.copy(self).set_params(**msgspec.structs.asdict(options))
        model._adopt(summary)
        if "class_prior" in changes and summary.rows:
            model._state.rule.check(summary.classes, summary.totals)
        return model

    def describe(self, top: int = 20) -> Description:
        about = super().describe(top)
        about.notes = self.remarks
        return about

    @property
    def remarks(self) -> list[str]:
        """What the user should know of how tuning or growing went."""
        return _remarks(self.schema)

    def sample(self, n: int, seed: int | None = 0) -> tuple["pl.DataFrame", Array]:
        """Rows drawn from the model, without its ignored columns, and their labels."""
        import polars as pl

        if self.schema.tree and self.schema.tree.children:
            raise InputError("can't draw rows from a tree: its leaves don't keep to their branches")
        columns, labels = self._sample(n, seed)
        names = self._names()
        return pl.DataFrame({names[at]: cells.tolist() for at, cells in columns.items()}), labels

    def _start(self, table: Table, labels: Labels) -> Table:
        params = self.get_params()
        options = Options.of(params)
        if table.names is None and any(not isinstance(key, str) for key in params["columns"] or ()):
            # Integers are numpy's indices, where an array's columns are otherwise named from 1.
            table = table.select(range(table.width), [str(at) for at in range(table.width)])
        schema = schema_of(table, options)
        if options.tune or options.tree:
            sample = Sampler(schema, options.seed).of(table, labels)
            schema = with_choices(schema, options, *sample)
        self._fix(schema)
        return self._match(table)

    def _fix(self, schema: Schema) -> None:
        used = [column.name for column in schema.columns if column.kind != "ignore"]
        self._schema, self._features = schema, Features(list(schema.kinds), used)
        self._adopt(Summary.blank(all_families(schema)))

    def _match(self, X: Any) -> Table:
        return self._features.match(X)

    def _adopt(self, summary: Summary) -> None:
        options = Options.of(self.get_params())
        schema = self._schema
        for name, chosen in ("tune", schema.tuning), ("tree", schema.tree):
            if getattr(options, name) != (chosen is not None):
                raise InputError(
                    f"{name}={getattr(options, name)} doesn't fit this model's schema: its "
                    "choices are made once, from the rows of fit or learn"
                )
        parts = (
            summary,
            smoothing_of(schema, options),
            Prior(options.class_prior, options.fit_prior),
        )
        self._options = options
        if schema.tuning and schema.tuning.rows:
            self._predictor = WeightedPredictor(*parts, schema)
        elif schema.tree and schema.tree.children:
            self._predictor = TreePredictor(*parts, schema)
        else:
            self._predictor = Predictor(*parts)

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


class NBTree(NaiveBayes):
    """A shallow decision tree with Naive Bayes in each leaf: `NaiveBayes` with `tree=True`."""

    def __init__(self, columns: Mapping[Any, str] | None = None, **options: Any) -> None:
        super().__init__(columns, **options)

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        return super()._defaults() | {"tree": True}


# help() and scikit-learn read the keywords from here, so that Options alone declares them.
for _kind in (NaiveBayes, NBTree):
    _kind.__init__.__signature__ = Signature(  # type: ignore[attr-defined]
        [
            Parameter("self", Parameter.POSITIONAL_OR_KEYWORD),
            *(
                Parameter(name, Parameter.KEYWORD_ONLY, default=default)
                for name, default in _kind._defaults().items()
            ),
        ]
    )

Model: TypeAlias = NaiveBayes


def with_choices(schema: Schema, options: Options, table: Table, labels: Labels) -> Schema:
    """The schema, tuned or with a tree, from a sample of the training rows."""
    seen, codes = distinct_array(labels.codes)
    labels = Labels(labels.classes[seen], codes, labels.weights)
    return (tuned if options.tune else grown)(schema, options, table, labels)


def _remarks(schema: Schema) -> list[str]:
    if tuning := schema.tuning:
        if not tuning.rows:
            return [
                f"tuning needs two classes and {FEWEST_ROWS} rows, so this is plain Naive Bayes"
            ]
        if not tuning.by_column:
            return [f"{tuning.rows:,} rows show no clear gain by column: all share one weight"]
        return [f"tuned on {tuning.rows:,} rows; updates add to the counts and keep the choices"]
    if schema.tree and not schema.tree.children:
        return ["no split helped in cross-validation, so the tree is one leaf: plain Naive Bayes"]
    return []
