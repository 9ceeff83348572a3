"""The options of NaiveBayes, declared once for Python, the command line and the wire."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Self

import msgspec
from msgspec import Meta

from nbcore.errors import InputError, brief, suggestion

KINDS = (
    "gaussian",
    "kernel",
    "binned",
    "poisson",
    "categorical",
    "bernoulli",
    "multinomial",
    "complement",
    "text",
    "ignore",
)
MAX_BINS = 1000
MAX_NGRAMS = 5


class Options(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How a model is trained and smoothed."""

    columns: Annotated[
        dict[str, str], Meta(description="Column kinds by name, in place of the inferred ones.")
    ] = {}
    alpha: Annotated[float, Meta(description="Added to every count; 0 means no smoothing.")] = 1.0
    fit_prior: Annotated[
        bool, Meta(description="Learn the class priors from the data; otherwise they are equal.")
    ] = True
    class_prior: Annotated[
        list[float] | dict[str, float] | None,
        Meta(description="Fixed class priors, in class order or by class name; they sum to 1."),
    ] = None
    min_categories: Annotated[
        int | list[int] | dict[str, int] | None,
        Meta(description="Least number of categories: for all columns, in order, or by name."),
    ] = None
    ddof: Annotated[
        int, Meta(description="Variances divide by n minus this: 0, or 1 as R and Weka do.")
    ] = 0
    zero_floor: Annotated[
        float | None, Meta(description="Replace a zero probability by this, such as 0.01.")
    ] = None
    bins: Annotated[
        int, Meta(description="Most bins of a binned column; each holds about as many rows.")
    ] = 10
    ngrams: Annotated[int, Meta(description="Count runs of up to this many words in text.")] = 1
    presence: Annotated[
        bool, Meta(description="Count a word once per text, however often it occurs.")
    ] = False
    tune: Annotated[
        bool, Meta(description="Choose smoothing, column treatments and weights from the data.")
    ] = False
    tree: Annotated[
        bool, Meta(description="Grow a shallow decision tree with Naive Bayes in each leaf.")
    ] = False
    seed: Annotated[int, Meta(description="Seed of every random choice.")] = 0

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """Checked options from Python values, numpy's included."""
        known = cls.__struct_fields__
        fields = {}
        for name, value in given.items():
            if name not in known:
                raise InputError(f"there is no option {name!r}{suggestion(name, known)}")
            if name == "columns" and value is None:
                continue
            try:
                fields[name] = getattr(msgspec.convert({name: plain(value)}, cls), name)
            except msgspec.ValidationError as error:
                reason = str(error).partition(" - at ")[0].replace("`", "").lower()
                raise InputError(f"{name} can't be {brief(value)}: {reason}") from None
        options = cls(**fields)
        options.check()
        return options

    def check(self) -> None:
        """Raise InputError for any value that is wrong whatever the data."""
        for name, kind in self.columns.items():
            if kind not in KINDS:
                hint = suggestion(kind, KINDS) or f"; the kinds are {', '.join(KINDS)}"
                raise InputError(f"column {name!r} has the unknown kind {kind!r}{hint}")
        floor = self.zero_floor
        rules = {
            "alpha": (0 <= self.alpha < 1e100, "a finite number, 0 or more"),
            "ddof": (self.ddof in (0, 1), "0 or 1"),
            "zero_floor": (floor is None or 0 < floor < 1, "between 0 and 1"),
            "bins": (2 <= self.bins <= MAX_BINS, f"from 2 to {MAX_BINS}"),
            "ngrams": (1 <= self.ngrams <= MAX_NGRAMS, f"from 1 to {MAX_NGRAMS}"),
            "seed": (0 <= self.seed < 2**63, "a whole number, 0 or more"),
            "min_categories": (
                all(1 <= least < 2**53 for least in _each(self.min_categories)),
                "whole numbers, 1 or more",
            ),
        }
        for name, (holds, expected) in rules.items():
            if not holds:
                raise InputError(f"{name} must be {expected}, not {brief(getattr(self, name))}")
        if self.tune and self.tree:
            raise InputError(
                "tune and tree can't be combined: weights that suit all the rows "
                "don't suit the leaves; evaluate each, and take the better"
            )
        if self.tune and not self.alpha:
            raise InputError(
                "tune can't be combined with alpha 0: a probability of zero can't be weighted"
            )
        if self.class_prior is not None:
            check_prior("class_prior", _each(self.class_prior))


def check_prior(name: str, shares: list[float]) -> None:
    """Raise InputError unless the shares are a probability distribution."""
    if not all(0 <= share <= 1 for share in shares):
        raise InputError(f"{name} must hold probabilities from 0 to 1, not {brief(shares)}")
    if not math.isclose(sum(shares), 1, abs_tol=1e-5):
        raise InputError(f"{name} must sum to 1, but {brief(shares)} sums to {sum(shares):g}")


def _each(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return list(value.values())
    if isinstance(value, list | tuple):
        return list(value)
    return [] if value is None else [value]


def plain(value: Any) -> Any:
    """A value in the types that JSON has."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value
