"""Tuned models, trees and advice."""

import pickle

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_digits, load_iris
from sklearn.metrics import log_loss

import nbcore
from nbcore import BernoulliNB, InputError, NaiveBayes, NBTree, Options
from nbcore.sampling import Sampler
from nbcore.schema import Node

both = pytest.mark.parametrize("how", ["tune", "tree"])


def mixed(rows, seed=0):
    """A skewed number, a category and its copy, a text, noise, and an XOR of two numbers."""
    rng = np.random.default_rng(seed)
    u, v = rng.normal(size=(2, rows))
    y = ((u > 0) ^ (v > 0)).astype(int)
    colour = np.array(["red", "green", "blue"])[rng.binomial(2, 0.3 + 0.4 * y)]
    words = rng.integers(12, size=(rows, 5)) + y[:, None]
    table = {
        "income": np.exp(2 * rng.normal(y)),
        "colour": colour,
        "copy": colour,
        "note": [" ".join(f"w{word}" for word in own) for own in words],
        "noise": rng.normal(size=rows),
        "u": np.where(rng.random(rows) < 0.05, np.nan, u),
        "v": v,
    }
    return pl.DataFrame(table), np.array(["no", "yes"])[y]


def streamed(X, y, options, size=100):
    frame = X.with_columns(y=y)
    schema = nbcore.infer_schema(nbcore.profile(frame), options, "y")
    return list(frame.iter_slices(size)), schema, options


def scores(model, X, y):
    shares = model.predict_proba(X)
    return model.score(X, y), log_loss(y, shares, labels=model.classes_)


def test_tuning_straightens_skew_and_plays_down_a_copy():
    plain, tuned = (NaiveBayes(tune=tune).fit(*mixed(2000)) for tune in (False, True))
    assert scores(tuned, *mixed(2000, 1))[1] < 0.8 * scores(plain, *mixed(2000, 1))[1]
    chosen = {choice.column: choice for choice in tuned.describe().choices}
    assert chosen["income"].treatment.startswith("transformed")
    assert chosen["copy"].echoes == "colour"
    assert chosen["copy"].weight == pytest.approx(chosen["colour"].weight)
    assert not chosen["noise"].echoes
    assert tuned.sample(50)[0]["income"].median() > 0


@pytest.mark.parametrize("load", [load_iris, load_breast_cancer, load_digits])
def test_tuning_lowers_the_loss_on_public_data(load):
    X, y = load(return_X_y=True)
    plain, tuned = (
        scores(NaiveBayes(tune=tune).fit(X[::2], y[::2]), X[1::2], y[1::2])
        for tune in (False, True)
    )
    assert tuned[0] >= plain[0] - 0.015
    assert tuned[1] < plain[1]


@both
def test_explanations_add_up_and_files_keep_everything(how):
    model = NaiveBayes(**{how: True}).fit(*mixed(1000))
    rows = [*mixed(150, 1)[0].to_dicts(), {"colour": "new", "income": -1e200, "note": "zz w1 w1"}]
    shares, joints = model.predict_proba(rows), model.predict_joint_log_proba(rows)
    for worked, own, joint in zip(model.explain(rows), shares, joints, strict=True):
        total = np.sum([worked.log_prior, *(t.log_likelihood for t in worked.terms)], axis=0)
        assert total == pytest.approx(joint)
        assert worked.probabilities == pytest.approx(own)
    for again in nbcore.from_bytes(model.to_bytes()), pickle.loads(pickle.dumps(model)):
        assert (again.predict_proba(rows) == shares).all()
        assert again.schema == model.schema


@both
def test_updates_keep_the_choices_and_learn_a_new_class(how):
    (X, y), (more, labels) = mixed(600), mixed(200, 1)
    late = more.with_columns(
        colour=pl.lit("pink"), copy=pl.lit("pink"), income=pl.col("income") + 1e6
    )
    model = NaiveBayes(**{how: True}).fit(X, y)
    extra = pl.concat([more, late]), [*labels, *["late"] * 200]
    merged = model.merge(nbcore.from_bytes(model.blank().to_bytes()).partial_fit(*extra))
    whole = model.blank().partial_fit(pl.concat([X, extra[0]]), [*y, *extra[1]])
    assert (merged.schema, merged.rows) == (model.schema, 1000)
    assert merged.predict_proba(X) == pytest.approx(whole.predict_proba(X))
    assert np.mean(merged.predict(late) == "late") > 0.95


