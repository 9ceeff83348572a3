"""NaiveBayes: its kinds, its options, and what it says about itself."""

import math

import numpy as np
import polars as pl
import pytest
import scipy.stats
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

import nbcore
from nbcore import InputError, NaiveBayes, Options, category_key, folds_case
from nbcore.tokens import text_tokens, tokens
from tests.nbcore.samples import blank, close, learned, mixed, through_json


def likelihoods(model, X):
    return np.exp(model.predict_joint_log_proba(X)) / model.class_prior_


def test_poisson_is_the_mass_function_at_each_mean():
    model = NaiveBayes({"n": "poisson"}).fit({"n": [1, 3, 7, 8, None]}, list("aabbb"))
    close(likelihoods(model, [[0], [4]]), scipy.stats.poisson.pmf([[0], [4]], [2, 7.5]))


def test_kernel_follows_a_density_with_two_peaks():
    rng = np.random.default_rng(0)
    x = np.concatenate([rng.normal(-3, 1, 500), rng.normal(3, 1, 500)])
    model = NaiveBayes({"x": "kernel"}).fit({"x": x}, [0] * 1000)
    (bandwidth,) = model.describe().columns[0].bandwidths
    close(bandwidth, 0.9 * x.std() * 1000**-0.2, 1e-3)
    points = np.linspace(-6, 6, 25)
    exact = scipy.stats.norm.pdf(points[:, None], x, bandwidth).mean(axis=1)
    np.testing.assert_allclose(likelihoods(model, {"x": points})[:, 0], exact, rtol=0.02)


@pytest.mark.parametrize("kind", ["gaussian", "kernel", "binned", "categorical", "multinomial"])
def test_a_constant_column_says_nothing(kind):
    model = NaiveBayes({"x": kind}).fit({"x": [0.1] * 3}, list("abb"))
    close(model.predict_proba([[0.1], [5]]), [[1 / 3, 2 / 3]] * 2)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_bins_hold_equal_numbers_of_rows(offset):
    x = offset + np.random.default_rng(0).lognormal(size=20_000)
    for values, expected in (
        (x, [5000] * 4),
        (np.maximum(x, np.sort(x)[13_999]), [14_000] + [2000] * 3),
    ):
        model = NaiveBayes({"x": "binned"}, bins=4).fit({"x": values}, [0] * len(x))
        counts = [line.counts[0] for line in model.describe().columns[0].values]
        np.testing.assert_allclose(counts, expected, rtol=0.05)


@pytest.mark.parametrize(("ngrams", "presence"), [(1, False), (3, False), (2, True)])
def test_text_equals_a_count_vectorizer(ngrams, presence):
    texts = ["A dog, a DOG!", "don't_bite 2 dogs", "", "Café  a\tdog", "bite\nthe café dog"] * 40
    y = [0, 1, 0, 1, 1] * 40
    words = CountVectorizer(token_pattern=r"[^\W_]+", ngram_range=(1, ngrams), binary=presence)
    theirs = MultinomialNB().fit(words.fit_transform(texts), y)
    ours = NaiveBayes({"t": "text"}, ngrams=ngrams, presence=presence).fit({"t": texts}, y)
    for asked in texts, ["a dog a dog unknown"], ["CAFÉ"], ["..."]:
        expected = theirs.predict_joint_log_proba(words.transform(asked))
        close(ours.predict_joint_log_proba({"t": asked}), expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("很好吃，OK啦2", "很 好 吃 很好 好吃 ok 啦 2"),
        ("ラーメン", "ラ ー メ ン ラー ーメ メン"),
        ("हिन्दी Привет 한국어", "हिन्दी привет 한국어"),
        ("cafe\u0301 CAFÉ", "café café"),
    ],
)
def test_words_in_other_scripts(text, expected):
    _, words, codes = tokens(pl.Series([text]), 1)
    assert sorted(words.gather(codes)) == sorted(expected.split())


@pytest.mark.parametrize("characters", [range(128), range(0x1000), range(0x3000, 0x5000)])
def test_both_tokenisers_agree(characters):
    text = "".join(f"a{chr(code) * 2}B {chr(code)} " for code in characters)
    _, words, codes = tokens(pl.Series([text]), 2)
    assert sorted(words.gather(codes)) == sorted(text_tokens(text, 2))


