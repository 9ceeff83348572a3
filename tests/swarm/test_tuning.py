"""Tuned models and trees through the agents and the command line."""

import numpy as np
import polars as pl
import pytest

import nbcore
from nbswarm import BadInput


def table(rows, seed=0):
    """Sorted by class: an XOR of u and v, a skewed number, and a category with its copy."""
    rng = np.random.default_rng(seed)
    u, v = rng.normal(size=(2, rows))
    y = (u * v > 0).astype(int)
    colour = np.array(["red", "green", "blue"])[rng.binomial(2, 0.3 + 0.4 * y)]
    columns = {"u": u, "v": v, "income": np.exp(2 * rng.normal(y)), "colour": colour}
    return pl.DataFrame(columns | {"copy": colour, "label": np.array(["no", "yes"])[y]}).sort(
        "label"
    )


@pytest.mark.parametrize("how", ["tune", "tree"])
async def test_the_swarm_trains_updates_and_serves_what_the_library_does(embedded, how):
    first, more = table(1500), table(200, 1).with_columns(label=pl.lit("late"))
    model = nbcore.NaiveBayes(**{how: True}).fit(first.drop("label"), first["label"])
    model.partial_fit(more.drop("label"), more["label"])
    asked, name = table(50, 2).drop("label"), f"chosen-{how}"
    async with embedded.connect() as client:
        await client.train(first, name=name, **{how: True})
        updated = await client.update(name, more, allow_new_labels=True)
        result = await client.predict(name, asked, explain=True)
        plain, better = [await client.evaluate(first, **own) for own in ({}, {how: True})]
    assert (updated.rows, updated.classes) == (1700, ["late", "no", "yes"])
    for shares in result.probabilities, [worked.probabilities for worked in result.explanations]:
        assert np.array(shares) == pytest.approx(model.predict_proba(asked))
    assert better.best.log_loss < 0.9 * plain.best.log_loss


async def test_plain_training_advises_and_bad_combinations_are_refused(embedded):
    async with embedded.connect() as client:
        notes = " ".join((await client.train(table(1000), name="advised")).notes)
        with pytest.raises(BadInput, match="can't be combined"):
            await client.train(table(100), name="refused", tune=True, tree=True)
        with pytest.raises(BadInput, match="can't compare alphas"):
            await client.evaluate(table(100), tune=True, alphas=[0.5, 1])
    assert "'colour' and 'copy'" in notes
    assert "badly: 'income'" in notes


@pytest.mark.parametrize(
    ("how", "shown", "explained"),
    [("tune", "copy (repeats colour)", ", weight 0."), ("tree", "and up", "× branch ")],
)
def test_an_imported_model_shows_and_explains_its_choices(
    embedded, tmp_path, how, shown, explained
):
    rows, name = table(1500), f"imported-{how}"
    nbcore.NaiveBayes(**{how: True}).fit(rows.drop("label"), rows["label"]).save(tmp_path / "m.nb")
    embedded.run("import", tmp_path / "m.nb", "--name", name)
    assert shown in " ".join(embedded.run("show", name).stdout.split())
    assert explained in embedded.run("predict", name, "u=1", "v=1", "copy=red", "--explain").stdout