@both
def test_batches_give_the_model_of_one_fit(how):
    X, y = mixed(600)
    model = nbcore.learn(*streamed(X, y, Options(**{how: True})))
    assert model.predict_proba(X) == pytest.approx(
        NaiveBayes(**{how: True}).fit(X, y).predict_proba(X)
    )


def test_the_sample_spans_sorted_batches_however_they_are_split():
    X, y = mixed(3000)
    frames = []
    for size in (70, 3000):
        batches, schema, _ = streamed(X[y.argsort()], np.sort(y), Options(), size)
        sampler = Sampler(schema, 0, cells=4000)
        assert len(list(sampler.watch(batches))) == len(batches)
        frames.append(sampler.frame)
    assert frames[0].equals(frames[1])
    assert 200 < len(frames[0]) < 500
    assert 0.4 < (frames[0]["y"] == "yes").mean() < 0.6


@both
def test_each_fold_chooses_without_its_own_rows(how):
    batches, schema, options = streamed(*mixed(450), Options(**{how: True}))
    dealer = nbcore.FoldDealer(3)
    frame = pl.concat(batch.with_columns(dealer.deal(batch["y"])) for batch in batches)
    (result,) = nbcore.cross_validate([frame], schema, options, 3, [1.0])
    loss = 0
    for fold in range(3):
        held = frame[nbcore.FOLD] == fold
        model = nbcore.learn([frame.filter(~held)], schema, options)
        loss += nbcore.tally(model, [frame.filter(held)]).loss
    assert result.log_loss == pytest.approx(loss / 450)


@both
@pytest.mark.parametrize(
    ("given", "prior"), [({"class_prior": [0.9, 0.1]}, 0.9), ({"fit_prior": False}, 0.5)]
)
def test_a_row_with_nothing_known_gets_the_given_prior(how, given, prior):
    model = NaiveBayes(**{how: True}, **given).fit(*mixed(500))
    assert model.predict_proba([{"u": None}])[0, 0] == pytest.approx(prior)


@pytest.mark.parametrize(("rows", "columns"), [(14, 8), (600, 5)])
def test_few_rows_or_pure_noise_keep_the_plain_answers_with_less_confidence(rows, columns):
    X, y = np.random.default_rng(0).normal(size=(rows, columns)), np.arange(rows) % 2
    plain, tuned = (NaiveBayes(tune=tune).fit(X, y) for tune in (False, True))
    assert (tuned.predict(X) == plain.predict(X)).all()
    assert (tuned.predict_proba(X).max(axis=1) < plain.predict_proba(X).max(axis=1)).all()
    assert "one weight" in tuned.remarks[0]


@pytest.mark.parametrize("missing", [0.0, 0.5])
def test_tuning_keeps_the_plain_answers_where_naive_bayes_is_right(missing):
    rng = np.random.default_rng(0)
    y = (rng.random(2200) < 0.3).astype(int)
    X = rng.normal(y[:, None] / 3, size=(2200, 30))
    X[rng.random(X.shape) < missing] = np.nan
    plain, tuned = (NaiveBayes(tune=tune).fit(X[:200], y[:200]) for tune in (False, True))
    assert (tuned.predict(X) == plain.predict(X)).all()
    assert scores(tuned, X[200:], y[200:])[1] < scores(plain, X[200:], y[200:])[1]


def test_small_classes_borrow_variance():
    rng = np.random.default_rng(0)
    y = np.arange(1100) % 20
    X = rng.normal(rng.normal(size=(20, 10))[y])
    plain, tuned = (NaiveBayes(tune=tune).fit(X[:100], y[:100]) for tune in (False, True))
    assert tuned.score(X[100:], y[100:]) > plain.score(X[100:], y[100:]) + 0.05

    schema = nbcore.Schema((nbcore.Column("x", "gaussian"),), tuning=nbcore.schema.Tuning(4))
    model = NaiveBayes.from_schema(schema, Options(tune=True))
    model.partial_fit({"x": [1, 1, 0, 4]}, [0, 0, 1, 1])  # squares of 0 and 8; pooled variance 2
    assert model.describe().columns[0].variances == pytest.approx([8 / 6, 16 / 6])


