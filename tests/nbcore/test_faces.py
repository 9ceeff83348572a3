"""The five named estimators, beside scikit-learn's."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn import naive_bayes
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer
from sklearn.utils.estimator_checks import check_estimator

import nbcore
from nbcore import BernoulliNB, CategoricalNB, GaussianNB, InputError, MultinomialNB
from tests.nbcore.samples import FACES, close, counts

CASES = [
    ("GaussianNB", {"var_smoothing": 1e-9}),
    ("GaussianNB", {"var_smoothing": 0.1, "priors": [0.2, 0.3, 0.5]}),
    ("MultinomialNB", {}),
    ("MultinomialNB", {"alpha": np.arange(1, 6) / 2, "fit_prior": False}),
    ("MultinomialNB", {"alpha": 0.3, "class_prior": (0.2, 0.3, 0.5)}),
    ("ComplementNB", {}),
    ("ComplementNB", {"norm": True, "alpha": 0.5}),
    ("BernoulliNB", {}),
    ("BernoulliNB", {"binarize": 1.5, "alpha": 2}),
    ("CategoricalNB", {}),
    ("CategoricalNB", {"min_categories": 6, "alpha": 0.5}),
    ("CategoricalNB", {"min_categories": np.array([1, 5, 9, 2, 4])}),
]


@pytest.mark.parametrize(("name", "parameters"), CASES)
def test_methods_and_attributes_equal_scikit_learns(name, parameters):
    X, y = counts()
    weights = None if name == "GaussianNB" else np.linspace(0.5, 3, len(y))
    ours, theirs = (
        getattr(m, name)(**parameters).fit(X, y, weights) for m in (nbcore, naive_bayes)
    )
    for method in "predict", "predict_proba", "predict_log_proba", "predict_joint_log_proba":
        close(getattr(ours, method)(X), getattr(theirs, method)(X))
    close(ours.score(X, y, weights), theirs.score(X, y, weights))
    for attribute, value in vars(theirs).items():
        if attribute.endswith("_"):
            join = np.hstack if isinstance(value, list) else np.asarray
            close(join(getattr(ours, attribute)), join(value))
    assert ours.get_params().keys() >= theirs.get_params().keys()


@pytest.mark.parametrize("shape", [(30_000, 30, 2), (12_000, 100, 10), (300, 3_000, 12)])
@pytest.mark.parametrize("face", FACES)
def test_inputs_of_many_blocks_and_threads(face, shape):
    X, y = counts(*shape)
    parameters = {"var_smoothing": 1e-3} if face is GaussianNB else {}
    theirs = getattr(naive_bayes, face.__name__)(**parameters).fit(X, y)
    expected = theirs.predict_joint_log_proba(X[-200:])
    for given in X, np.asfortranarray(X, np.int8), scipy.sparse.csr_matrix(X):
        close(face(**parameters).fit(given, y).predict_joint_log_proba(given)[-200:], expected)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("face", FACES)
def test_scikit_learns_own_checks(face):
    check_estimator(face())


@pytest.mark.parametrize("make", [*FACES[1:], nbcore.NaiveBayes])
def test_grid_search_over_a_pipeline(make):
    X, y = counts()
    grid = {f"{make.__name__.lower()}__alpha": [0.1, 1000.0]}
    search = GridSearchCV(make_pipeline(Binarizer(), make()), grid, cv=2, scoring="neg_log_loss")
    first, second = search.fit(X, y).cv_results_["mean_test_score"]
    assert first != second
    close(pickle.loads(pickle.dumps(search)).predict_proba(X), search.predict_proba(X))


@pytest.mark.parametrize("make", [*FACES, nbcore.NaiveBayes])
def test_use_before_fitting(make):
    with pytest.raises(NotFittedError, match="not fitted") as caught:
        make().predict([[1]])
    assert isinstance(caught.value, InputError)
    assert not hasattr(make(), "classes_")


def test_heavy_libraries_load_only_when_needed():
    script = """if True:
        import sys, nbcore
        nbcore.Options().check(), nbcore.Evaluation, nbcore.Schema
        assert "numpy" not in sys.modules
        nbcore.GaussianNB().fit([[1], [2]], [0, 1]).predict([[1]])
        assert not {"sklearn", "pandas", "scipy", "polars"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_code_counts_below_the_number_of_categories_only():
    X, y = [[0], [0], [3], [3], [3]], list("aabbb")
    model = CategoricalNB(min_categories=6).fit(X, y)
    theirs = naive_bayes.CategoricalNB(min_categories=6).fit(X, y)
    close(model.predict_proba([[1], [5]]), theirs.predict_proba([[1], [5]]))
    close(model.predict_proba([[6], [np.nan]]), [[0.4, 0.6]] * 2)


def test_a_large_code_costs_no_memory():
    code = 2**60 + 1
    model = CategoricalNB(alpha=0).fit([[0], [code]], ["a", "b"])
    assert len(model.to_bytes()) < 2000
    close(model.predict_proba([[code], [code - 1], [0]]), [[0, 1], [0.5, 0.5], [1, 0]])


def test_a_fractional_code_is_cut_with_a_warning():
    with pytest.warns(UserWarning, match="whole numbers"):
        assert CategoricalNB().fit([[0.5], [1.5]], [0, 1]).n_categories_ == [2]


def test_columns_by_name():
    X = pd.DataFrame({"p": [0, 1], "q": [1, 0]})
    model = CategoricalNB(min_categories={"q": 5}).fit(X, [0, 1])
    assert model.n_categories_.tolist() == [2, 5]
    with pytest.raises(InputError, match="'p', not 'q'"):
        model.predict(X[["q", "p"]])


def test_declared_classes_wait_for_their_rows():
    model = GaussianNB().partial_fit([[1.0], [2.0]], ["b", "b"], classes=["a", "b"])
    close(model.predict_proba([[0.0]]), [[0, 1]])


@pytest.mark.parametrize(
    ("model", "X", "weights", "message"),
    [
        (MultinomialNB(), [[1, 2], [3, -4]], None, "column '2' holds -4"),
        (MultinomialNB(), scipy.sparse.csr_array([[0, 2], [0, -4.0]]), None, "'2' holds -4"),
        (CategoricalNB(), [[1], [-1]], None, "column '1' holds -1"),
        (BernoulliNB(binarize=None), [[1], [2]], None, "from 0 to 1.* holds 2"),
        (GaussianNB(), [[1], [2]], [1, -2], "sample_weight.* not -2"),
        (GaussianNB(), [[1], [2]], [1], r"sample_weight has the shape \(1,\)"),
        (GaussianNB(), [[1], [2], [3]], None, "3 rows, but y has 2"),
        (GaussianNB(), [[1], [2, 3]], None, "row 2 of X has 2 cells"),
        (GaussianNB(), [[1], ["tall"]], None, "column '1' holds 'tall'"),
        (GaussianNB(priors=[0.5, 0.6]), [[1], [2]], None, "priors must sum to 1.* 1.1"),
        (GaussianNB(priors=[1.0]), [[1], [2]], None, "priors has 1 values"),
        (MultinomialNB(alpha=-1), [[1], [2]], None, "alpha.* not -1"),
        (MultinomialNB(alpha=[1, 2]), [[1], [2]], None, r"alpha.* not \[1, 2\]"),
        (CategoricalNB(min_categories=[2, 2]), [[1], [2]], None, "min_categories has 2 values"),
        *((face(), [[1, 1], [1, np.inf]], None, "column '2' holds inf") for face in FACES),
    ],
)
def test_bad_input_is_named(model, X, weights, message):
    with pytest.raises(InputError, match=message):
        model.fit(X, [0, 1], weights)


@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_array])
@pytest.mark.parametrize("face", FACES)
def test_infinity_is_refused_at_prediction_even_in_a_constant_column(face, form):
    model = face().fit([[1, 1], [2, 1]], [0, 1])
    with pytest.raises(InputError, match="column '2' holds inf"):
        model.predict(form([[1, np.inf]]))


@pytest.mark.parametrize("name", ["GaussianNB", "MultinomialNB", "BernoulliNB"])
def test_large_blocks_of_two_classes(name):
    X, y = np.random.default_rng(0).integers(4, size=(3000, 300)), np.arange(3000) % 2
    ours, theirs = (getattr(library, name)().fit(X, y) for library in (nbcore, naive_bayes))
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)
