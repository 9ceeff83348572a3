"""Naive Bayes on statistics that merge."""

from nbcore.errors import InputError
from nbcore.options import Options
from nbcore.values import category_key, folds_case

__all__ = ["InputError", "Options", "category_key", "folds_case"]
