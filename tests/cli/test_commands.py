"""The command line, as a user types it."""

import json
import tomllib

import numpy as np
import polars as pl
import pytest

import nbcore
from tests.rig import ROOT, shared

PENGUINS = ROOT / "nbswarm" / "tables" / "bundled" / "penguins.csv"


def test_train_and_predict_as_separate_commands_with_nothing_running(rig):
    trained = rig.json("train", PENGUINS, "--target", "species", "--name", "birds")
    assert (trained["model"], trained["version"], trained["rows"]) == ("birds", 1, 344)
    assert trained["columns"]["body_mass_g"] == "gaussian"
    done = rig.run("predict", "birds", "island=Biscoe", "body_mass_g=5200")
    assert done.stdout.startswith("Gentoo") and "0.998" in done.stdout
    assert "bill_length_mm" in done.stderr
    assert [(m["model"], m["rows"]) for m in rig.json("models")] == [("birds", 344)]


def test_the_version_is_the_projects(rig):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert rig.run("--version").stdout == f"nbswarm {project['version']}\n"


def test_flags_reach_the_model_and_an_exported_file_loads(embedded, tmp_path):
    flags = "--alpha 0.5 --class-prior Adelie=.5,Chinstrap=.3,Gentoo=.2 --min-categories island=5"
    more = "--column 2=kernel --column BODY_MASS_G=binned --ignore year --ddof 1 --name flagged"
    embedded.json("train", "penguins", *flags.split(), *more.split())
    embedded.json("export", "flagged", tmp_path / "m.nb")
    model = nbcore.load(tmp_path / "m.nb")
    assert (model.options.alpha, model.options.min_categories) == (0.5, {"island": 5})
    kinds = model.schema.kinds
    assert [kinds[n] for n in ("bill_length_mm", "body_mass_g", "year")] == [
        "kernel",
        "binned",
        "ignore",
    ]
    served = embedded.json("predict", "flagged", "island=Dream", "bill_length_mm=45")
    local = model.predict_proba([{"island": "Dream", "bill_length_mm": 45}])
    np.testing.assert_allclose(served["probabilities"], local, atol=1e-12)


def test_a_model_saved_from_python_is_served(embedded, tmp_path):
    rows = np.array([[0.1, 1.0], [0.3, 2.5], [4.0, 1.5], [5.5, 0.5]])
    model = nbcore.NaiveBayes().fit(rows, [0, 0, 1, 1])
    model.save(tmp_path / "own.nb")
    first, second = embedded.json("import", tmp_path / "own.nb")["columns"]
    served = embedded.json("predict", "own", f"{first}=2", f"{second}=1")
    np.testing.assert_allclose(served["probabilities"], model.predict_proba([[2, 1]]))


def test_output_holds_every_input_row_with_its_answer(embedded, tmp_path):
    rows = pl.DataFrame({"note": ["=1+1", "b"] * 40_000, "PETAL_WIDTH": [0.2, 2.3] * 40_000})
    rows.write_csv(tmp_path / "in.csv")
    done = embedded.run("predict", "iris", tmp_path / "in.csv", "--output", tmp_path / "out.csv")
    assert "80,000 rows" in done.stdout
    written = pl.read_csv(tmp_path / "out.csv")
    assert written["prediction"].to_list() == ["setosa", "virginica"] * 40_000
    assert not written["note"][0].startswith("=")


def test_users_text_is_neither_markup_nor_escape_codes(embedded, tmp_path):
    (tmp_path / "odd.csv").write_text("x,y\n" + "a,[bold]one[/bold]\nb,\x1b[2Jtwo\n" * 5)
    shown = embedded.run("train", tmp_path / "odd.csv", "--header").stdout
    shown += embedded.run("predict", "odd", "x=b").stdout
    assert shown.count("[bold]one[/bold]") == 2
    assert "\x1b" not in shown and "\\x1b[2Jtwo" in shown


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("predict irsi petal_width=1", "did you mean 'iris'"),
        ("predict iris petal_widht=1", "petal_width"),
        ("predict iris petal_width=wide", "wide"),
        ("predict iris@x petal_width=1", "whole number"),
        ("predict iris missing.csv", "no file missing.csv"),
        ("train iris --target speces", "did you mean 'species'"),
        ("train iris --alpha -1", "alpha"),
        ("train iris --alpha much", "--alpha"),
        ("train iris --class-prior .5,.5", "class_prior"),
        ("train iris --column petal_width=gausian", "gaussian"),
        ("train iris --name a/b", "can't name a model"),
        ("train empty.csv", "empty"),
        ("train pengiuns", "did you mean 'penguins'"),
        ("evaluate iris --folds 1", "folds"),
        ("update iris@1 iris", "versions never change"),
        ("agent", "from: coordinator, data-server, miner, classifier, gateway"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(embedded, tmp_path, command, cause):
    (tmp_path / "empty.csv").touch()
    done = embedded.run(*command.split(), "--json", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr and len(done.stderr.splitlines()) == 1


def test_settings_come_from_the_file_then_the_environment_then_flags(rig, tmp_path):
    for folder in ("first", "second"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / f"{folder}.csv").write_bytes(PENGUINS.read_bytes())
    config = tmp_path / "my.toml"
    config.write_text('data = ["first"]\r\n[train]\r\nalpha = 7\r\n', encoding="utf-8-sig")
    assert rig.json("evaluate", "first", "--config", config)["alpha"] == 7
    rig.env["NBSWARM_DATA"] = str(tmp_path / "second")
    assert rig.json("evaluate", "second", "--config", config, "--alpha", "2")["alpha"] == 2
    config.write_text("clasifiers = 2")
    assert "did you mean 'classifiers'" in rig.run("models", "--config", config).stderr


@pytest.mark.parametrize(
    ("file", "target", "rows", "baseline"),
    [
        ("penguins.csv", "species", 344, 0.9797),
        ("wine.csv", None, 178, 0.9719),
        ("agaricus-lepiota.data", 1, 8124, 0.9532),
        ("house-votes-84.data", 1, 435, 0.9011),
        ("adult-train.csv", None, 32561, 0.8276),
        ("soybean.arff", "class", 683, 0.8975),
        ("sms.tsv", 1, 5574, 0.9867),
        ("amazon_cells_labelled.txt", None, 1000, 0.8280),
        ("waimai_10k.csv", "label", 11987, 0.8798),
        ("adult-test.csv", None, 16281, 0.8276),
        ("Smarket.csv", "Direction", 1250, 0.9),
        ("weather.nominal.arff", "play", 14, 0.3),
        ("weather.numeric.arff", "play", 14, 0.3),
    ],
)
async def test_public_files_work_as_they_are(embedded, file, target, rows, baseline):
    path = shared(file)
    async with embedded.connect() as client:
        assert (await client.train(path, target, "public")).rows == rows
        scores = (await client.evaluate(path, target)).best
    assert scores.rows == rows
    assert scores.accuracy > baseline - 0.03


def test_a_test_file_with_other_labels_names_the_flag_that_settles_it(embedded):
    command = ["evaluate", shared("adult-train.csv"), "--test", shared("adult-test.csv"), "--json"]
    refused = embedded.run(*command)
    assert refused.returncode == 2 and "--trim-labels" in refused.stderr
    scores = json.loads(embedded.run(*command, "--trim-labels").stdout)
    assert scores["rows"] == 16281 and scores["accuracy"] > 0.8
