"""Answers from courses and books, and inputs that break other libraries."""

import numpy as np
import polars as pl
import pytest
import scipy.sparse
from sklearn.datasets import load_iris
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import train_test_split

from nbcore import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MultinomialNB, NaiveBayes
from tests.nbcore.samples import close, data_file

NAN = np.nan
ROWS = {
    "fruit": (
        MultinomialNB,
        {"apple": [[1, 1, 0]], "blueberry": [[0, 0, 1]], "coconut": [[2, 2, 2]]},
        [1, 2, 0],
        [0.548593, 0.133934, 0.317473],
    ),
    "duck": (
        BernoulliNB,
        {"duck": [[1, 1, 0]], "other": [[0, 0, 1], [1, 0, 0]]},
        [1, 1, 1],
        [0.542373, 0.457627],
    ),
    "large duck": (
        BernoulliNB,
        {"duck": [[1, 1, 0]], "other": [[0, 0, 1], [1, 0, 0]]},
        [1, 1, 0],
        [0.703297, 0.296703],
    ),
    "colours": (
        GaussianNB,
        {"black": [[0, 0, 0]], "purple": [[0.5, 0, 0.5]], "yellow": [[1, 1, 0]]},
        [1, 0, 1],
        [0, 1, 0],
    ),
    "unseen category": (
        CategoricalNB,
        {"a": [[0, 0]] * 2, "b": [[1, 1]] * 2},
        [2, 0],
        [0.75, 0.25],
    ),
    "mixed columns": (
        lambda: NaiveBayes({0: "gaussian", 1: "categorical"}),
        {"a": [[1, 0], [2, 0], [3, 1]], "b": [[4, 1], [6, 1]]},
        [3.5, 1],
        [0.358263, 0.641737],
    ),
    "missing cell": (
        GaussianNB,
        {"a": [[1, 10], [2, NAN], [3, 12]], "b": [[4, 11], [5, 13], [6, NAN]]},
        [NAN, 11],
        [0.622459, 0.377541],
    ),
    "constant column": (GaussianNB, {"a": [[1]], "b": [[1], [1]]}, [1], [1 / 3, 2 / 3]),
    "units": (
        GaussianNB,
        {"a": [[0.001, 1e5], [0.002, 3e5]], "b": [[0.005, 1e5], [0.006, 3e5]]},
        [0.0015, 2e5],
        [1, 1.2664e-14],
    ),
    "batches": (GaussianNB, {"a": [[1], [1]], "b": [[2], [4]]}, [3], [0, 1]),
    "no smoothing": (
        lambda: MultinomialNB(alpha=0),
        {"a": [[2, 0]], "b": [[1, 1]]},
        [1, 0],
        [2 / 3, 1 / 3],
    ),
    "late class": (
        MultinomialNB,
        {"a": [[2, 1]], "b": [[1, 2]], "c": [[3, 3]]},
        [1, 1],
        [0.328767, 0.328767, 0.342466],
    ),
    "zeros": (GaussianNB, {"a": [[0], [2]], "b": [[3], [5]]}, [2], [0.817574, 0.182426]),
    "given prior": (
        lambda: ComplementNB(class_prior={"a": 0.99, "b": 0.01}),
        {"a": [[2, 1]], "b": [[1, 2]]},
        [1, 1],
        [0.99, 0.01],
    ),
}
FORMS = {
    "list": lambda rows: rows,
    "float32": lambda rows: np.array(rows, np.float32),
    "sparse": lambda rows: scipy.sparse.csr_array(np.array(rows)),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("case", ROWS.values(), ids=ROWS)
def test_small_cases_by_fit_partial_fit_and_merge(case, form):
    make, training, row, expected = case
    X = [cells for rows in training.values() for cells in rows]
    y = [label for label, rows in training.items() for _ in rows]
    fitted, stepwise = make().fit(form(X), y), make()
    merged = fitted.blank()
    for cells, label in zip(X, y, strict=True):
        stepwise.partial_fit(form([cells]), [label])
        merged = make().partial_fit(form([cells]), [label]).merge(merged)
    for model in fitted, stepwise, merged:
        np.testing.assert_allclose(model.predict_proba(form([row]))[0], expected, 5e-5, 1e-30)


def weather(name):
    text = data_file(name).read_text().partition("@data")[2].strip()
    names = ["outlook", "temperature", "humidity", "windy", "play"]
    frame = pl.read_csv(text.encode(), has_header=False, new_columns=names)
    return frame.drop("play"), frame["play"]


def test_golf():
    X, y = weather("weather.nominal.arff")
    X = X.with_columns(pl.col("outlook").replace({"sunny": "rainy", "rainy": "sunny"}))
    model = NaiveBayes(alpha=0).fit(X, y)
    close(model.predict_proba([{"outlook": "sunny"}]), [[0.4, 0.6]])
    (day,) = model.explain([["rainy", "cool", "high", True]])
    close(np.exp(day.log_joint), [0.0205714, 0.00529101], 1e-7)
    close(day.probabilities[0], 0.795417, 1e-6)


def test_orchard():
    X = {"round": [1, 0, 0, 1, 1, 0, 0, 0, 0, 0], "sweet": [0, 0, 0, 1, 1, 0, 1, 1, 1, 0]}
    y = ["apple"] * 3 + ["orange"] * 3 + ["watermelon"] * 4
    for kind in "categorical", "bernoulli", "binned":
        model = NaiveBayes(dict.fromkeys(X, kind), alpha=0, zero_floor=0.01).fit(X, y)
        close(model.predict_proba([[1, 1]]), [[0.00728, 0.97087, 0.02184]], 1e-5)


def test_counts():
    rng = np.random.RandomState(5)
    model = MultinomialNB().fit(rng.randint(6, size=(6, 100)), range(1, 7))
    assert model.predict(rng.randint(6, size=(1, 100))) == [3]


@pytest.mark.parametrize("make", [GaussianNB, NaiveBayes])
def test_iris(make):
    X, y = load_iris(return_X_y=True)
    assert (make().fit(X, y).predict(X) != y).sum() == 6
    train, test, known, wanted = train_test_split(X, y, test_size=0.5, random_state=0)
    assert (make().fit(train, known).predict(test) != wanted).sum() == 4


def test_stock_market_of_james_and_others():
    days = pl.read_csv(data_file("Smarket.csv"))
    train, test = days.filter(pl.col("Year") < 2005), days.filter(Year=2005)
    model = NaiveBayes(ddof=1).fit(train["Lag1", "Lag2"], train["Direction"])
    close(model.predict_proba(test)[0, 0], 0.4873164, 1e-7)
    assert confusion_matrix(model.predict(test), test["Direction"]).tolist() == [
        [28, 20],
        [83, 121],
    ]


def test_house_votes_of_e1071():
    votes = pl.read_csv(data_file("house-votes-84.data"), has_header=False, null_values="?")
    predicted = NaiveBayes(alpha=0).fit(votes[:, 1:], votes[:, 0]).predict(votes)
    assert confusion_matrix(predicted, votes[:, 0]).tolist() == [[238, 13], [29, 155]]


def test_weather_of_witten_and_frank():
    model = NaiveBayes(alpha=0, ddof=1).fit(*weather("weather.numeric.arff"))
    close(model.predict_proba([["sunny", 66, 90, "TRUE"]])[0, 1], 0.2079, 5e-5)