def test_many_texts_count_as_copies_of_few():
    texts, y = [f"Word{n} w{n % 7} {'好吃' * (n % 3)}" for n in range(100)], np.arange(100) % 3
    many = NaiveBayes({"t": "text"}).fit({"t": texts * 1500}, np.tile(y, 1500))
    few = NaiveBayes().fit({"t": texts}, y, sample_weight=1500)
    close(many.predict_proba({"t": texts * 2})[:100], few.predict_proba({"t": texts}))


def test_category_keys():
    def keys(*values, fold=False):
        return {category_key(value, fold) for value in values}

    assert keys(12, 12.0, "12", " 12.0 ", np.int8(12), np.float32(12)) == {"12"}
    assert keys(True, np.True_, "TRUE", "true") == {"true"}
    assert keys("Yes", " YES ") == {"yes"}
    assert keys(None, math.nan, " ", np.float32("nan")) == {None}
    assert keys("007", 2**64 + 1, "None", "NA") == {"007", "18446744073709551617", "None", "NA"}
    assert (keys("Aa", "aa"), keys("Aa", "aa", fold=True)) == ({"Aa", "aa"}, {"aa"})
    assert not folds_case(["AA", "Aa", "aa"])
    assert all(map(folds_case, [["Yes", "yes", "NO"], ["Red", "red", "green"], ["a", "B"]]))


@pytest.mark.parametrize("copies", [1, 600])
def test_categories_match_by_key_and_show_as_written(copies):
    X = {"c": ["Paris", "PARIS ", 12.0], "gene": ["Aa", "aa", "AA"], "t": [True, 1, None]}
    model = NaiveBayes(dict.fromkeys(X, "categorical"), alpha=0).fit(X, list("abc"))
    tables = [[line.value for line in column.values] for column in model.describe().columns]
    assert tables == [["12", "Paris"], ["AA", "Aa", "aa"], ["1", "true"]]
    rows = [{"c": "12"}, {"c": "paris", "gene": "aa"}, {"t": 1}, {"t": True}] * copies
    assert model.predict(rows).tolist() == list("cbba") * copies


def test_min_categories_in_each_form():
    X, y = {"x": [1.5, 2.5, 4.5], "c": ["u", "u", "v"]}, list("aab")
    for given in 5, [5], [1, 5], {"c": 5}:
        model = NaiveBayes(min_categories=given).fit(X, y)
        close(likelihoods(model, [{"c": "u"}]), [[3 / 7, 1 / 6]])


def test_priors():
    X, y = {"c": ["u"] * 3}, [10, 2, 2]
    assert NaiveBayes().fit(X, y).classes_.tolist() == [2, 10]
    close(NaiveBayes(fit_prior=False).fit(X, y).predict_proba(X)[0], [0.5, 0.5])
    for given in [0.1, 0.9], {10: 0.9, "2": 0.1}:
        close(NaiveBayes(class_prior=given).fit(X, y).predict_proba(X)[0], [0.1, 0.9])


def test_a_given_prior_waits_for_all_classes_only_in_a_partial_model():
    frame, options = mixed(), Options(class_prior=[0.2, 0.3, 0.5])
    empty, parts = blank(frame, options), frame.partition_by("y")
    with pytest.raises(InputError, match="class_prior has 3 values"):
        nbcore.learn(parts[:1], empty.schema, options)
    first = nbcore.from_bytes(nbcore.learn_more(empty, parts[:1]).to_bytes())
    close(first.merge(nbcore.learn_more(empty, parts[1:])).class_prior_, [0.2, 0.3, 0.5])


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"columns": {"sise": "gaussian"}}, "ab", "'sise'; did you mean 'size'"),
        ({"columns": {"size": "gausian"}}, "ab", "did you mean 'gaussian'"),
        ({"alpah": 1}, "ab", "did you mean 'alpha'"),
        ({"alpha": math.nan}, "ab", "alpha must be .* not nan"),
        ({"alpha": "big"}, "ab", "alpha can't be 'big'"),
        ({"zero_floor": 2}, "ab", "zero_floor must be .* not 2"),
        ({"class_prior": {"a": 1}}, "ab", "no value for the class 'b'"),
        ({"class_prior": {"a": 0.5, "b": 0.4, "c": 0.1}}, "ab", "names 'c'"),
        ({"min_categories": {"size": 3}}, "ab", "'size', which is not a categorical"),
        ({}, ["a", None], "missing"),
        ({}, [1, math.nan], "missing"),
        ({}, ["a", 1], "all text or all numbers"),
    ],
)
def test_bad_options_and_labels_are_named(options, y, message):
    with pytest.raises(InputError, match=message):
        NaiveBayes(**options).fit({"size": [1.5, 2.5]}, list(y))


