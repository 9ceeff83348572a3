"""Naive Bayes on statistics that merge.

Names load on first use, so that a program that needs only `Options` doesn't wait for numpy.
"""

import importlib
from typing import TYPE_CHECKING

_EXPORTS = {
    "advice": ["Adviser"],
    "errors": ["InputError", "NotFittedError"],
    "faces": ["BernoulliNB", "CategoricalNB", "ComplementNB", "GaussianNB", "MultinomialNB"],
    "folds": ["FOLD", "FoldDealer"],
    "inference": ["infer_schema"],
    "loading": ["from_bytes", "load"],
    "metrics": ["Tally", "tally"],
    "model": ["Model", "NBTree", "NaiveBayes"],
    "options": ["KINDS", "Options"],
    "profiles": ["Profile", "profile"],
    "reports": [
        "Branch",
        "Choice",
        "ColumnDescription",
        "Description",
        "Evaluation",
        "Explanation",
        "Label",
        "Term",
    ],
    "schema": ["Column", "Schema"],
    "streaming": ["learn", "learn_more"],
    "validation": ["cross_validate"],
    "values": ["category_key", "folds_case"],
}

if TYPE_CHECKING:
    from nbcore.advice import Adviser as Adviser
    from nbcore.errors import InputError as InputError
    from nbcore.errors import NotFittedError as NotFittedError
    from nbcore.faces import BernoulliNB as BernoulliNB
    from nbcore.faces import CategoricalNB as CategoricalNB
    from nbcore.faces import ComplementNB as ComplementNB
    from nbcore.faces import GaussianNB as GaussianNB
    from nbcore.faces import MultinomialNB as MultinomialNB
    from nbcore.folds import FOLD as FOLD
    from nbcore.folds import FoldDealer as FoldDealer
    from nbcore.inference import infer_schema as infer_schema
    from nbcore.loading import from_bytes as from_bytes
    from nbcore.loading import load as load
    from nbcore.metrics import Tally as Tally
    from nbcore.metrics import tally as tally
    from nbcore.model import Model as Model
    from nbcore.model import NaiveBayes as NaiveBayes
    from nbcore.model import NBTree as NBTree
    from nbcore.options import KINDS as KINDS
    from nbcore.options import Options as Options
    from nbcore.profiles import Profile as Profile
    from nbcore.profiles import profile as profile
    from nbcore.reports import Branch as Branch
    from nbcore.reports import Choice as Choice
    from nbcore.reports import ColumnDescription as ColumnDescription
    from nbcore.reports import Description as Description
    from nbcore.reports import Evaluation as Evaluation
    from nbcore.reports import Explanation as Explanation
    from nbcore.reports import Label as Label
    from nbcore.reports import Term as Term
    from nbcore.schema import Column as Column
    from nbcore.schema import Schema as Schema
    from nbcore.streaming import learn as learn
    from nbcore.streaming import learn_more as learn_more
    from nbcore.validation import cross_validate as cross_validate
    from nbcore.values import category_key as category_key
    from nbcore.values import folds_case as folds_case
else:
    _HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'nbcore' has no attribute {name!r}")
        value = globals()[name] = getattr(importlib.import_module(f"nbcore.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *_HOMES})
