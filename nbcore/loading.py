"""Models from files and bytes, which are not trusted."""

import os
from pathlib import Path
from typing import Any

from nbcore import storage
from nbcore.errors import InputError
from nbcore.estimator import Estimator
from nbcore.faces import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MultinomialNB
from nbcore.model import Model, NaiveBayes, NBTree

_ESTIMATORS: dict[str, type[Estimator]] = {
    kind.__name__: kind
    for kind in (
        NaiveBayes,
        NBTree,
        GaussianNB,
        MultinomialNB,
        ComplementNB,
        BernoulliNB,
        CategoricalNB,
    )
}


def load(path: str | os.PathLike[str]) -> Any:
    """The estimator that `save` wrote, of whichever class it was."""
    try:
        return _restore(Path(path).read_bytes())
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def from_bytes(data: bytes) -> Model:
    """The model that `to_bytes` gave. The five named estimators come back as themselves too."""
    model: Model = _restore(data)
    return model


def _restore(data: bytes) -> Any:
    header, tensors = storage.decode(data)
    try:
        blank = _ESTIMATORS[header.estimator]._from_settings(header.settings)
        return blank._with(storage.summary_of(header, tensors, blank._summary))
    except KeyError as error:
        raise storage.damaged(f"{error} is unknown or absent") from None
    except (TypeError, ValueError) as error:
        raise storage.damaged(str(error)) from None
