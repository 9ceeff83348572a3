"""nbcore beside scikit-learn, in one run: `python -m benchmarks.core [SECTION...]`.

Each time is the least of several, with input validation included. The two libraries take turns,
and must agree on every model that is timed.
"""

import statistics
import sys
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse
from sklearn import naive_bayes
from sklearn.feature_extraction.text import CountVectorizer

import nbcore

MODELS = ("GaussianNB", "MultinomialNB", "ComplementNB", "BernoulliNB", "CategoricalNB")
DENSE_SHAPES = ((200_000, 20, 2), (50_000, 100, 10), (20_000, 50, 100), (4_000, 2_000, 2))
DENSE_SHAPES += ((2_000, 1_000, 20),)
SPARSE_SHAPES = ((100_000, 50_000, 2), (50_000, 100_000, 20), (30_000, 20_000, 100))
SECONDS = 0.15  # spent on each timing, at the least
IDLE = 0.1  # BLAS threads spin for a while after their work, and would slow whoever runs next


def best_time(call: Callable[[], Any], calls: int = 1) -> float:
    time.sleep(IDLE)
    times: list[float] = []
    while len(times) < 2 or sum(times) < SECONDS:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        times.append(time.perf_counter() - start)
    return min(times) / calls


def compare(case: str, theirs: Callable[[], Any], ours: Callable[[], Any], calls: int = 1) -> float:
    slow, fast = best_time(theirs, calls), best_time(ours, calls)
    print(
        f"  {case:<54}{slow * 1e3:>10.3f} ms{fast * 1e3:>10.3f} ms{slow / fast:>8.1f}x", flush=True
    )
    return slow / fast


def dense_data(model: str, rows: int, columns: int, classes: int) -> tuple[Any, Any]:
    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=rows)
    if model == "GaussianNB":
        return rng.normal(size=(rows, columns)) + rng.normal(0, 0.2, (classes, columns))[y], y
    X = rng.integers(2 if model == "BernoulliNB" else 8, size=(rows, columns))
    return X if model == "CategoricalNB" else X.astype(float), y


def fitted_pair(model: str, X: Any, y: Any) -> tuple[Any, Any]:
    theirs, ours = (getattr(library, model)().fit(X, y) for library in (naive_bayes, nbcore))
    np.testing.assert_allclose(ours.predict_proba(X[:50]), theirs.predict_proba(X[:50]), atol=1e-6)
    return theirs, ours


def fit_and_predict(model: str, X: Any, y: Any) -> list[float]:
    theirs, ours = fitted_pair(model, X, y)
    case = f"{model} {X.shape[0]:,} x {X.shape[1]:,}, {len(ours.classes_)} classes"
    return [
        compare(
            f"{case}, predict", partial(theirs.predict_proba, X), partial(ours.predict_proba, X)
        ),
        # nbcore derives probabilities on first use, so a fit is timed up to its first answer.
        compare(
            f"{case}, fit",
            lambda: theirs.fit(X, y).predict_proba(X[:1]),
            lambda: ours.fit(X, y).predict_proba(X[:1]),
        ),
    ]


def dense() -> list[float]:
    """dense: at least 5x in geometric mean, and no case under 2x"""
    cases = ((model, shape) for model in MODELS for shape in DENSE_SHAPES)
    return [r for model, shape in cases for r in fit_and_predict(model, *dense_data(model, *shape))]


def sparse() -> list[float]:
    """sparse: at least 1.5x"""
    rng, ratios = np.random.default_rng(0), []
    for rows, columns, classes in SPARSE_SHAPES:
        cells = np.repeat(np.arange(rows), 60), (columns * rng.random(rows * 60) ** 3).astype(int)
        X = scipy.sparse.csr_array((np.ones(rows * 60), np.array(cells, np.int32)), (rows, columns))
        y = rng.integers(classes, size=rows)
        for model in MODELS[1:4]:
            ratios += fit_and_predict(model, X, y)
    return ratios


