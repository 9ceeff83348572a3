"""Training, updating and evaluating through the agents, on each server."""

import asyncio

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import norm
from sklearn.datasets import load_iris
from sklearn.metrics import confusion_matrix, log_loss
from sklearn.naive_bayes import CategoricalNB, GaussianNB

import nbcore
from nbswarm import BadInput, NotFound, Unavailable
from nbswarm.acl.actions import Train
from nbswarm.behaviours import shelf
from nbswarm.behaviours.predicting import Result
from nbswarm.launch.services import running
from nbswarm.settings import load_settings


def mixed(rows, seed=0):
    random = np.random.default_rng(seed)
    label = random.integers(3, size=rows)
    colour = np.array(["red", "green", "blue", "grey"])[(label + random.integers(2, size=rows)) % 4]
    size = random.normal(label, 1 + label)
    return pl.DataFrame({"size": size, "colour": colour, "label": label})


def by_hand(table, size, colour):
    joint = []
    for _, rows in sorted(table.partition_by("label", as_dict=True).items()):
        density = norm.pdf(size, rows["size"].mean(), rows["size"].std(ddof=0))
        share = ((rows["colour"] == colour).sum() + 1) / (len(rows) + 4)
        joint.append(len(rows) / len(table) * density * share)
    return np.array(joint) / sum(joint)


async def test_many_chunks_give_the_probabilities_of_an_independent_calculation(swarm):
    table = mixed(200_000)
    async with swarm.connect() as client:
        stages = []
        trained = await client.train(table, name="many", progress=stages.append)
        result = await client.predict("many", [{"size": 0.3, "colour": "blue"}])
    assert (trained.rows, trained.classes) == (200_000, [0, 1, 2])
    assert trained.columns == {"size": "gaussian", "colour": "categorical"}
    np.testing.assert_allclose(result.probabilities[0], by_hand(table, 0.3, "blue"), atol=1e-9)
    assert any(step.stage == "learning" and step.total == 200_000 for step in stages)


async def test_every_form_of_table_gets_the_same_answer(swarm):
    iris = load_iris()
    expected = GaussianNB(var_smoothing=0).fit(iris.data, iris.target).predict_proba(iris.data)
    names = ["sepal_length", "sepal_width", "petal_length", "petal_width"]
    frame = pd.DataFrame(iris.data, columns=names)
    forms = [iris.data, iris.data.tolist(), frame, frame.to_dict("records"), frame.to_dict("list")]
    async with swarm.connect() as client:
        for rows in [*forms, pl.from_pandas(frame[names[::-1]])]:
            result = await client.predict("iris", rows)
            np.testing.assert_allclose(result.probabilities, expected, atol=1e-9)
        many = await client.predict("iris", np.tile(iris.data, (700, 1)))
    np.testing.assert_allclose(many.probabilities, np.tile(expected, (700, 1)), atol=1e-9)
    assert many.labels[-1] == "virginica"


@pytest.mark.parametrize(
    "options",
    [{"alpha": 0.5}, {"fit_prior": False}, {"class_prior": [0.2, 0.8]}, {"min_categories": [5, 4]}],
)
async def test_the_assignments_parameters_reach_the_classifier(embedded, options):
    random = np.random.default_rng(1)
    codes, labels = random.integers(3, size=(40, 2)), random.integers(2, size=40)
    kinds = {"1": "categorical", "2": "categorical"}
    async with embedded.connect() as client:
        await client.train(np.c_[codes, labels], name="four", columns=kinds, **options)
        result = await client.predict("four", codes)
    expected = CategoricalNB(**options).fit(codes, labels).predict_proba(codes)
    np.testing.assert_allclose(result.probabilities, expected, atol=1e-9)