def test_tuning_keeps_what_was_given():
    model = NaiveBayes({"income": "gaussian"}, tune=True, alpha=3, presence=True).fit(*mixed(1000))
    chosen = {choice.column: choice for choice in model.describe().choices}
    assert chosen["income"].treatment == "gaussian"
    assert chosen["note"].treatment.startswith("presence")
    assert {choice.alpha for choice in chosen.values()} == {None, 3}


@pytest.mark.parametrize("words", ["counts", "presence", "tf-idf"])
@pytest.mark.parametrize("complement", [False, True])
def test_text_treatments_follow_their_formulas(words, complement):
    texts, y = ["a a b", "b c", "c c c a", "d"], [0, 1, 2, 2]
    column = nbcore.Column("t", "text", words=words, complement=complement)
    schema = nbcore.Schema((column,), tuning=nbcore.schema.Tuning(4))
    model = NaiveBayes.from_schema(schema, Options(tune=True))
    for text, label in zip(texts, y, strict=True):
        model.partial_fit({"t": [text]}, [label])
    values = np.array([[text.count(word) for word in "abcd"] for text in texts], float)
    if words != "counts":
        values = (values > 0) * (1 + (words == "tf-idf") * np.log(np.maximum(values, 1)))
    if words == "tf-idf":
        values /= np.linalg.norm(values, axis=1, keepdims=True)
        values *= 1 + np.log(5 / (1 + (values > 0).sum(axis=0)))
    sums = 1 + ((np.arange(3)[:, None] == y) != complement) @ values
    logs = np.log(sums / sums.sum(axis=1, keepdims=True)) * (-1 if complement else 1)
    expected = values @ logs.T + np.log([0.25, 0.25, 0.5])
    assert model.predict_joint_log_proba({"t": texts}) == pytest.approx(expected)


def test_what_cannot_be_honoured_is_refused():
    X, y = mixed(200)
    model = NaiveBayes(tune=True).fit(X, y)
    batches, schema, options = streamed(X, y, Options(tune=True))
    bad_tree = replace(schema, tree=Node(99, children=(Node(), Node())))
    for reason, attempt in {
        "can't be combined": lambda: NBTree(tune=True).fit(X, y),
        "alpha 0": lambda: NaiveBayes(tune=True, alpha=0).fit(X, y),
        "alpha can't vary": lambda: model.with_options(alpha=2),
        "one blank": lambda: model.merge(NaiveBayes(tune=True).fit(*mixed(200, 1))),
        "made once": lambda: NaiveBayes().fit(X, y).set_params(tune=True).partial_fit(X, y),
        "iterator": lambda: nbcore.learn(iter(batches), schema, options),
        "compare alphas": lambda: nbcore.cross_validate(batches, schema, options, 5, [1, 2]),
        "tree is invalid": lambda: NBTree.from_schema(bad_tree, Options(tree=True)),
    }.items():
        with pytest.raises(InputError, match=reason):
            attempt()


@both
@pytest.mark.parametrize(
    ("rows", "classes"), [(1, 1), (3, 2), (14, 2), (60, 1), (60, 60), (200, 30)]
)
def test_small_and_odd_tables_give_probabilities(how, rows, classes):
    rng = np.random.default_rng(0)
    y = np.arange(rows) % classes
    X = {
        "x": rng.normal(y),
        "huge": 1e100 * rng.normal(y),
        "same": np.full(rows, 0.5),
        "once": [1.5] + [None] * (rows - 1),
        "empty": [None] * rows,
        **dict.fromkeys(["p", "b", "m", "m2", "c", "k", "bins"], rng.poisson(1 + y % 3)),
    }
    kinds = {"empty": "text", "p": "poisson", "b": "bernoulli", "m": "multinomial"}
    kinds |= {"m2": "multinomial", "c": "complement", "k": "kernel", "bins": "binned"}
    model = NaiveBayes(kinds, **{how: True}).fit(X, y, sample_weight=rng.random(rows) + 0.5)
    shares = nbcore.from_bytes(model.to_bytes()).predict_proba(X)
    assert shares.sum(axis=1) == pytest.approx(1)
    assert np.array([w.probabilities for w in model.explain(X)]) == pytest.approx(shares)