def row() -> list[float]:
    """one row: at least 10x"""
    ratios = []
    for model in MODELS:
        X, y = dense_data(model, 1000, 20, 3)
        calls = (partial(fitted.predict_proba, X[:1]) for fitted in fitted_pair(model, X, y))
        ratios.append(compare(f"{model}, 20 columns, 3 classes", *calls, calls=50))
    return ratios


def made_up_texts(rows: int, length: int) -> tuple[list[str], Any]:
    rng = np.random.default_rng(0)
    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    words = ["".join(rng.choice(letters, size)) for size in rng.integers(2, 10, 30_000)]
    drawn = np.array(words)[(len(words) ** rng.random((rows, length))).astype(int) - 1]
    return [" ".join(text).capitalize() + "." for text in drawn.tolist()], rng.integers(
        2, size=rows
    )


def text() -> list[float]:
    """raw text to model: at least 4x CountVectorizer and MultinomialNB"""

    def theirs(texts: list[str], y: Any) -> None:
        naive_bayes.MultinomialNB().fit(CountVectorizer().fit_transform(texts), y)

    def ours(texts: list[str], y: Any) -> None:
        nbcore.NaiveBayes().fit({"text": texts}, y).predict({"text": texts[:1]})

    ratios = []
    for rows, length in (100_000, 15), (10_000, 200):
        calls = (partial(call, *made_up_texts(rows, length)) for call in (theirs, ours))
        ratios.append(compare(f"{rows:,} texts of {length} words", *calls))
    return ratios


def serving() -> list[float]:
    """serving lists of dicts with NaiveBayes"""
    X, y = dense_data("GaussianNB", 1000, 20, 3)
    tables = {
        "20 numbers": [{f"x{at}": value for at, value in enumerate(r)} for r in X.tolist()],
        "20 categories": [{f"x{at}": f"c{value:.0f}" for at, value in enumerate(r)} for r in X],
        "a text": [{"text": text} for text in made_up_texts(1000, 15)[0]],
    }
    for case, records in tables.items():
        model = nbcore.NaiveBayes().fit(records, y)
        for rows in 1, 64:
            seconds = best_time(partial(model.predict_proba, records[:rows]), calls=50)
            print(f"  {f'{case}, {rows} at a time':<54}{seconds / rows * 1e6:>10.1f} µs a row")
    return []


def memory() -> list[float]:
    """extra memory, beyond the output, as a share of the input: under 25%"""
    for model in MODELS:
        X, y = dense_data(model, 500_000, 40, 10)
        shares = []
        for library in naive_bayes, nbcore:
            tracemalloc.start()
            fitted = getattr(library, model)().fit(X, y)
            fitting = tracemalloc.get_traced_memory()[1]
            tracemalloc.reset_peak()
            output = fitted.predict_proba(X).nbytes
            shares.append((fitting, tracemalloc.get_traced_memory()[1] - output))
            tracemalloc.stop()
        for step, theirs, ours in zip(("fit", "predict"), *shares, strict=True):
            case = f"{model} {X.nbytes / 1e6:.0f} MB, {step}"
            print(f"  {case:<54}{theirs / X.nbytes:>13.1%}{ours / X.nbytes:>13.1%}")
    return []


def main(wanted: list[str]) -> None:
    sections = {run.__name__: run for run in (dense, sparse, row, text, serving, memory)}
    if not sections.keys() >= set(wanted):
        sys.exit(f"the sections are: {', '.join(sections)}")
    print(f"{'':<56}{'scikit-learn':>13}{'nbcore':>13}")
    for name in wanted or sections:
        print(sections[name].__doc__)
        if ratios := sections[name]():
            mean = statistics.geometric_mean(ratios)
            print(f"  geometric mean {mean:.1f}x, least {min(ratios):.1f}x")


if __name__ == "__main__":
    main(sys.argv[1:])
