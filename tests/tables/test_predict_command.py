"""What `nbswarm predict` makes of the values that it is given."""

import pytest


@pytest.fixture
def model(embedded, tmp_path):
    path = tmp_path / "typed-weather.csv"
    path.write_text("sky,wind,rain,play\n" + "sunny,weak,0.5,yes\ndull,strong,2.5,no\n" * 3)
    return embedded.json("train", path)["model"]


def test_unseen_values_are_named(embedded, model, tmp_path):
    answer = embedded.json("predict", model, "sky=suny", "wind=weak", "rain=1")
    assert answer["notes"] == ["unseen in training, so of no help: 'sky=suny'"]
    assert answer["explanations"] is None
    (path := tmp_path / "swapped.csv").write_text("weak,sunny,1\nstrong,dull,2\n")
    assert "'sky=weak', 'wind=sunny'" in embedded.json("predict", model, path)["notes"][-1]


def test_reading_flags_apply_to_a_typed_row(embedded, model):
    def chances(*words):
        return embedded.json("predict", model, "sky=dull", *words)["probabilities"]

    assert chances("rain=-999", "--missing", "-999") == chances()
    assert chances("rain=1,500", "--decimal", "comma") == chances("rain=1.5")
