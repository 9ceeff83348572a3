"""Sites get the model that pooling their rows would give."""

import numpy as np
import polars as pl
import pytest

import nbcore
from nbswarm.demos import federated
from nbswarm.errors import BadInput
from nbswarm.home import Home
from tests.rig import shared


def assert_same(model, pooled, rows):
    assert model.schema.kinds == pooled.schema.kinds
    assert model.classes_.tolist() == pooled.classes_.tolist()
    assert np.abs(model.predict_proba(rows) - pooled.predict_proba(rows)).max() < 1e-9


@pytest.mark.parametrize("name", ["adult-train.csv", "sms.tsv"])
async def test_public_data_across_three_sites(group, name):
    lines = shared(name).read_text(encoding="utf-8").splitlines(keepends=True)
    for at, site in enumerate("abc"):
        await group.add(site, "".join(lines[at::3]), min_count=1)
    target = "1" if name == "sms.tsv" else None
    version = await group.train(target)
    pooled = await group.pooled(shared(name), target)
    assert sum(version.sites.values()) == version.rows == pooled.rows
    assert_same(await group.model(), pooled, pooled.sample(500)[0])
    assert lines[0].strip().split("\t")[-1].encode() not in group.traffic()


async def test_twenty_sites_by_default(group, people):
    tables = [people(90, seed, ("a", "b", "c")[seed % 2 :]) for seed in range(20)]
    for at, table in enumerate(tables):
        await group.add(f"s{at:02}", table)
    version = await group.train()
    assert len(version.sites) == sum("withheld nothing" in note for note in version.notes) == 20
    assert_same(await group.model(), await group.pooled(pl.concat(tables)), people(200, 99))


async def test_sites_differ_in_order_spelling_and_values(group, people):
    first = people(200, 1, ("yes", "no"))
    second = people(90, 2, ("Yes", "maybe")).with_columns(town=pl.lit("Ripon"))
    await group.add("a", first)
    await group.add("b", second.select(reversed(second.columns)).rename({"height": "Height"}))
    await group.train("label", alpha=0.5)
    pooled = await group.pooled(pl.concat([first, second]), alpha=0.5)
    assert_same(await group.model(), pooled, pl.concat([first, second]))
    with pytest.raises(BadInput, match=f"{group.name('b')}.*--target"):
        await group.train()


async def test_bins_and_grids_are_those_of_the_pooled_rows(group, people):
    tables = [people(150, seed) for seed in range(2)]
    for site, table in zip("ab", tables, strict=True):
        await group.add(site, table, min_count=1)
    options = {"columns": {"height": "kernel", "age": "binned"}, "class_prior": [0.3, 0.7]}
    await group.train(**options)
    assert_same(await group.model(), await group.pooled(pl.concat(tables), **options), tables[0])


async def test_identifiers_are_left_out(group, people):
    for at, site in enumerate("ab"):
        ids = pl.int_range(60 * at, 60 * at + 60)
        await group.add(site, people(60, at).with_columns(id=ids, who="p" + ids.cast(pl.String)))
    version = await group.train("label")
    assert version.columns["id"] == version.columns["who"] == "ignore"


@pytest.mark.parametrize(
    ("change", "column"),
    [
        (lambda table: table.with_columns(height=pl.lit("tall")), "height"),
        (lambda table: table.drop("town"), "town"),
        (lambda table: table.with_columns(label=pl.col("floor")), "label"),
        (lambda table: table.with_columns(label=pl.col("label") + "."), "label"),
    ],
)
async def test_a_conflict_names_the_site_and_the_column(group, people, change, column):
    await group.add("a", people(60, 1))
    await group.add("b", change(people(60, 2)))
    with pytest.raises(BadInput, match=f"'{column}'.*{group.name('b')}"):
        await group.train()
    if column != "label":
        assert (await group.train(columns={column: "ignore"})).rows == 120


async def test_units_must_agree(group, people):
    for site, unit in ("a", " cm"), ("b", " in"):
        height = pl.col("height").cast(pl.String) + unit
        await group.add(site, people(60, 1).with_columns(height))
    with pytest.raises(BadInput, match=f"'height' is in 'cm' .* 'in' at site '{group.name('b')}'"):
        await group.train()


async def test_evaluation_scores_rows_that_the_model_has_not_learned(group):
    """Each key is in five rows, and the labels are noise: only learning them would score well."""
    rng = np.random.default_rng(0)
    for site in "ab":
        keys = {f"k{at}": rng.permutation(200) // 5 for at in range(12)}
        table = pl.DataFrame({name: [f"{site}{n}x" for n in key] for name, key in keys.items()})
        table = table.with_columns(label=rng.choice(["p", "q"], 200))
        await group.add(site, table, min_count=1)
    held_out = await group.evaluate("label", alphas=[0.5, 1])
    learned = await group.evaluate("label", test=group.dataset)
    assert held_out.sites == {group.name("a"): 200, group.name("b"): 200}
    assert [each.rows for each in held_out.evaluations] == [400, 400]
    assert held_out.best.accuracy < 0.6 < 0.85 < learned.best.accuracy


async def test_a_test_set_at_the_sites(group, people):
    tests = [people(50, seed) for seed in (3, 4)]
    for site, test in zip("ab", tests, strict=True):
        await group.add(site, people(80, ord(site)))
        group.write(site, test, group.name("test"))
    result = (await group.evaluate(test=group.name("test"))).best
    await group.train()
    expected = nbcore.tally(await group.model(), tests).evaluation()
    assert result.confusion == expected.confusion
    assert result.log_loss == pytest.approx(expected.log_loss)


async def test_bytes_do_not_grow_with_the_rows(group, people):
    await group.add("a", people(100, 1))
    sizes = []
    for rows in (100, 100_000):
        group.write("a", people(rows, 1))
        group.sent.clear()
        await group.train()
        await group.evaluate(folds=2)
        sizes.append(sum(len(each.body) for each in group.sent if each.performative == "inform"))
    assert 1000 < sizes[1] < 1.1 * sizes[0]


async def test_the_demo(tmp_path):
    outcome = await federated.run(Home(tmp_path))
    assert outcome.ok
    assert outcome.answers["accuracy"]["federated"] == outcome.answers["accuracy"]["pooled"] > 0.8
    assert not list((tmp_path / "scratch").iterdir())
