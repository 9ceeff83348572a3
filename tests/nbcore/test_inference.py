"""Profiles, and the kinds that follow from them."""

from functools import reduce

import msgspec
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nbcore
from nbcore import NaiveBayes, Options, Profile, infer_schema, profile
from tests.nbcore.samples import data_file, seeded, through_json

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("height", [171, 165, 180, 158, 190, 175, 169, 183, 177, 162], "gaussian"),
        ("step", list(range(10)), "gaussian"),
        ("price", RNG.permutation(10**6)[:5000].tolist(), "gaussian"),
        ("stars", [1, 2, 3, 4, 5] * 10, "categorical"),
        ("stars", [1.0, 2.0, None] * 10, "categorical"),
        ("weight", ["1.5", " 2", ""] * 10, "gaussian"),
        ("weight", ["1.5", "NaN", "3"], "gaussian"),
        ("post", ["this is one of a great many long texts"] * 1200, "text"),
        ("zip", ["01234", "04321"] * 3, "categorical"),
        ("doors", ["2", "3", "4", "5more"] * 5, "categorical"),
        ("town", ["New York", "San Diego", "Paris"] * 10, "categorical"),
        ("member", [True, False] * 3, "categorical"),
        ("n", list(range(1, 51)), "ignore"),
        ("n", list(range(1000, 9000)), "ignore"),
        ("PassengerId", [7, 19, 3, 44, 100], "ignore"),
        ("code", [f"C-{n}" for n in range(3000)], "ignore"),
        ("when", [f"2020-01-01 10:{n:02}" for n in range(50)], "ignore"),
        ("empty", [None] * 5, "ignore"),
        ("post", ["good dog", "bad cat", "nice one", "go away"], "text"),
        ("post", ["this dog is very cute", "what a stupid dog"] * 20, "text"),
        ("post", ["很好吃", "太难吃了", "送餐很快", "不会再来"], "text"),
    ],
)
def test_kinds(name, cells, kind):
    table = {name: cells, "other": [0.5] * len(cells)}
    schema = infer_schema(profile(table), Options())
    assert schema.kinds[name] == kind
    assert kind != "ignore" or name in schema.notes[0]
    assert NaiveBayes().fit(table, [0] * len(cells)).schema == schema


def test_a_declared_category_of_numbers_is_categorical():
    for dtype in pl.Categorical, pl.Enum(["1", "2", "3"]):
        frame = pl.DataFrame({"c": pl.Series(["1", "2", "3"], dtype=dtype)})
        for table in frame, frame.to_pandas():
            assert NaiveBayes().fit(table, [0, 0, 1]).schema.kinds == {"c": "categorical"}


def wide_ranging(rows, seed):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "spread": rng.standard_cauchy(rows),
            "huge": 1e12 + rng.random(rows),
            "whole": rng.integers(-3000, 3000, rows),
            "code": [
                f"{' ' * (n % 2)}{'kKK'[n % 3]}{n // 6}" for n in rng.integers(10**5, size=rows)
            ],
        }
    )


@seeded
@given(st.integers(0, 100), st.lists(st.integers(0, 6000), min_size=1, max_size=3))
def test_profiles_merge_exactly(seed, cuts):
    frame, ends = wide_ranging(6000, seed), [0, *sorted(cuts), 6000]
    parts = [frame[ends[at] : ends[at + 1]] for at in range(len(ends) - 1)]
    parts[0] = parts[0].cast(pl.String)
    assert reduce(Profile.merge, map(profile, parts[::-1])) == through_json(profile(frame))


def test_a_profile_does_not_grow_with_the_rows():
    small, large = (
        len(msgspec.json.encode(profile(wide_ranging(n, 0)))) for n in (10_000, 100_000)
    )
    assert large < 1.5 * small


@pytest.mark.parametrize(
    ("name", "target", "reading", "baseline"),
    [
        ("wine.csv", -1, {}, 0.9719),
        ("agaricus-lepiota.data", 0, {}, 0.9532),
        ("house-votes-84.data", 0, {}, 0.9011),
        ("penguins.csv", 0, {"has_header": True}, 0.9797),
        ("adult-train.csv", -1, {}, 0.8276),
        ("soybean.arff", -1, {}, 0.8975),
        ("sms.tsv", 0, {"separator": "\t", "quote_char": None}, 0.9867),
        ("amazon_cells_labelled.txt", -1, {"separator": "\t", "quote_char": None}, 0.8280),
        ("waimai_10k.csv", 0, {"has_header": True}, 0.8798),
    ],
)
def test_public_data_reaches_scikit_learns_accuracy(name, target, reading, baseline):
    lines = data_file(name).read_bytes().splitlines()
    if name.endswith(".arff"):
        lines = [line for line in lines if line.strip() and line[:1] not in b"%@"]
    reading = {
        "has_header": False,
        "null_values": ["?", " ?", "NA"],
        "infer_schema": False,
    } | reading
    frame = pl.read_csv(b"\n".join(lines).strip(), **reading)
    schema = infer_schema(profile(frame), Options(), frame.columns[target])
    batches = [frame.with_columns(nbcore.FoldDealer(5, 0).deal(frame[:, target]))]
    (scores,) = nbcore.cross_validate(batches, schema, Options(), 5, [1])
    assert scores.accuracy > baseline - 0.03


def test_digits_that_no_float_holds_are_codes():
    codes = ["12345678901234567", "12345678901234568"] * 4
    model = NaiveBayes().fit({"card": codes}, ["a", "b"] * 4)
    assert model.schema.kinds == {"card": "categorical"}
    assert model.predict({"card": codes[:2]}).tolist() == ["a", "b"]
