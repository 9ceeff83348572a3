"""What all six estimators share: scikit-learn's conventions, on top of a Predictor."""

import copy
import inspect
import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from nbcore import storage
from nbcore.arrays import Array, Floats, log
from nbcore.errors import InputError, brief, not_fitted, suggestion
from nbcore.intake import as_table
from nbcore.labels import Labels, labelled, read_labels
from nbcore.predictor import Predictor
from nbcore.reports import Description, Explanation
from nbcore.summary import Summary, summarise
from nbcore.table import Table


class Estimator(ABC):
    """Learning builds a new state beside the old one, so a bad batch changes nothing."""

    _predictor: Predictor | None = None

    @abstractmethod
    def _start(self, table: Table, labels: Labels) -> Table:
        """Forget all rows and fix the columns from a first table; returns it, matched to them."""

    @abstractmethod
    def _match(self, X: Any) -> Table:
        """A table with this model's columns."""

    @abstractmethod
    def _adopt(self, summary: Summary) -> None:
        """Check the parameters, and predict from this summary."""

    @abstractmethod
    def _check_mergeable(self, other: Self) -> None:
        """Raise InputError unless the two count rows in the same way."""

    @abstractmethod
    def _names(self) -> Sequence[str]:
        """The feature columns' names."""

    @abstractmethod
    def _settings(self) -> dict[str, Any]:
        """All that a file needs besides the summary, as JSON values."""

    @classmethod
    @abstractmethod
    def _from_settings(cls, settings: dict[str, Any]) -> Self:
        """A model with no rows."""

    def _check_labels(self, labels: Labels) -> None:  # noqa: B027
        """Raise InputError for labels that this estimator doesn't take."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn these rows, in place of any earlier ones."""
        model = self._after(X, y, sample_weight, fresh=True)
        model._fitted.rule.check(model.classes_, model.class_count_)
        return self._become(model)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn more rows. `classes` is optional, since new ones may come at any time."""
        model = self._after(X, y, sample_weight, fresh=self._predictor is None)
        if classes is not None:
            declared = read_labels(classes, "classes").classes
            model._adopt(model._summary.with_classes(declared))
            model._state.rule.check(model.classes_, model._summary.totals + 1)
        return self._become(model)

    def _after(self, X: Any, y: Any, sample_weight: Any, fresh: bool) -> Self:
        model = copy.copy(self)
        given = as_table(X) if fresh else self._match(X)
        table, labels = labelled(given, y, sample_weight)
        self._check_labels(labels)
        if fresh:
            if not table.rows:
                cause = "every sample_weight is zero" if given.rows else "X has no rows"
                raise InputError(f"there is nothing to learn from: {cause}")
            if not table.width:
                raise InputError(
                    f"X has 0 feature(s) (shape=({table.rows}, 0)) "
                    "while a minimum of 1 is required."
                )
            table.categories = given.categories
            table = model._start(table, labels)
        known = model._summary
        model._adopt(known.merge(summarise(known.families, table, labels)))
        return model

    def _become(self, model: Self) -> Self:
        self.__dict__ = model.__dict__
        return self

    def _with(self, summary: Summary) -> Self:
        model = copy.copy(self)
        model._adopt(summary)
        return model

    def blank(self) -> Self:
        """A model with these columns and options and no rows, which merges with this one."""
        return self._with(Summary.blank(self._summary.families))

    def merge(self, other: Self) -> Self:
        """A new model that has learned the rows of both, with this one's options."""
        if type(other) is not type(self):
            raise InputError(f"can't merge a {type(self).__name__} with a {type(other).__name__}")
        ours, theirs = self._summary, other._summary
        self._check_mergeable(other)
        return self._with(ours.merge(theirs))

    def predict(self, X: Any) -> Array:
        """Each row's most probable class."""
        predictor = self._fitted
        return predictor.summary.classes[predictor.best(self._match(X))]

    def predict_proba(self, X: Any) -> Floats:
        """Rows x classes. A row that every class rules out gets the priors."""
        return self._fitted.probabilities(self._match(X))

    def predict_log_proba(self, X: Any) -> Floats:
        """The logs of `predict_proba`, with the digits of those that it rounds to zero."""
        return self._fitted.log_probabilities(self._match(X))

    def predict_joint_log_proba(self, X: Any) -> Floats:
        """Rows x classes: log prior plus log likelihood."""
        return self._fitted.joint(self._match(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows whose class is predicted."""
        predictor = self._fitted
        table, labels = labelled(self._match(X), y, sample_weight)
        if not table.rows:
            raise InputError("there is nothing to score: X has no rows of any weight")
        right = self.classes_[predictor.best(table)] == labels.classes[labels.codes]
        return float(np.average(right, weights=labels.weights))

    def explain(self, X: Any) -> list[Explanation]:
        """For each row, the prior and the terms that add up to its prediction."""
        return self._fitted.explain(self._match(X))

    def describe(self, top: int = 20) -> Description:
        """The model's tables, with at most `top` categories or words for each column."""
        return self._fitted.describe(self._names(), _count("top", top))

    def _sample(self, n: int, seed: int | None) -> tuple[dict[int, Array], Array]:
        return self._fitted.sample(_count("n", n), None if seed is None else _count("seed", seed))

    def to_bytes(self) -> bytes:
        """The contents of the model's file, for `nbcore.from_bytes`."""
        summary = self._summary
        kind = next(c.__name__ for c in type(self).__mro__ if c.__module__.startswith("nbcore."))
        return storage.encode(kind, self._settings(), summary)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, for `nbcore.load`. An old file is replaced whole or not at all."""
        storage.write(path, self.to_bytes())

    @property
    def _state(self) -> Predictor:
        if self._predictor is None:
            raise not_fitted(type(self).__name__)
        return self._predictor

    @property
    def _summary(self) -> Summary:
        return self._state.summary

    @property
    def _fitted(self) -> Predictor:
        predictor = self._predictor
        if predictor is None or not predictor.summary.rows:
            raise not_fitted(type(self).__name__)
        return predictor

    @property
    def rows(self) -> int:
        """How many rows the model has learned."""
        return 0 if self._predictor is None else self._summary.rows

    @property
    def classes_(self) -> Array:
        return self._summary.classes

    @property
    def class_count_(self) -> Floats:
        return self._summary.totals

    @property
    def class_prior_(self) -> Floats:
        return self._fitted.prior

    @property
    def class_log_prior_(self) -> Floats:
        return log(self._fitted.prior)

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        return {name: p.default for name, p in inspect.signature(cls).parameters.items()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **params: Any) -> Self:
        """Change parameters. They take effect at the next `fit` or `partial_fit`."""
        known = self._defaults()
        for name in sorted(params.keys() - known.keys()):
            raise InputError(
                f"{type(self).__name__} has no parameter {name!r}{suggestion(name, known)}"
            )
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        changed = (
            f"{name}={brief(getattr(self, name))}"
            for name, default in self._defaults().items()
            if repr(getattr(self, name)) != repr(default)
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_is_fitted__(self) -> bool:
        return self.rows > 0

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(sparse=True, allow_nan=True),
        )


def _count(name: str, value: Any) -> int:
    if not isinstance(value, int | np.integer) or value < 0:
        raise InputError(f"{name} must be a whole number, 0 or more, not {brief(value)}")
    return int(value)