@pytest.mark.parametrize("form", ["numbers", "categories", "sparse"])
def test_a_tree_learns_xor_among_noise(form):
    X = np.random.default_rng(0).random((1200, 12))
    y = (X[:, 3] > 0.5) ^ (X[:, 8] > 0.5)
    X = {"numbers": X, "categories": np.where(X > 0.5, "a", "b"), "sparse": sparse.csr_array(X)}[
        form
    ]
    tree, plain = (clone(model).fit(X[:600], y[:600]) for model in (NBTree(), NaiveBayes()))
    assert plain.score(X[600:], y[600:]) < 0.65
    assert tree.score(X[600:], y[600:]) > 0.93
    assert tree.describe().branches[0].path[0][0] in ("4", "9")
    assert type(nbcore.from_bytes(tree.to_bytes())) is NBTree


def test_a_tree_does_not_split_where_naive_bayes_is_right():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=2000)
    X = rng.normal(y[:, None] / 2, size=(2000, 6))
    tree = NBTree().fit(X, y)
    assert (tree.predict_proba(X) == NaiveBayes().fit(X, y).predict_proba(X)).all()
    assert "one leaf" in tree.describe().notes[0]


@pytest.mark.parametrize("seed", [0, 2, 11, 35])
def test_a_tree_does_not_split_on_noise(seed):
    rng = np.random.default_rng(seed)
    y = rng.choice(2, 1200)
    X = rng.normal(size=(1202, 7))[2:]
    assert not NBTree().fit(X[:200], y[:200]).describe().branches


def advice(X, y):
    batches, schema, options = streamed(X, y, Options())
    adviser = nbcore.Adviser(schema, options)
    nbcore.learn(adviser.watch(batches), schema, options)
    return adviser.notes()


def test_advice_names_leaks_copies_and_skew_and_nothing_else():
    X, y = mixed(3000)
    X, y = X[y.argsort()], np.sort(y)
    assert advice(X.drop("income", "copy").with_columns(same=0.5, word=pl.lit("a")), y) == []
    leaks = {"after": X["v"].abs() * np.where(y == "yes", 1, -1), "said": y}
    leak, twins, skew = advice(X.with_columns(twice=2 * X["noise"], **leaks), y)
    assert "'after', 'said';" in leak
    assert "'colour' and 'copy'; 'noise' and 'twice';" in twins
    assert ": 'income';" in skew


def test_advice_sees_copies_through_gaps_and_none_in_a_shared_outlier():
    X, y = mixed(1500)
    gap = pl.int_range(pl.len()) % 6 == 0
    gappy = X.select("v", "colour", w=pl.when(~gap).then("v"), copy=pl.when(~gap).then("copy"))
    (twins,) = advice(gappy, y)
    assert ": 'v' and 'w'; 'colour' and 'copy';" in twins
    coded = X.select(pl.col("v", "noise").shift(fill_value=9999))
    assert not any("duplicate" in note for note in advice(coded, y))


def test_labels_that_never_repeat_are_not_given_away():
    assert advice(mixed(200)[0].select("v", "noise"), np.arange(200).astype(str)) == []


def test_a_cell_that_is_stored_twice_is_on_once():
    twice = sparse.csr_array(([1, 1, 0.4, 0.4, 1], [0, 0, 1, 1, 1], [0, 4, 5]), shape=(2, 2))
    ours, right = (BernoulliNB(binarize=0.5).fit(X, [0, 1]) for X in (twice, twice.toarray()))
    assert (ours.feature_count_ == right.feature_count_).all()
    assert ours.predict_proba(twice) == pytest.approx(right.predict_proba(twice.toarray()))
    assert twice.nnz == 5
