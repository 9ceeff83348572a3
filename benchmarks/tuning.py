"""Tuned Naive Bayes and NBTree beside plain Naive Bayes, scikit-learn's, and logistic regression.

Every model gets the same five stratified folds, and makes its choices inside each.
"""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import softmax
from sklearn import datasets
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import CategoricalNB, GaussianNB, MultinomialNB

import nbcore
from benchmarks.timing import verdict
from nbcore.tokens import text_tokens
from nbswarm.tables.options import ReadOptions
from nbswarm.tables.reader import read_training

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
FILES = {  # the target, and columns to leave out
    "wine.csv": (None, []),
    "agaricus-lepiota.data": ("1", []),
    "house-votes-84.data": ("1", []),
    "penguins.csv": ("species", ["year"]),
    "adult-train.csv": (None, []),
    "soybean.arff": (None, []),
    "Smarket.csv": ("Direction", ["Today"]),
    "weather.nominal.arff": (None, []),
    "weather.numeric.arff": (None, []),
    "sms.tsv": ("1", []),
    "amazon_cells_labelled.txt": (None, []),
    "waimai_10k.csv": ("label", []),
}
LEAST = {"adult-train.csv": 0.86, "house-votes-84.data": 0.95, "agaricus-lepiota.data": 0.995}


def read(name):
    target, unused = FILES[name]
    with (
        tempfile.TemporaryDirectory() as scratch,
        read_training(DATA / name, ReadOptions(), target=target, scratch=Path(scratch)) as table,
    ):
        frame, info = pl.concat(table.batches()), table.info
    return frame.drop(info.target, *unused), frame[info.target].to_numpy(), info.kinds


def bundled(name):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    return pl.DataFrame(X), y, {}


def ours(train, y, test, kinds, **options):
    return nbcore.NaiveBayes(kinds, **options).fit(train, y).predict_proba(test)


def blocks(train, y, test, kinds):
    """Each column as scikit-learn takes it: its kind, and its training and test matrices."""
    for name, kind in nbcore.NaiveBayes(kinds).fit(train, y).schema.kinds.items():
        both = train[name], test[name]
        if kind == "text":
            words = CountVectorizer(analyzer=partial(text_tokens, ngrams=1))
            words.fit(both[0].fill_null(""))
            yield kind, *(words.transform(own.fill_null("")) for own in both)
        elif kind == "categorical":  # a missing cell is one more category
            codes = pl.concat(both).cast(str).fill_null("?").rank("dense").to_numpy()[:, None] - 1
            yield kind, codes[: len(train)].astype(int), codes[len(train) :].astype(int)
        elif kind != "ignore":
            numbers = [own.cast(float) for own in both]
            yield kind, *(own.fill_null(numbers[0].mean()).to_numpy()[:, None] for own in numbers)


def their_bayes(train, y, test, kinds):
    """One estimator for each kind, joined so that the prior counts once."""
    parts = list(blocks(train, y, test, kinds))
    joint = log_prior = np.log(np.unique(y, return_counts=True)[1] / len(y))
    for kind in {part[0] for part in parts}:
        stack = sparse.hstack if kind == "text" else np.hstack
        known, asked = (stack([part[at] for part in parts if part[0] == kind]) for at in (1, 2))
        if kind == "categorical":
            model = CategoricalNB(min_categories=np.vstack([known, asked]).max(axis=0) + 1)
        else:
            model = MultinomialNB() if kind == "text" else GaussianNB()
        joint = joint + model.fit(known, y).predict_joint_log_proba(asked) - log_prior
    return softmax(joint, axis=1)


def logistic(train, y, test, kinds):
    columns = []
    for kind, known, asked in blocks(train, y, test, kinds):
        if kind == "text":
            scale = TfidfTransformer().fit(known).transform
            columns.append([3 * scale(own) for own in (known, asked)])
        elif kind == "categorical":
            columns.append([own == np.unique(known) for own in (known, asked)])
        else:
            columns.append([(own - known.mean()) / (known.std() or 1) for own in (known, asked)])
    known, asked = (
        sparse.hstack([sparse.csr_array(own, dtype=float) for own in side]).tocsr()
        for side in zip(*columns, strict=True)
    )
    return LogisticRegression(max_iter=1000).fit(known, y).predict_proba(asked)


MODELS = {
    "scikit-learn NB": their_bayes,
    "plain": ours,
    "tuned": partial(ours, tune=True),
    "tree": partial(ours, tree=True),
    "logistic": logistic,
}


def scores(model, X, y, kinds):
    """Accuracy and log loss."""
    classes, truth = np.unique(y, return_inverse=True)
    shares = np.zeros((len(y), len(classes)))
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(truth, truth):
        shares[np.ix_(test, np.unique(truth[train]))] = model(
            X[train], truth[train], X[test], kinds
        )
    own = np.maximum(shares[np.arange(len(y)), truth], np.finfo(float).eps)
    return np.mean(shares.argmax(axis=1) == truth), -np.log(own).mean()


def compare(tables):
    print(f"{'accuracy, log loss':28}" + "".join(f"{name:>17}" for name in MODELS))
    results = {}
    for name, table in tables.items():
        results[name] = {key: scores(model, *table) for key, model in MODELS.items()}
        cells = (f"{accuracy:10.4f} {loss:6.3f}" for accuracy, loss in results[name].values())
        print(f"{name:28}{''.join(cells)}", flush=True)
    ratios = [own["tuned"][1] / own["scikit-learn NB"][1] for own in results.values()]
    verdict("log loss, tuned / scikit-learn's NB", np.exp(np.log(ratios).mean()), at_most=0.45)
    drops = {name: 100 * (own["plain"][0] - own["tuned"][0]) for name, own in results.items()}
    worst = max(drops, key=drops.get)
    verdict(
        "most accuracy lost to plain, in points", drops[worst], at_most=1, unit="", detail=worst
    )
    return results


def seconds(X, y, kinds):
    start = time.perf_counter()
    nbcore.NaiveBayes(kinds, tune=True).fit(X, y)
    return time.perf_counter() - start


def main():
    compare({name: bundled(name) for name in ("iris", "breast_cancer", "digits")})
    if not DATA.is_dir():
        print(f"\nThe public data files are left out: there is no folder {DATA}")
        return
    print()
    tables = {name: read(name) for name in FILES}
    results = compare(tables)
    for name, least in LEAST.items():
        accuracy = 100 * results[name]["tuned"][0]
        verdict(f"tuned accuracy, {name}", accuracy, at_least=round(100 * least, 1), unit="%")
    X, y, kinds = tables["adult-train.csv"]
    verdict(
        "tuning adult", np.median([seconds(X, y, kinds) for _ in range(3)]), at_most=2, unit="s"
    )
    verdict(
        "tuning adult, 30 times over", seconds(pl.concat([X] * 30), np.tile(y, 30), kinds), unit="s"
    )


if __name__ == "__main__":
    main()
