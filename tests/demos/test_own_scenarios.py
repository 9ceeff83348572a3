"""A teacher's own scenario files."""

import json
import re
import sqlite3
from contextlib import closing
from decimal import Decimal

import pytest

from nbswarm.demos import running
from nbswarm.demos.marking import mistakes
from nbswarm.demos.scenario import Expected, find, load
from nbswarm.errors import BadInput
from tests.rig import ROOT, Rig

(EXAMPLE,) = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/demos.md").read_text("utf-8"), re.S)
DATA = 'data = "iris"\n'
ASK = "[[question]]\n"


@pytest.fixture
def write(tmp_path):
    def written(text, **how):
        (tmp_path / "own.toml").write_text(text, **{"encoding": "utf-8"} | how)
        return tmp_path / "own.toml"

    return written


def test_the_documented_example_runs_for_a_client_with_its_own_disk(embedded, write, tmp_path):
    account = embedded.json("account", "add", "teacher")
    with Rig(tmp_path / "elsewhere") as rig:
        rig.env |= {f"NBSWARM_{key.upper()}": str(value) for key, value in account.items()}
        (result,) = rig.json("demo", write(EXAMPLE))
        assert not rig.home.registry.exists()
    assert result["ok"]
    assert result["answers"]["rain"]["probabilities"] == pytest.approx([1 / 3, 2 / 3])


def test_a_wrong_expected_answer_fails_the_run(embedded, write):
    done = embedded.run("demo", "duck", write(EXAMPLE.replace("0.667", "0.666")), "--json")
    assert done.returncode == 1
    assert [each["ok"] for each in json.loads(done.stdout)] == [True, False]
    assert "own" in done.stderr


@pytest.mark.parametrize(
    ("expected", "right"),
    [
        ({"probabilities": {"1": Decimal("0.54")}}, True),
        ({"probabilities": {"1": Decimal("0.5")}}, False),
        ({"probabilities": {"1": Decimal("0.540")}}, False),
        ({"probabilities": {"1": Decimal("nan")}}, False),
        ({"probabilities": {"3": Decimal("0.54")}}, False),
        ({"probabilities": [Decimal("0.542"), Decimal("0.458")]}, True),
        ({"probabilities": [Decimal("0.542")]}, False),
        ({"evidence": Decimal("2.4e-7")}, True),
        ({"evidence": Decimal("2.5e-7")}, False),
        ({"label": "1"}, True),
        ({"label": 2}, False),
    ],
)
def test_a_number_is_right_to_the_digits_written(expected, right):
    answer = {"classes": [1, 2], "label": 1, "probabilities": [0.5424, 0.4576], "evidence": 2.41e-7}
    assert (mistakes(Expected(**expected), answer) == []) == right


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_reads_the_same(write, encoding):
    text = EXAMPLE.replace("rain", "Regen ü")
    clean = load(write(text))
    assert load(write(text, encoding=encoding, newline="\r\n")) == clean


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "data"),
        ("a,b\n1,2\n", "line 1"),
        (DATA, "question"),
        (DATA + ASK, "exactly one of"),
        (DATA + ASK + "row = [1]\nexpcet = {}", "expcet"),
        (DATA + ASK + "row = [1]\nexpect.wrong = 1", "can't expect wrong"),
        (DATA + (ASK + "name = 'a'\nrow = [1]\n") * 2, "same name"),
        pytest.param("#" * 2**21, "over 1 MiB", id="large"),
    ],
)
def test_a_bad_file_names_the_cause(write, text, cause):
    with pytest.raises(BadInput, match=cause):
        load(write(text))


def test_an_unknown_name_suggests_one():
    with pytest.raises(BadInput, match="did you mean 'colours'"):
        find("colors")


async def test_bad_questions_name_the_cause_and_leave_no_model(rig, write):
    cases = {
        'data = "gone.csv"\n' + ASK + "row = [1]": "no file .*gone.csv",
        DATA + 'target = "specis"\n' + ASK + "row = [1]": "species",
        DATA + 'kind = "gauss"\n' + ASK + "row = [1]": "gaussian",
        DATA + "model.alpah = 1\n" + ASK + "row = [1]": "alpha",
        DATA + ASK + "row = [1, 2]": "4",
        DATA + ASK + "row.petal_lenght = 1": "petal_length",
        DATA + ASK + "hold_out = [151]": "1 to 150",
        DATA + ASK + f"hold_out = {list(range(1, 151))}": "no rows",
        DATA + ASK + 'grid = ["petal_width", "species"]': "species",
        DATA + ASK + 'grid = ["petal_width", "petal_width"]': "two different",
    }
    async with rig.connect() as client:
        for text, cause in cases.items():
            with pytest.raises(BadInput, match=f"own.toml: .*{cause}"):
                await running.run(client, load(write(text)))
        assert (await running.run(client, find("assignment"))).ok
    with closing(sqlite3.connect(rig.home.registry)) as registry:  # scratch names aren't listed
        assert registry.execute("SELECT count(*) FROM models").fetchone() == (0,)
