"""What must hold for any rows: merging, weights, units, layouts and extremes."""

from concurrent.futures import ThreadPoolExecutor
from functools import reduce

import numpy as np
import polars as pl
import pytest
import scipy.sparse
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

import nbcore
from nbcore import GaussianNB, InputError, NaiveBayes
from tests.nbcore.samples import FACES, KINDS, blank, close, counts, learned, mixed, seeded

seeds = st.integers(0, 10_000)


@seeded
@given(seeds, st.lists(st.integers(0, 60), max_size=4))
def test_any_split_in_any_order_gives_the_model_of_one_fit(seed, cuts):
    frame = mixed(60, seed).sort("y")  # so that classes, categories and words arrive late
    ends = [0, *sorted(cuts), 60]
    parts = [frame[ends[at] : ends[at + 1]] for at in range(len(ends) - 1)]
    parts = [parts[at] for at in np.random.default_rng(seed).permutation(len(parts))]
    whole, empty = learned(frame), blank(frame)
    merged = reduce(NaiveBayes.merge, (nbcore.learn_more(empty, [part]) for part in parts))
    stepwise = empty.blank()
    for part in parts:
        stepwise.partial_fit(part, part["y"])
    for model in merged, stepwise, nbcore.learn_more(empty, parts):
        assert model.rows == 60
        close(model.predict_joint_log_proba(frame), whole.predict_joint_log_proba(frame))
    assert empty.rows == 0


@seeded
@given(seeds)
def test_a_weight_is_a_number_of_copies(seed):
    frame = mixed(50, seed).with_columns(
        y=pl.when(pl.int_range(50) > 0).then("y").otherwise(pl.lit("z"))
    )
    weights = np.random.default_rng(seed).integers(3, size=50) * (np.arange(50) > 0)
    copies, empty = frame[np.repeat(np.arange(50), weights)], blank(frame)
    weighted = empty.blank().partial_fit(frame, frame["y"], sample_weight=weights)
    close(weighted.predict_proba(frame), nbcore.learn_more(empty, [copies]).predict_proba(frame))


@pytest.mark.parametrize("make", [*FACES, NaiveBayes])
def test_a_row_of_weight_zero_is_no_row(make):
    X, y = counts()
    extra = make().fit(np.vstack([np.full(5, 99.5), X]), [7, *y], [0] + [1] * len(y))
    close(extra.predict_proba(X), make().fit(X, y).predict_proba(X))


@seeded
@given(seeds, st.sampled_from(FACES), st.sampled_from([2, 12]))
def test_dense_equals_sparse_with_weights_and_missing_cells(seed, face, classes):
    X, y = counts(48, 4, classes, seed)
    rng = np.random.default_rng(seed)
    X[rng.random(X.shape) < 0.2] = np.nan
    weights, sparse = rng.uniform(0.1, 2, len(y)), scipy.sparse.csc_array(X)
    expected = face().fit(X, y, weights).predict_joint_log_proba(X)
    model = face().fit(sparse, y, weights)
    close(model.predict_joint_log_proba(sparse), expected)
    close([row.log_joint for row in model.explain(sparse)], expected)


@seeded
@given(seeds, st.lists(st.integers(-100, 100), min_size=5, max_size=5))
def test_units_do_not_matter(seed, powers):
    X, y = counts(12, 5, 3, seed)
    scaled = (X + 7) * 10.0 ** np.array(powers)
    close(
        GaussianNB().fit(scaled, y).predict_proba(scaled), GaussianNB().fit(X, y).predict_proba(X)
    )


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_a_huge_mean_keeps_its_digits(form):
    X, y = counts()
    model = GaussianNB()
    for start in range(0, len(y), 7):
        model.partial_fit(form(X[start : start + 7] + 1e14), y[start : start + 7])
    close(model.predict_proba(form(X + 1e14)), GaussianNB().fit(X, y).predict_proba(X))


def test_narrow_classes_far_apart_keep_their_digits():
    X = np.array([[0, 1e-3, 2e-3, 1e-3, 2e-3, 4e-3, 1e9, 2e9]]).T
    model = GaussianNB().fit(X, list("aaabbbcc"))
    densities = scipy.stats.norm.logpdf(X, model.theta_.T, np.sqrt(model.var_.T))
    close(model.predict_joint_log_proba(X), densities + model.class_log_prior_)


