"""scikit-learn's five Naive Bayes estimators: its parameters and attributes, on our engine."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from nbcore.arrays import Array, Floats, log
from nbcore.bernoulli import Bernoulli
from nbcore.codes import Codes
from nbcore.complement import Complement
from nbcore.errors import InputError, brief
from nbcore.face import CountingFace, Face, amount, flag
from nbcore.families import least_categories
from nbcore.family import Family, Smoothing
from nbcore.gaussian import Gaussian
from nbcore.limits import MAX_COLUMNS, within
from nbcore.multinomial import Multinomial
from nbcore.options import Options
from nbcore.predictor import Predictor
from nbcore.priors import Prior
from nbcore.summary import Summary

Priors = Sequence[float] | Mapping[Any, float] | None


class GaussianNB(Face):
    """A normal distribution for each class and column.

    Without `var_smoothing`, only a zero variance is replaced, by 1% of its own column's.
    """

    def __init__(
        self, *, priors: Priors = None, var_smoothing: float | None = None, ddof: int = 0
    ) -> None:
        self.priors, self.var_smoothing, self.ddof = priors, var_smoothing, ddof

    def _family(self, places: range) -> Family:
        return Gaussian(places)

    def _predictor_of(self, summary: Summary) -> Predictor:
        try:
            priors = Options.of({"class_prior": self.priors}).class_prior
        except InputError as error:
            raise InputError(str(error).replace("class_prior", "priors", 1)) from None
        added = None if self.var_smoothing is None else amount("var_smoothing", self.var_smoothing)
        smoothing = Smoothing(ddof=Options.of({"ddof": self.ddof}).ddof, var_smoothing=added)
        return Predictor(summary, smoothing, Prior(priors, name="priors"))

    @property
    def theta_(self) -> Floats:
        return np.array(self._likelihood.means)

    @property
    def var_(self) -> Floats:
        return np.array(self._likelihood.variances)

    @property
    def epsilon_(self) -> float:
        return float(self._likelihood.epsilon)


class MultinomialNB(CountingFace):
    """For counts, such as those of words."""

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Priors = None,
        zero_floor: float | None = None,
    ) -> None:
        self.alpha, self.force_alpha, self.zero_floor = alpha, force_alpha, zero_floor
        self.fit_prior, self.class_prior = fit_prior, class_prior

    def _family(self, places: range) -> Family:
        return Multinomial(places)

    @property
    def feature_count_(self) -> Floats:
        return np.array(self._summary.stats[0].values[0])

    @property
    def feature_log_prob_(self) -> Floats:
        return np.asarray(self._likelihood.weights())


class ComplementNB(MultinomialNB):
    """For counts with unbalanced classes. It uses a prior only when `class_prior` is given."""

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Priors = None,
        norm: bool = False,
        zero_floor: float | None = None,
    ) -> None:
        self.alpha, self.force_alpha, self.zero_floor = alpha, force_alpha, zero_floor
        self.fit_prior, self.class_prior, self.norm = fit_prior, class_prior, norm

    def _family(self, places: range) -> Family:
        return Complement(places)

    def _predictor_of(self, summary: Summary) -> Predictor:
        usual = super()._predictor_of(summary)
        smoothing = replace(usual.smoothing, norm=flag("norm", self.norm))
        return Predictor(summary, smoothing, usual.rule, uses_prior=self.class_prior is not None)

    @property
    def feature_all_(self) -> Floats:
        return np.asarray(self.feature_count_.sum(axis=0))


class BernoulliNB(CountingFace):
    """For columns that are on or off: above `binarize`, or with None, given from 0 to 1."""

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        force_alpha: bool = True,
        binarize: float | None = 0.0,
        fit_prior: bool = True,
        class_prior: Priors = None,
        zero_floor: float | None = None,
    ) -> None:
        self.alpha, self.force_alpha, self.zero_floor = alpha, force_alpha, zero_floor
        self.fit_prior, self.class_prior, self.binarize = fit_prior, class_prior, binarize

    def _family(self, places: range) -> Family:
        threshold = None if self.binarize is None else amount("binarize", self.binarize)
        return Bernoulli(places, threshold=threshold)

    def _adopt(self, summary: Summary) -> None:
        self._check_threshold(summary.families[0])
        super()._adopt(summary)

    def _check_mergeable(self, other: Self) -> None:
        super()._check_mergeable(other)
        self._check_threshold(other._summary.families[0])

    def _check_threshold(self, family: Any) -> None:
        if family.threshold != self.binarize:
            raise InputError(
                f"binarize is {self.binarize}, but some rows were counted with {family.threshold}"
            )

    @property
    def feature_count_(self) -> Floats:
        return np.array(self._summary.stats[0].values[0])

    @property
    def feature_log_prob_(self) -> Floats:
        return log(self._likelihood.shares()[1])


class CategoricalNB(CountingFace):
    """For categories coded 0, 1, 2 and so on. A code beyond a column's categories says nothing."""

    def __init__(
        self,
        alpha: float = 1.0,
        fit_prior: bool = True,
        class_prior: Priors = None,
        min_categories: int | Sequence[int] | Mapping[Any, int] | None = None,
        *,
        force_alpha: bool = True,
        zero_floor: float | None = None,
    ) -> None:
        self.alpha, self.force_alpha, self.zero_floor = alpha, force_alpha, zero_floor
        self.fit_prior, self.class_prior = fit_prior, class_prior
        self.min_categories = min_categories

    def _family(self, places: range) -> Family:
        within(len(places), MAX_COLUMNS, "columns")
        return Codes(places)

    def _smoothing(self, common: Smoothing) -> Smoothing:
        if isinstance(common.alpha, np.ndarray):
            raise InputError(f"alpha must be one number, not {brief(self.alpha)}")
        given, names = self.min_categories, self._names()
        if isinstance(given, Mapping):  # integers are numpy's indices
            indices = dict(enumerate(names))
            given = {indices.get(key, key): least for key, least in given.items()}
        checked = Options.of({"min_categories": given}).min_categories
        least = least_categories(checked, names, dict(enumerate(names)))
        return replace(common, min_categories=least)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags

    @property
    def n_categories_(self) -> Array:
        return np.array(self._likelihood.outcomes)

    @property
    def category_count_(self) -> list[Floats]:
        model = self._likelihood
        return list(model.spread(model.counts, np.zeros_like(model.spare)))

    @property
    def feature_log_prob_(self) -> list[Floats]:
        model = self._likelihood
        return list(model.spread(log(model.shares), log(model.spare)))
