"""A home as release 0.1.0 stored it, from generated rows. Never make it again: migrate it."""

import json
import shutil
from pathlib import Path

import pytest

import nbcore
from nbswarm.home import Home
from nbswarm.store.accounts import Accounts
from nbswarm.store.datasets import Datasets
from nbswarm.store.registry import Registry
from nbswarm.store.roll import Roll


def test_a_home_of_format_1_opens_whole(tmp_path):
    home = Home(shutil.copytree(Path(__file__).parent / "format-1", tmp_path / "home"))
    registry = Registry(home.registry)
    answers = json.loads((home.path / "answers.json").read_text())
    assert [each.model for each in registry.current()] == sorted(answers)
    for name, answer in answers.items():
        model = nbcore.from_bytes(registry.fetch(name, 1)[2])
        assert model.predict_proba([answer["row"]])[0] == pytest.approx(answer["probabilities"])
    assert Datasets(home, []).find("mine").path.read_text() == "x,y\n1,a\n"
    assert Accounts(home).all()["alice"].role == "predict-only"
    assert Roll(home).holders("patients") == {"north"}
