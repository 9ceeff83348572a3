import math

import polars as pl
import pytest

from nbswarm.errors import BadInput, NotFound, TooLarge
from nbswarm.tables.numerals import AmbiguousNumber, parse_number

MEASURED = [f"{n}.5" for n in range(300)]


def table(values, delimiter=","):
    return f"x{delimiter}y\n" + "".join(f"{value}{delimiter}a\n" for value in values)


def labelled(labels):
    return "x,y\n" + "".join(f"{n},{label}\n" for n, label in enumerate(labels))


@pytest.mark.parametrize(
    ("text", "number"),
    {
        " .28 ": 0.28,
        "1,5": 1.5,
        "0,125": 0.125,
        "1,234.5": 1234.5,
        "1.234,5": 1234.5,
        "1\u00a0234,5": 1234.5,
        "12,34,567": 1234567,
        "−3": -3,
        "3-": -3,
        "-$4": -4,
        "１２": 12,
        "12%": 0.12,
        "1,5E-3": 0.0015,
        "1_000": None,
        "1,2,3": None,
        "3-4": None,
        "5more": None,
    }.items(),
)
def test_parse_number(text, number):
    assert parse_number(text) == number


def test_a_mark_before_three_digits_goes_by_the_file():
    assert [parse_number("1,234", mark) for mark in ("point", "comma")] == [1234, 1.234]
    assert math.isnan(parse_number("#DIV/0!"))
    with pytest.raises(AmbiguousNumber):
        parse_number("1,234")


@pytest.mark.parametrize("value", ["1,234", "1.234"])
def test_an_ambiguous_mark_is_asked_about(files, value):
    with pytest.raises(BadInput, match=f"'{value}'.*--decimal"):
        files.train(table([value, 7], ";"))
    assert files.train(table([value, 7], ";"), decimal="comma")["x"][0] in (1234, 1.234)


@pytest.mark.parametrize("marker", ["?", "NA", "n/a", "#DIV/0!", "", "NaN", "-"])
def test_missing_numbers(files, small_blocks, marker):
    assert files.train(table([*MEASURED, marker]))["x"].to_list()[-2:] == [299.5, None]


def test_a_number_can_be_declared_missing(files):
    assert files.train(table([1, -999, "-999.0"]), missing=["-999"])["x"].null_count() == 2


@pytest.mark.parametrize("word", ["oops", "inf"])
def test_a_word_among_measurements(files, small_blocks, word):
    content = table([*MEASURED, word, *MEASURED])
    with pytest.raises(BadInput, match=f"line 302, column 'x': '{word}'.*--missing '{word}'"):
        files.train(content)
    assert files.train(content, missing=[word])["x"].null_count() == 1
    assert files.train(content, kinds={"X": "categorical"})["x"][300] == word


def test_a_late_word_among_codes_makes_words_of_all(files, small_blocks):
    frame = files.train(table([2, 3, 4] * 200 + ["5more"]))
    assert set(frame["x"]) == {"2", "3", "4", "5more"}
    assert "'x' is not numeric, since it holds '5more'" in files.notes


def test_late_values_set_the_type_of_every_batch(files, small_blocks):
    assert files.train(table([*range(600), 0.5]))["x"].dtype == pl.Float64
    assert files.train(table([""] * 600 + ["red"]))["x"][-1] == "red"


@pytest.mark.parametrize(
    ("values", "read"),
    [
        (["male", "NA", "female", "?"], ["male", None, "female", None]),
        (["M", "NA", "F"], ["M", None, "F"]),
        (["DE", "NA", "FR", "?"], ["DE", "NA", "FR", None]),
        (["None", "Mild", "-"], ["None", "Mild", "-"]),
        (["None", "", "None"], ["None", None, "None"]),
        (["01234", "90210"], ["01234", "90210"]),
        (["1.5 kg", "2 kg", "NA"], [1.5, 2, None]),
        (["4G", "5G", "4G"], ["4G", "5G", "4G"]),
    ],
)
def test_what_a_column_holds(files, values, read):
    assert files.train(table(values))["x"].to_list() == read


def test_kinds(files):
    frame = files.train(table(["yes", "No", "1"]), kinds={"1": "bernoulli"})
    assert (frame["x"].to_list(), files.info.kinds) == ([1, 0, 1], {"x": "bernoulli"})
    with pytest.raises(BadInput, match="line 2, column 'x': 'red'"):
        files.train(table(["red"]), kinds={"x": "gaussian"})
    with pytest.raises(NotFound, match="did you mean 'gaussian'"):
        files.train(table([1]), kinds={"x": "gausian"})
    with pytest.raises(NotFound, match="did you mean 'species'"):
        files.train("size,species\n1,a\n", target="specis")


@pytest.mark.parametrize(
    ("labels", "read"),
    [
        (["yes", " YES ", "Yes", "Yes"], ["Yes"] * 4),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["1", "2.0", "1.0"], [1, 2, 1]),
        (["None", "Mild"], ["None", "Mild"]),
        (["NA", "EU", "AS"], ["NA", "EU", "AS"]),
    ],
)
def test_labels(files, labels, read):
    assert list(map(repr, files.train(labelled(labels))["y"])) == list(map(repr, read))


def test_the_commonest_spelling_wins_even_late(files, small_blocks):
    assert set(files.train(labelled(["spam"] * 200 + ["Spam"] * 201))["y"]) == {"Spam"}


def test_rows_with_no_label_are_counted(files):
    assert files.train(labelled(["a", "", "?", "b"]))["x"].to_list() == [0, 3]
    assert files.info.unlabelled == 2
    assert "2 rows with no label; the first is at data.csv, line 3" in files.notes


@pytest.mark.parametrize("labels", [MEASURED, range(500, 800, 3), [f"id{n}x" for n in range(50)]])
def test_an_unlikely_target_is_questioned(files, labels):
    with pytest.raises(BadInput, match=r"looks like .*--force-target"):
        files.train(labelled(labels))
    assert files.train(labelled(labels), force_target=True)["y"].n_unique() == len(labels)


def test_too_many_classes(files):
    with pytest.raises(TooLarge, match="more than 10,000 different"):
        files.train(labelled(range(10_001)), force_target=True)