@pytest.mark.parametrize("kind", ["gaussian", "kernel", "binned", "poisson", "multinomial"])
@pytest.mark.parametrize("far", [1e6, 1e160, 1e308])
def test_far_outliers_get_probabilities(kind, far):
    X, y = counts(columns=2)
    model = NaiveBayes({0: kind, 1: kind}).fit(X, y)
    for rows in [[far, 1]], [[far, far]] * 9:
        close(model.predict_proba(rows).sum(axis=1), 1)


def test_numbers_too_large_to_square_are_refused():
    with pytest.raises(InputError, match="column '1' holds numbers too large"):
        GaussianNB().fit([[1e200], [-1e200]], [0, 0])


@pytest.mark.parametrize("face", FACES)
def test_thousands_of_columns_do_not_underflow(face):
    X, y = counts(30, 5000)
    model = face().fit(X, y)
    close(model.predict_proba(X), np.eye(3)[y], 1e-6)
    assert np.isfinite(model.predict_log_proba(X)).all()


@pytest.mark.parametrize(
    "kind", ["categorical", "multinomial", "complement", "bernoulli", "poisson"]
)
def test_a_row_that_every_class_rules_out_gets_the_priors(kind):
    model = NaiveBayes({0: kind, 1: kind}, alpha=0).fit([[1, 0], [1, 0], [0, 1]], list("aab"))
    close(model.predict_proba([[1, 1], [0, 1]]), [[2 / 3, 1 / 3], [0, 1]])
    close(model.explain([[1, 1]])[0].probabilities, [2 / 3, 1 / 3])
    assert model.predict([[1, 1]]) == ["a"]


@pytest.mark.parametrize("alpha", [0, 1])
def test_cells_that_are_all_missing_say_nothing(alpha):
    frame = mixed()
    model = learned(frame).with_options(alpha=alpha)
    close(model.predict_proba([{"size": None}]), [model.class_prior_])
    # A class with no values in any column still gets finite scores.
    model = nbcore.learn_more(model, [pl.DataFrame({"y": ["d"]})])
    assert not np.isnan(model.predict_joint_log_proba(frame)).any()


def test_every_layout_gives_the_same_answers():
    frame = mixed(600).drop("serial")
    X, y = frame.drop("y"), frame["y"]
    kinds = {name: KINDS[name] for name in X.columns}
    expected = NaiveBayes(kinds).fit(X, y).predict_proba(X)
    sparing = [{k: v for k, v in row.items() if v is not None} for row in X.to_dicts()]
    frames = X.to_pandas(), X.to_pandas().convert_dtypes(), X.to_dict(as_series=False)
    for table in *frames, X.to_dicts(), sparing, X[:, ::-1], X.cast(pl.String):
        model = NaiveBayes(kinds).fit(table, y.to_list())
        close(model.predict_proba(table), expected)
        close(model.predict_proba(sparing[:5]), expected[:5])
    model = NaiveBayes(kinds).fit(X, y)
    for table in X.rows(), np.array(X.rows(), dtype=object):
        close(model.predict_proba(table), expected)
    assert model.predict_proba([]).shape == model.predict_proba(X[:0]).shape == (0, 3)


def test_a_large_frame_is_learned_and_scored_in_batches():
    frame = mixed(100)
    large, empty = pl.concat([frame] * 1800), blank(frame)
    weighted = empty.blank().partial_fit(frame, frame["y"], sample_weight=1800)
    model = nbcore.learn_more(empty, [large])
    close(model.predict_proba(large[:40_000])[-100:], weighted.predict_proba(frame))


def test_threads_share_a_new_model():
    frame = mixed()
    expected, model = learned(frame).predict_proba(frame), learned(frame)
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda row: model.predict_proba([row])[0], frame.to_dicts()))
    close(answers, expected)


def test_a_bad_batch_changes_nothing():
    frame = mixed()
    model = learned(frame)
    before = model.to_bytes()
    with pytest.raises(InputError, match="column 'rights' holds -1"):
        model.partial_fit(frame.with_columns(rights=-1), ["new"] * len(frame))
    assert model.to_bytes() == before


def test_large_vocabularies_merge_into_the_model_of_one_fit():
    texts = [
        " ".join(f"{start}{n + at}" for start in "aéя" for at in range(2)) for n in range(9000)
    ]
    y = np.arange(len(texts)) % 3
    whole = NaiveBayes({"text": "text"}).fit({"text": texts}, y)
    first, second = (whole.blank().partial_fit({"text": texts[at::2]}, y[at::2]) for at in (0, 1))
    merged = nbcore.from_bytes(first.merge(second).to_bytes())
    np.testing.assert_allclose(*(m.predict_proba({"text": texts}) for m in (merged, whole)))