async def test_concurrent_updates_all_count_and_a_retry_counts_once(swarm):
    parts = [mixed(300, seed) for seed in range(13)]
    async with swarm.connect() as client:
        await client.train(parts[0], name="grows")
        await asyncio.gather(*(client.update("grows", part) for part in parts[2:]))
        tries = [client.update("grows", parts[1], request_id="once") for _ in range(3)]
        assert {version.version for version in await asyncio.gather(*tries)} == {13}
        result = await client.predict("grows", {"size": 1.0, "colour": "red"})
        twice = await client.update("grows", parts[1])
    np.testing.assert_allclose(result.probabilities[0], by_hand(pl.concat(parts), 1, "red"))
    assert (result.version, twice.rows) == (13, 14 * 300)


async def test_versions_are_pinned_rolled_back_exported_imported_and_deleted(swarm):
    row = [{"size": 2.0}]
    async with swarm.connect() as client, swarm.connect() as other:
        await client.train(mixed(50), name="life")
        first = await other.predict("life", row)
        await client.update("life", mixed(50, seed=1))
        assert (await other.predict("life", row)).version == 2
        pinned = await other.predict("life@1", row)
        assert pinned.probabilities.tolist() == first.probabilities.tolist()
        assert (await client.rollback("life")).version == 1
        assert (await other.predict("life", row)).version == 1
        third = await client.update("life", mixed(7, seed=2))
        assert (third.version, third.rows) == (3, 57)
        file = await client.export_model("life@1")
        np.testing.assert_allclose(nbcore.from_bytes(file).predict_proba(row), first.probabilities)
        with pytest.raises(NotFound, match="versions 1 to 3"):
            await other.predict("life@9", row)
        await client.delete("life")
        with pytest.raises(NotFound):
            await other.predict("life@1", row)
        # The name's new version 1 is another model, though classifiers held the old one.
        await client.import_model("life", await client.export_model("iris"))
        assert (await other.predict("life@1", [{"petal_width": 0.2}])).labels == ["setosa"]
        with pytest.raises(BadInput):
            await client.import_model("life", file[:-9])


async def test_a_model_larger_than_a_stanza_travels_whole(swarm):
    texts = [" ".join(f"w{row}x{word}" for word in range(40)) for row in range(1500)]
    table = {"text": texts, "label": ["a", "b", "c"] * 500}
    async with swarm.connect() as client:
        await client.train(table, name="wordy", columns={"text": "text"})
        assert len(await client.export_model("wordy")) > 500_000
        assert (await client.predict("wordy", {"text": texts})).labels == table["label"]


async def test_a_test_set_is_scored_as_scikit_learn_scores_it(swarm):
    learn, test = (mixed(400, seed).drop("colour") for seed in (3, 4))
    async with swarm.connect() as client:
        scores = (await client.evaluate(learn, test=test)).best
    peer = GaussianNB(var_smoothing=0).fit(learn[["size"]], learn["label"])
    matrix = confusion_matrix(test["label"], peer.predict(test[["size"]]))
    assert scores.confusion == matrix.tolist()
    assert scores.log_loss == pytest.approx(
        log_loss(test["label"], peer.predict_proba(test[["size"]]))
    )


async def test_folds_learn_nothing_from_the_rows_they_score(embedded):
    labels = np.random.default_rng(0).choice(["a", "b"], 400).tolist()
    table = {"text": [f"own{row} word{row} here" for row in range(400)], "label": labels}
    async with embedded.connect() as client:
        result = await client.evaluate(table, columns={"text": "text"}, alphas=[0.01, 1])
    assert [each.alpha for each in result.evaluations] == [0.01, 1]
    assert all(each.rows == 400 and each.accuracy < 0.6 for each in result.evaluations)


async def test_one_callers_bad_row_fails_only_that_caller(swarm):
    widths = [0.2, "wide", 2.3, float("inf"), 1.3] * 8
    async with swarm.connect() as client:
        calls = [client.predict("iris", [{"petal_width": width}]) for width in widths]
        results = await asyncio.gather(*calls, return_exceptions=True)
    outcomes = [type(each) if isinstance(each, Exception) else each.labels[0] for each in results]
    assert outcomes == ["setosa", BadInput, "virginica", BadInput, "versicolor"] * 8


