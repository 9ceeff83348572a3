"""Tables and helpers that nbcore's tests share."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl
import pytest
from hypothesis import settings

import nbcore

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
FACES = (
    nbcore.GaussianNB,
    nbcore.MultinomialNB,
    nbcore.ComplementNB,
    nbcore.BernoulliNB,
    nbcore.CategoricalNB,
)
KINDS = {
    "size": "gaussian",
    "skewed": "kernel",
    "level": "binned",
    "visits": "poisson",
    "colour": "categorical",
    "member": "bernoulli",
    "ups": "multinomial",
    "downs": "multinomial",
    "lefts": "complement",
    "rights": "complement",
    "note": "text",
    "serial": "ignore",
}
OPTIONS = nbcore.Options(columns=KINDS)

seeded = settings(derandomize=True, deadline=None, max_examples=15, database=None)


def data_file(name: str) -> Path:
    if not (DATA / name).exists():
        pytest.skip("the public data files are absent")
    return DATA / name


def mixed(rows: int = 120, seed: int = 0) -> pl.DataFrame:
    """A column of every kind, each with missing cells, and the labels in `y`."""
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=rows)
    columns = {
        "size": rng.normal(y),
        "skewed": rng.lognormal(y),
        "level": rng.normal(y),
        "visits": rng.poisson(1 + 2 * y),
        "colour": np.array(["Red", "red ", "green", "BLUE", "blue"])[
            y + rng.integers(3, size=rows)
        ],
        "member": rng.random(rows) < 0.2 + 0.3 * y,
        "ups": rng.poisson(1 + y),
        "downs": rng.poisson(2, rows),
        "lefts": rng.poisson(3 - y),
        "rights": rng.poisson(2, rows),
        "note": [f"Word{rng.integers(4) + k} and w{rng.integers(60)}, {'好吃' * k}" for k in y],
        "serial": np.arange(rows),
    }
    frame = pl.DataFrame(columns).with_columns(
        pl.when(pl.Series(rng.random(rows) > 0.1)).then(name).alias(name) for name in columns
    )
    return frame.with_columns(y=np.array(["a", "b", "c"])[y])


def blank(frame: pl.DataFrame, options: nbcore.Options = OPTIONS) -> nbcore.NaiveBayes:
    schema = nbcore.infer_schema(nbcore.profile(frame), options, "y")
    return nbcore.NaiveBayes.from_schema(schema, options)


def learned(frame: pl.DataFrame, options: nbcore.Options = OPTIONS) -> nbcore.NaiveBayes:
    return nbcore.learn([frame], blank(frame, options).schema, options)


def counts(rows: int = 60, columns: int = 5, classes: int = 3, seed: int = 0) -> tuple[Any, Any]:
    """Small whole numbers, which all five estimators take."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(rows) % classes)
    return rng.binomial(3, rng.uniform(0.2, 0.6, (classes, columns))[y]).astype(float), y


def through_json(value: Any) -> Any:
    return msgspec.json.decode(msgspec.json.encode(value), type=type(value))


def close(actual: Any, expected: Any, tolerance: float = 1e-9) -> None:
    np.testing.assert_allclose(actual, expected, tolerance, tolerance, equal_nan=False)
