"""Files and rows that have to fit a trained model."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from nbcore import NaiveBayes
from nbswarm.acl.packing import as_rows, pack, unpack
from nbswarm.errors import BadInput
from nbswarm.tables.conform import Conformer
from nbswarm.tables.options import Expect

KINDS = {"petal_length": "gaussian", "colour": "categorical"}
MODEL = Expect(KINDS, "species", ["Iris", "Rose"])
TEXT_MODEL = Expect({"2": "text"}, "1", ["ham", "spam"])


@pytest.mark.parametrize(
    "content",
    [
        "petal_length,colour\n1.5,red\n",
        "id;COLOUR;Petal Length\n7;red;1,5\n",
        "1.5,red\n",
        "1.5,red,\n",
        "1.5,red,Rose\n",
        "rose,1.5,red\n",
    ],
)
def test_one_question(files, content):
    assert files.ask(content, MODEL).to_dicts() == [{"petal_length": 1.5, "colour": "red"}]


def test_questions_keep_every_row_as_written(files):
    features = files.ask("id,colour,species\n007,NA,\n008,?,Iris\n", MODEL)
    assert features.rows() == [(None, "NA"), (None, None)]
    assert files.original.rows() == [("007", "NA", None), ("008", "?", "Iris")]
    assert "missing: 'petal_length'" in files.notes
    assert "not use: 'id'" in files.notes


def test_an_empty_first_column_does_not_shift_the_others(files):
    assert files.ask(",red,Rose\n" * 4, MODEL).rows() == [(None, "red")] * 4


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ("Hello, world\n", ["Hello, world"]),
        ("Call me; now\nWin, win, win\n", ["Call me; now", "Win, win, win"]),
        ("text\nHello, world\nBye\n", ["Hello, world", "Bye"]),
        ("ham\tHello, world\nspam\tWin\n", ["Hello, world", "Win"]),
        ("ham\tWell, go on.. then, call\n", ["Well, go on.. then, call"]),
    ],
)
def test_messages_for_a_text_model(files, content, texts):
    assert files.ask(content, TEXT_MODEL)["2"].to_list() == texts


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,red\n", "no column of"),
        ("a,b\nx,red\n", "no column of.*--no-header"),
        ("1,2,3,4,5\n", "5 columns without names"),
        ("colour,petal_length\nred,long\n", "line 2, column 'petal_length': 'long'"),
        ("Colour,COLOUR\nred,blue\n", "both match"),
    ],
)
def test_questions_that_do_not_fit(files, content, message):
    with pytest.raises(BadInput, match=message):
        files.ask(content, MODEL)


def test_an_unknown_header_over_categories_is_not_taken_for_a_row(files):
    model = Expect({"outlook": "categorical", "windy": "categorical"}, "play", ["no", "yes"])
    with pytest.raises(BadInput, match="no column of"):
        files.ask("foo,bar\n" + "sunny,no\nrainy,yes\n" * 2, model)


def test_an_update_takes_the_models_names_and_spellings(files):
    frame = files.train("Species,Colour,x\nROSE,1,a\nTulip,2,b\n", expect=MODEL)
    assert frame.rows() == [(None, "1", "Rose"), (None, "2", "Tulip")]
    assert frame.columns == [*KINDS, "species"]
    assert "not seen before: 'Tulip'" in files.notes


@pytest.mark.parametrize("classes", [["1", "x"], [1, 2], [0.5, 1.0]])
def test_labels_take_the_models_type(files, classes):
    frame = files.train("colour,species\nred,1.0\n", expect=replace(MODEL, classes=classes))
    assert repr(frame["species"][0]) in map(repr, classes)


def test_a_test_file_may_hold_only_known_labels(files):
    content, closed = "colour,species\nred,Iris\nred,Tulip\n", replace(MODEL, closed=True)
    with pytest.raises(BadInput, match=r"line 3, column 'species'.*'Tulip'.*--allow-new-labels"):
        files.train(content, expect=closed)
    assert files.train(content, expect=closed, allow_new_labels=True).height == 2
    with pytest.raises(BadInput, match="no column 'species'"):
        files.train("colour\nred\n", expect=closed)


def test_rows_that_are_right_pass_untouched():
    records, array = [{"colour": "red", "petal_length": 1}], np.ones((2, 2))
    assert Conformer(KINDS).conform(records)[0] is records
    assert Conformer(KINDS).conform(array)[0] is array


@pytest.mark.parametrize(
    "rows",
    [
        [{"Petal Length": " 1,5 ", "COLOUR": "?"}],
        [{"1": "1.5", "2": None}],
        [["1.5", ""]],
        np.array([["1.5", "?"]]),
        pl.DataFrame({"COLOUR": ["?"], "petal_length": ["1,5"]}),
        pl.DataFrame({"1": [1.5], "2": [None]}),
    ],
)
def test_conform(rows):
    conformed, notes = Conformer(KINDS).conform(rows)
    assert (pl.DataFrame(conformed).to_dicts(), notes) == (
        [{"petal_length": 1.5, "colour": None}],
        [],
    )


CELLS = st.sampled_from(
    [None, 1, 2.0, 2.5, True, float("nan"), 2**60 + 1, "1", " 2,5", "?", "NA", "red", "e\u0301"]
)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(CELLS, min_size=1, max_size=4), st.lists(CELLS, min_size=1, max_size=4), st.data())
def test_a_row_gets_the_same_answer_alone_and_in_any_batch(lengths, colours, data):
    known = {"petal_length": [1, 2, 3, 5, 8, 9], "colour": [1, "red", "é", True, 2**60 + 1, 2.5]}
    model = NaiveBayes(KINDS).fit(known, list("aabbcc"))
    pairs = st.tuples(st.sampled_from(lengths), st.sampled_from(colours))
    rows = data.draw(st.lists(pairs, min_size=12, max_size=12))

    def answer(table):
        try:
            return model.predict_proba(Conformer(KINDS).conform(unpack(pack(as_rows(table))))[0])
        except BadInput:
            return None

    alone = [answer([row]) for row in rows]
    dicts = [{"COLOUR": colour, "extra": 1.5, "petal_length": length} for length, colour in rows]
    partial = [{key: cell for key, cell in row.items() if key != "extra"} for row in dicts[:6]]
    for table in rows, dicts, partial + dicts[6:]:
        if any(each is None for each in alone):
            assert answer(table) is None
        else:
            np.testing.assert_allclose(answer(table), np.vstack(alone), atol=1e-12)


def test_a_bad_cell_in_a_large_batch_is_named():
    for good, bad in (1.5, float("inf")), ("1.5", "long"), (1, 10**400):
        with pytest.raises(BadInput, match="row 21, column 'petal_length'"):
            Conformer(KINDS).conform([[good, 1]] * 20 + [[bad, 1]] * 2)


def test_conform_suggests_a_name():
    _, notes = Conformer(KINDS).conform([{"petal_length": 1, "color": "red"}])
    assert "is 'color' meant to be 'colour'?" in notes[1]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[1, "a"], ["long", "a"]], "row 2, column 'petal_length': 'long'"),
        ([{"petal_length": float("inf"), "colour": "a"}], "inf is not a finite"),
        ([{"petal_length": 10**400, "colour": "a"}], "not a finite"),
        (np.array([[np.inf, 1]]), "inf is not a finite"),
        (pl.DataFrame({"petal_length": [1, np.inf]}, strict=False), "row 2"),
        ([{"petal_length": [1], "colour": "a"}], "not a single value"),
        ([{"petal_length": "1,234"}], "thousands or decimals"),
        ([[1, 2, 3]], "3 values, but the model takes 2"),
        ([{"colour": "a", "Colour": "b"}], "both mean"),
        ([{"a": 1}], "no column"),
        ([{"colour": "a"}, 3], "row 2 is 3"),
        ([], "no rows"),
    ],
)
def test_conform_refuses(rows, message):
    with pytest.raises(BadInput, match=message):
        Conformer(KINDS).conform(rows)


def test_years_as_the_models_names(files):
    model = Expect({"2019": "gaussian", "2020": "gaussian"}, "y", ["a"])
    assert files.ask("2020,2019\n1,2\n", model).rows() == [(2, 1)]
