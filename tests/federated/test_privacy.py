"""The threshold's rules, for every kind of column."""

import numpy as np
import polars as pl
import pytest

import nbcore
from nbcore import Column, Options, Schema
from nbcore.outlines import joint_schema, outline
from nbcore.privacy import Withheld, release, totals_only


def released(cells, labels, kind, **column):
    table = pl.DataFrame({"x": cells, "y": list(labels)})
    schema = Schema((Column("x", kind, **column),), "y")
    model, withheld = release(lambda: table.iter_slices(7), schema, 5)
    return model.describe(1000).columns[0], withheld


def test_the_threshold_counts_rows_across_classes():
    found, withheld = released(list("pppqq" + "ppqqr"), "aaaaabbbbb", "categorical")
    assert [(value.value, value.counts) for value in found.values] == [("p", [3, 2])]
    assert withheld == Withheld(categories=2, cells=5)


def test_rows_of_a_withheld_class_help_no_value_out():
    found, withheld = released(list("qpppppqqqq"), "aaaaaabbbb", "categorical")
    assert [value.value for value in found.values] == ["p"]
    assert withheld == Withheld(classes=1, rows=4, categories=1, cells=1)


def test_a_word_counts_once_for_each_row():
    found, withheld = released(["hi hi", "hi", "hi", "hi", "hi " + "me " * 9], "aaaaa", "text")
    assert [(value.value, value.counts) for value in found.values] == [("hi", [6])]
    assert withheld == Withheld(words=1)


@pytest.mark.parametrize("kind", ["gaussian", "poisson", "multinomial", "complement"])
def test_no_mean_of_fewer_than_five_values(kind):
    found, withheld = released([1, 2, 3, 4, 5, 6, 7, 8, 9, None], "aaaaabbbbb", kind)
    assert found.counts[0] > 0 == found.counts[1]
    assert withheld == Withheld(means=1, cells=4)


@pytest.mark.parametrize("kind", ["poisson", "multinomial", "bernoulli"])
def test_a_count_that_one_row_holds(kind):
    assert released([0] * 9 + [77], "a" * 10, kind)[1].cells == 1


def test_codes_that_differ_by_case_stay_apart():
    table = {"gene": ["AA"] * 20 + ["aa"] * 2, "dose": ["lo", "hi"] * 10 + ["x", "y"]}
    schema = joint_schema([outline(nbcore.profile(table), {}, 5)], Options(), "y")
    assert [column.fold for column in schema.columns] == [False, True]


def test_an_outline_does_not_give_a_columns_sum():
    first, second = ([1] * 10 + [2] * 30), ([1] * 25 + [2] * 15)
    assert outline(nbcore.profile({"x": first}), {}, 5) == outline(
        nbcore.profile({"x": second}), {}, 5
    )


@pytest.mark.parametrize("seed", range(20))
def test_no_edge_bin_or_knot_rests_on_a_few_rows(seed):
    rng = np.random.default_rng(seed)
    numbers = rng.standard_t(2, rng.integers(20, 400)) * 10.0 ** rng.integers(-3, 6)
    labels = rng.choice(["a", "b"], len(numbers))
    for kind in ("binned", "kernel"):
        options = Options(columns={"x": kind}, bins=50)
        shown = outline(nbcore.profile({"x": numbers}), options.columns, 5)
        histogram = shown.profile.columns["x"].numbers
        assert min(histogram.counts, default=5) >= 5
        assert not set(histogram.bounds()[0]) & set(numbers)
        fine = tuple(np.linspace(numbers.min(), numbers.max(), 200))
        table = pl.DataFrame({"x": numbers, "y": labels})
        for schema in (
            joint_schema([shown], options, "y"),
            Schema((Column("x", kind, edges=fine),), "y"),
        ):
            model, withheld = release(table.iter_slices, schema, 5)
            counts = model._summary.stats[0].values[0]
            assert (counts == counts.round()).all()
            assert all(total == 0 or total >= 5 for total in counts.sum(axis=0))
            assert counts.sum() + withheld.cells + withheld.rows == len(numbers)


def test_totals_hold_no_rows_score(people):
    table = people(40, 1)
    schema = nbcore.infer_schema(nbcore.profile(table), Options(), "label")
    whole = nbcore.tally(nbcore.learn([table], schema, Options()), [table])
    totals = totals_only(whole, 5)
    assert whole.scores
    assert not totals.scores
    assert any(0 < rows < 5 for rows, _, _ in whole.calibration)
    assert not any(0 < rows < 5 for rows, _, _ in totals.calibration)
    assert totals.evaluation().confusion == whole.evaluation().confusion