def test_tables_that_do_not_fit_are_refused():
    model = learned(mixed())
    with pytest.raises(InputError, match=r"none of the columns.*did you mean 'colour'"):
        model.predict([{"Colour": "red", "serial": 1}])
    with pytest.raises(InputError, match="X has 2 features"):
        model.predict([[1, 2]])
    with pytest.raises(InputError, match="column 'size' holds 'big'"):
        model.predict([{"size": "big"}])
    with pytest.raises(InputError, match=r"column 'colour' holds \[1\]"):
        model.predict([{"colour": [1]}])
    with pytest.raises(InputError, match="column 'skewed' has edges"):
        model.merge(learned(mixed(seed=1)))
    with pytest.raises(InputError, match="column 'stars' holds inf"):
        NaiveBayes().fit({"stars": [1, 2] * 10 + [np.inf]}, [0] * 21)
    with pytest.raises(InputError, match="bins can't change"):
        model.with_options(bins=3)
    with pytest.raises(InputError, match="too many classes"):
        NaiveBayes().fit(np.zeros((20_000, 1)), np.arange(20_000))


@pytest.mark.parametrize("alpha", [0, 1])
def test_explanations_add_up_and_survive_json(alpha):
    model, rows = learned(mixed()).with_options(alpha=alpha), mixed(40, seed=1)
    explained = [through_json(row) for row in model.explain(rows)]
    sums = [np.sum([e.log_prior, *(t.log_likelihood for t in e.terms)], axis=0) for e in explained]
    close(sums, model.predict_joint_log_proba(rows))
    close([e.probabilities for e in explained], model.predict_proba(rows))
    assert [e.label for e in explained] == model.predict(rows).tolist()
    assert np.isneginf(sums).any() == (alpha == 0)


def test_explanations_say_what_was_skipped():
    row = {"colour": "mauve", "note": "and AND zebra"}
    terms = {(t.column, t.value): t for t in learned(mixed()).explain([row])[0].terms}
    assert terms["size", ""].skipped == "missing"
    assert (
        terms["colour", "mauve"].skipped == terms["note", "zebra"].skipped == "unseen in training"
    )
    assert (terms["note", "and"].count, terms["note", "and"].skipped) == (2, None)


def test_description_ranks_by_information():
    X = {
        "noise": list("uvuv"),
        "tell": list("ppqq"),
        "x": [0, 2, 1, 3.0],
        "t": ["a b"] * 3 + ["a z"],
    }
    model = NaiveBayes({"t": "text"}, alpha=0).fit(X, list("aabb"))
    described = through_json(model.describe(top=2))
    noise, tell, x, text = described.columns
    assert (described.ranking[0], described.ranking[-1]) == ("tell", "noise")
    close([tell.effect, noise.effect], [1, 0])
    close(x.effect, 0.160747, 1e-4)  # the capacity of a binary channel with Gaussian noise
    assert (x.means, x.variances) == ([1, 2], [1, 1])
    assert (tell.values[0].counts, tell.values[0].likelihoods) == ([2, 0], [1, 0])
    assert ([line.value for line in text.values], text.distinct) == (["z", "b"], 3)


def test_samples_follow_the_model():
    frame = mixed(1000)
    model = learned(frame)
    X, y = model.sample(6000, seed=1)
    assert X.equals(model.sample(6000, seed=1)[0])
    assert set(X["colour"]) == {"Red", "green", "blue"}
    means = pl.col("size", "level", "visits", "member", "ups", "lefts").mean()
    drawn, real = (
        table.group_by("y").agg(means, pl.col("skewed").median()).sort("y").drop("y").to_numpy()
        for table in (X.with_columns(y=y), frame)
    )
    np.testing.assert_allclose(drawn, real, rtol=0.1, atol=0.15)