async def test_an_upload_is_kept_only_when_asked(rig, tmp_path):
    path = tmp_path / "mine.csv"
    mixed(30).write_csv(path)
    async with rig.connect() as client:
        await client.train(path)
        assert [file.name for file in rig.home.folder("uploads").iterdir()] == ["index.json"]
        await client.upload(path)
        with pytest.raises(BadInput, match="--replace"):
            await client.upload(mixed(5), "mine")
    async with rig.connect() as client:
        assert (await client.train("mine")).rows == 30
        with pytest.raises(NotFound):
            await client.ask(Train(source=str(path), name="by-path"))


async def test_a_request_id_belongs_to_one_model(embedded):
    async with embedded.connect() as client:
        for name in ("id-a", "id-b", "id-a"):
            await client.train("iris", name=name)
            updated = await client.update(name, "iris", request_id="day-1")
            assert (await client.delete(name)).rows == updated.rows == 300


async def test_a_rollback_never_returns_to_a_version_that_was_rolled_back(embedded):
    async with embedded.connect() as client:
        await client.train("iris", name="undo")
        for _ in range(2):
            await client.update("undo", "iris")
            assert (await client.rollback("undo")).version == 1


async def test_slices_of_one_answer_never_come_from_two_models(embedded):
    async with embedded.connect() as client:
        parts = []
        for source in ("iris", "wine"):
            about = await client.train(source, name="swap")
            parts.append(await client.predict("swap@1", np.ones((1, len(about.columns)))))
            await client.delete("swap")
    with pytest.raises(Unavailable, match="replaced"):
        Result.joined(parts)


async def test_named_tuples_masks_and_times_keep_their_meaning(embedded):
    flower = pd.DataFrame({"petal_width": [0.2], "petal_length": [1.4], "sepal_width": [3.5]})
    masked = np.ma.array([[5.1, 3.5, 7.0, 2.5]], mask=[[False, False, True, True]])
    days = pd.DataFrame(
        {"day": pd.to_datetime(["2026-01-01", "2026-01-02"] * 3), "y": list("ababab")}
    )
    async with embedded.connect() as client:
        for rows in (list(flower.itertuples(index=False)), masked):
            assert (await client.predict("iris", rows)).labels == ["setosa"]
        await client.train(days, name="days", columns={"day": "categorical"})
        assert (await client.predict("days", days.to_dict("records"))).labels == list("ababab")


async def test_a_flood_of_calls_that_cannot_share_a_message_is_all_answered(embedded):
    async with embedded.connect() as client:
        calls = [client.predict("iris", np.ones((40, 4))) for _ in range(3000)]
        assert all(len(result.labels) == 40 for result in await asyncio.gather(*calls))


async def test_two_private_swarms_in_one_home_see_each_others_changes(rig):
    row = [{"petal_width": 0.2}]
    async with rig.connect() as one, rig.connect() as other:
        await one.train("iris")
        assert (await other.predict("iris", row)).version == 1
        await one.update("iris", "iris")
        assert (await other.predict("iris", row)).version == 2


async def test_a_change_fetches_one_model_however_many_there_are(rig, monkeypatch):
    fetched, fetch = [], shelf.Shelf._fetch
    monkeypatch.setattr(shelf, "MAX_MODELS", 3)
    monkeypatch.setattr(
        shelf.Shelf, "_fetch", lambda self, key: fetched.append(key[0]) or fetch(self, key)
    )
    file = nbcore.NaiveBayes().fit({"x": [1.0, 2.0]}, ["a", "b"]).to_bytes()
    rig.up("embedded", "--classifiers", "0")
    settings = load_settings(rig.home)
    async with running("classifier", rig.home, settings), rig.connect() as client:
        for name in "abcdefgh":
            await client.import_model(name, file)
        assert fetched == list("abcdefgh")
        assert (await client.predict("a", [[2.0]])).labels == ["b"]
