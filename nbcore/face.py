"""The base of the five estimators that treat every column of a matrix alike."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Self

import msgspec
import numpy as np

from nbcore.arrays import Array, Floats
from nbcore.errors import InputError, brief
from nbcore.estimator import Estimator
from nbcore.family import Family, Smoothing
from nbcore.intake import as_table
from nbcore.labels import Labels
from nbcore.limits import MAX_CELLS, within
from nbcore.options import Options, plain
from nbcore.predictor import Predictor
from nbcore.priors import Prior
from nbcore.summary import Summary
from nbcore.table import MatrixTable, Table

LEAST_ALPHA = 1e-10  # where force_alpha is off


class Face(Estimator):
    """One family over all the columns, under scikit-learn's names."""

    n_features_in_: int
    feature_names_in_: Array
    _named: list[str] | None = None
    _learned_with: dict[str, Any]

    @abstractmethod
    def _family(self, places: range) -> Family: ...

    @abstractmethod
    def _predictor_of(self, summary: Summary) -> Predictor: ...

    def sample(self, n: int, seed: int | None = 0) -> tuple[Array, Array]:
        """Rows drawn from the model, and their labels."""
        columns, labels = self._sample(n, seed)
        return np.column_stack(list(columns.values())), labels

    def _start(self, table: Table, labels: Labels) -> Table:
        # A frame made from a bare array has numbers for names, which mean no more than positions.
        names = None if table.names is None else list(table.names)
        numbered = names is None or names == [str(at) for at in range(table.width)]
        self._fix(table.width, None if numbered else names)
        return table

    def _fix(self, width: int, names: list[str] | None) -> None:
        within(width, MAX_CELLS, "columns")
        self.n_features_in_, self._named = width, names
        vars(self).pop("feature_names_in_", None)
        if names is not None:
            self.feature_names_in_ = np.array(names, dtype=object)
        self._adopt(Summary.blank([self._family(range(width))]))

    def _match(self, X: Any) -> Table:
        table = as_table(X)
        if table.width != self.n_features_in_:
            raise InputError(
                f"X has {table.width} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        if self._named is not None and table.names is not None:
            self._check_names(table.names)
        return table

    def _check_names(self, names: Sequence[str]) -> None:
        for ours, theirs in zip(self._named or (), names, strict=False):
            if ours != theirs:
                raise InputError(
                    "The feature names should match those that were passed during fit, in order: "
                    f"expected the column {ours!r}, not {theirs!r}"
                )

    def _check_labels(self, labels: Labels) -> None:
        classes = labels.classes
        if classes.dtype.kind == "f" and (classes != np.floor(classes)).any():
            raise InputError(f"Unknown label type: continuous. y holds {brief(classes)}")

    def _adopt(self, summary: Summary) -> None:
        self._predictor = self._predictor_of(summary)
        self._learned_with = self.get_params()

    def _check_mergeable(self, other: Self) -> None:
        self._match(MatrixTable(np.empty((0, other.n_features_in_)), other._named))

    def _names(self) -> Sequence[str]:
        return self._named or [str(at + 1) for at in range(self.n_features_in_)]

    def _settings(self) -> dict[str, Any]:
        parameters = plain(self._learned_with)
        return {"parameters": parameters, "width": self.n_features_in_, "names": self._named}

    @classmethod
    def _from_settings(cls, settings: dict[str, Any]) -> Self:
        model, width = cls(**settings["parameters"]), msgspec.convert(settings["width"], int)
        names = msgspec.convert(settings["names"], list[str] | None)
        if width < 1 or (names is not None and len(names) != width):
            raise InputError(f"there can't be {width} columns")
        model._fix(width, names)
        return model

    @property
    def _likelihood(self) -> Any:
        return self._fitted.likelihoods[0]


class CountingFace(Face):
    """The four that smooth counts."""

    alpha: Any
    force_alpha: bool
    fit_prior: bool
    class_prior: Sequence[float] | Mapping[Any, float] | None
    zero_floor: float | None

    def _predictor_of(self, summary: Summary) -> Predictor:
        names = ("fit_prior", "class_prior", "zero_floor")
        options = Options.of({name: getattr(self, name) for name in names})
        smoothing = self._smoothing(Smoothing(self._alpha(), options.zero_floor))
        return Predictor(summary, smoothing, Prior(options.class_prior, options.fit_prior))

    def _smoothing(self, common: Smoothing) -> Smoothing:
        return common

    def _alpha(self) -> Floats | float:
        least = 0.0 if flag("force_alpha", self.force_alpha) else LEAST_ALPHA
        if np.ndim(self.alpha) == 0:
            return max(amount("alpha", self.alpha), least)
        if np.shape(self.alpha) != (self.n_features_in_,):
            raise InputError(
                f"alpha must be one number, or one for each of the {self.n_features_in_} columns, "
                f"not {brief(self.alpha)}"
            )
        return np.maximum([amount("alpha", alpha) for alpha in self.alpha], least)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        tags.input_tags.positive_only = self._family(range(1)).kind != "bernoulli"
        return tags


def amount(name: str, value: Any) -> float:
    number = plain(value)
    if type(number) not in (int, float) or not 0 <= number < 1e100:
        raise InputError(f"{name} must be a finite number, 0 or more, not {brief(value)}")
    return float(number)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {brief(value)}")
    return bool(value)
