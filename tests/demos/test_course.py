"""The course's scenarios give the values that the course, or scikit-learn, gives."""

import json
import re
from collections import Counter

import numpy as np
import polars as pl
import pytest
from pytest import approx
from sklearn.datasets import load_iris
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import CategoricalNB, GaussianNB, MultinomialNB

from nbswarm.demos.scenario import COURSE, FOLDER, find
from tests.rig import Rig


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    """One run of them all, by a user whose own data, model and settings could get in the way."""
    folder = tmp_path_factory.mktemp("course")
    with Rig(folder / "home") as rig:
        (folder / "iris").write_text("a,b\n1,x\n2,y\n")
        rig.json("train", "penguins", "--name", "iris")
        rig.home.settings.write_text("[train]\nalpha = 7\nfit_prior = false\nddof = 1\n")
        done = rig.run("demo", "--json", "--report", "all.html", cwd=folder)
        assert done.returncode == 0, done.stderr
        yield rig, json.loads(done.stdout), (folder / "all.html").read_text("utf-8")


@pytest.fixture
def answers(course):
    return {each["name"]: each["answers"] for each in course[1]}


def test_the_ten_run_and_leave_nothing(course):
    rig, results, _ = course
    assert [(each["name"], each["ok"]) for each in results] == [(name, True) for name in COURSE]
    assert len(results) == 10
    assert [(m["model"], m["version"], m["rows"]) for m in rig.json("models")] == [("iris", 1, 344)]
    assert not list(rig.home.folder("scratch").iterdir())


def test_the_report_has_every_kind_of_picture(course):
    labels = " ".join(re.findall(r'aria-label="([^"]*)"', course[2]))
    for picture in "in each class", "decision boundary", "Calibration", "contributes", "messages":
        assert picture in labels


def test_the_values_that_the_course_prints(answers):
    assert answers["colours"]["magenta"]["label"] == "Purple"
    fruit = answers["fruit"]["fruit"]["probabilities"]
    assert fruit == approx([0.548593, 0.133934, 0.317473], abs=5e-7)
    ducks = [answers["duck"][size]["probabilities"][0] for size in ("small", "large")]
    assert ducks == approx([0.542373, 0.703297], abs=5e-7)
    assert answers["golf"]["sunny"]["probabilities"] == approx([0.4, 0.6])
    assert answers["golf"]["rainy"]["joint"] == approx([0.0205714, 0.00529101], rel=2e-6)
    assert answers["golf"]["rainy"]["probabilities"][0] == approx(0.795417, abs=5e-7)
    orchard = answers["orchard"]["round and sweet"]["probabilities"]
    assert orchard == approx([0.00728, 0.97087, 0.02184], abs=5e-6)


def test_counts(answers):
    random = np.random.RandomState(5)
    model = MultinomialNB().fit(random.randint(6, size=(6, 100)), range(1, 7))
    found = answers["counts"]["seventh"]
    assert found["label"] == 3
    expected = model.predict_proba(random.randint(6, size=(1, 100)))[0]
    assert found["probabilities"] == approx(expected, rel=1e-9)


def test_iris(answers):
    X, y = load_iris(return_X_y=True)
    halves = train_test_split(X, y, test_size=0.5, random_state=0)
    for name, (train, test, taught, truth), wrong in ("all", (X, X, y, y), 6), ("split", halves, 4):
        expected = confusion_matrix(truth, GaussianNB().fit(train, taught).predict(test))
        assert answers["iris"][name]["confusion"] == expected.tolist()
        assert answers["iris"][name]["wrong"] == wrong


def test_points(answers):
    random = np.random.RandomState(0)
    clouds = random.normal([2, 2], 0.8, (60, 2)), random.normal([5, 4], [1.5, 1.3], (60, 2))
    model = GaussianNB().fit(np.vstack(clouds).round(2), [0] * 60 + [1] * 60)
    found = answers["points"]["boundary"]
    expected = [model.predict([[x, y] for x in found["grid"]["x"]]) for y in found["grid"]["y"]]
    assert np.array_equal(found["winners"], expected)


def test_words(answers):
    posts = pl.read_csv(find("words").content.data.encode())
    groups = [posts.filter(tone=tone)["post"] for tone in ("abusive", "friendly")]
    bags = [Counter(" ".join(group).lower().split()) for group in groups]
    priors = np.array([len(group) / len(posts) for group in groups])
    found, joint = answers["words"]["cute"], priors
    assert list(found["words"]) == ["this", "dog", "is", "very", "cute"]
    for word, line in found["words"].items():
        given = [(bag[word] + 1) / (bag.total() + len(bags[0] + bags[1])) for bag in bags]
        assert line["counts"] == [bag[word] for bag in bags]
        assert line["p_word_given_class"] == approx(given)
        assert line["p_word"] == approx(priors @ given)
        assert line["p_class_given_word"] == approx(priors * given / (priors @ given))
        joint = joint * given
    assert found["probabilities"] == approx(joint / joint.sum())
    assert found["label"] == "friendly"


@pytest.mark.filterwarnings("ignore:divide by zero")
def test_each_parameter_of_the_assignment(answers):
    days = pl.read_csv(FOLDER / "golf.csv")
    levels = [sorted(set(column)) for column in days.drop("play")]

    def coded(rows):
        return [[own.index(cell) for own, cell in zip(levels, row, strict=True)] for row in rows]

    questions = find("assignment").content.question
    for question in questions:
        model = CategoricalNB(**question.model).fit(coded(days.drop("play").rows()), days["play"])
        expected = model.predict_proba(coded([question.row]))[0]
        assert answers["assignment"][question.name]["probabilities"] == approx(expected, abs=1e-12)
    changed = {key for question in questions for key in question.model}
    assert changed == {"alpha", "fit_prior", "class_prior", "min_categories"}
    assert len({each["probabilities"][0] for each in answers["assignment"].values()}) == 7


def test_iris_alone_shows_the_conversation_and_the_result(swarm):
    shown = swarm.run("demo", "iris").stdout
    assert re.search(r"client +coordinator +classifier +miner +data-server", shown)
    assert shown.index("accept-proposal learn") < shown.index("4 of 75 wrong")


def test_list(rig):
    listed = rig.json("demo", "--list")
    assert [each["name"] for each in listed] == [*COURSE, "federated"]
    assert all(each["title"] for each in listed)
