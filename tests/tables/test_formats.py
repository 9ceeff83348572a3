import datetime
import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from sklearn.datasets import load_iris

import nbswarm.tables
from nbswarm.errors import BadInput, NotFound
from nbswarm.tables.folders import pack_folder
from nbswarm.tables.options import Expect
from nbswarm.tables.packing import as_frame, pack_table
from nbswarm.tables.reader import stem

PUBLIC = Path(__file__).parents[3] / "shared" / "data"
BUNDLED = Path(nbswarm.tables.__file__).parent / "bundled"
COLUMNS = {"x": [0.1234567890123, None, 3.0], "town": ["Oslo", "Rome", None], "y": [1, 0, 1]}
FRAME = pl.DataFrame(COLUMNS)
ARFF = r"""% comment
@RELATION r
@attribute 'the note' string
@ATTRIBUTE n NUMERIC
@attribute doors {2, 4}
@attribute class{NA, 'b c'}
@data
'it\'s 5%, \"ok\"\n', 1.5, 4, NA % comment
?,?,2,'b c'
{0 word, 3 'b c'}
"""


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("[1].parquet", FRAME.write_parquet),
        ("a.parquet", pd.DataFrame(COLUMNS, index=[7, 2, 4]).to_parquet),
        ("a.xlsx", FRAME.write_excel),
        ("a.xls", FRAME.write_csv),
        ("a.json", FRAME.write_json),
        ("a.JSONL", FRAME.write_ndjson),
        ("a.json", FRAME.write_ndjson),
        ("a.json", lambda path: path.write_text(json.dumps(COLUMNS).replace("null", "NaN", 1))),
        ("a.json", lambda path: path.write_text(json.dumps({"n": 3, "rows": FRAME.to_dicts()}))),
        ("a.json", lambda path: pd.DataFrame(COLUMNS).to_json(path, double_precision=15)),
        ("a.json", lambda p: pd.DataFrame(COLUMNS).to_json(p, orient="split", double_precision=15)),
        ("a.parquet", lambda path: pack_table(pd.DataFrame(COLUMNS).convert_dtypes(), path)),
        ("a.parquet", lambda path: pack_table(pd.DataFrame(COLUMNS), path)),
        ("a.parquet", lambda path: pack_table(COLUMNS, path)),
        ("a.parquet", lambda path: pack_table(FRAME.to_dicts(), path)),
    ],
)
def test_every_format_gives_the_same_table(files, name, write):
    write(files.folder / name)
    frame = files.train(files.folder / name)
    assert (frame.schema, frame.rows()) == (FRAME.schema, FRAME.rows())


def test_stored_types(files, small_blocks):
    stored = {
        "small": pl.Series([0.1], dtype=pl.Float32),
        "day": [datetime.date(2024, 1, 2)],
        "kind": pl.Series(["a"], dtype=pl.Categorical),
        "size": [{"cm": 3}],
        "tags": [["a"]],
        "flag": [True],
        "y": [False],
    }
    pl.concat([pl.DataFrame(stored)] * 1100).write_parquet(path := files.folder / "a.parquet")
    with pytest.raises(BadInput, match=r"row 1, column 'tags' holds a list.*--ignore"):
        files.train(path)
    frame = files.train(path, kinds={"tags": "ignore"})
    assert frame.rows() == [(0.1, "2024-01-02", "a", 3, None, True, False)] * 1100


def test_a_workbook_with_a_cover_a_title_and_typed_numbers(files):
    with xlsxwriter.Workbook(path := files.folder / "a.xlsx") as book:
        book.add_worksheet("Cover").write(0, 0, "Survey")
        sheet = book.add_worksheet("Data")
        rows = [["Results"], [], ["x", "n", "y"], ["1,5", 1.234, "a"], ["2,5", "1.234", "b"]]
        for number, row in enumerate(rows, 1):
            sheet.write_row(number, 2, row)
    assert files.train(path).rows() == [(1.5, 1.234, "a"), (2.5, 1234, "b")]
    assert "'Data'; choose 'Cover' with --sheet" in files.notes
    with pytest.raises(BadInput, match="row 5, column 'y': 'a'"):
        files.train(path, target="x", kinds={"y": "gaussian"})
    with pytest.raises(NotFound, match="did you mean 'Data'"):
        files.train(path, sheet="dat")


def test_json_keys_may_be_nested_or_left_out(files):
    frame = files.train('{"a": {"b": 1}, "y": "p"}\n{"a": {"b": 2}, "c": 5, "y": "q"}', "a.jsonl")
    assert frame.to_dict(as_series=False) == {"a.b": [1, 2], "c": [None, 5], "y": ["p", "q"]}


def test_arff(files):
    assert files.train(ARFF, "a.arff").rows() == [
        ('it\'s 5%, "ok"', 1.5, "4", "NA"),
        (None, None, "2", "b c"),
        ("word", 0, "2", "b c"),
    ]
    assert files.info.kinds == {"the note": "text", "n": "gaussian", "doors": "categorical"}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.arff", ARFF + "a,1,3,NA", "line 11, column 'doors': '3' is not among"),
        ("a.arff", ARFF + "a,1,2", "line 11: 3 cells"),
        ("a.arff", ARFF + "{9 1}", "line 11: .* not a sparse row"),
        ("a.jsonl", '{"a": 1}\n{"a": }', "line 2: not valid JSON"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.parquet", b"PAR1 and no more", "damaged"),
        ("a.xlsx", b"PK\x03\x04 and no more", "damaged"),
    ],
    ids=range(7),
)
def test_broken_files(files, name, content, message):
    with pytest.raises(BadInput, match=message):
        files.train(content, name)


def test_a_folder_for_each_class_reads_the_same_when_packed(files):
    for name, text in {
        "ham/1.txt": "See you\r\n",
        "ham/.DS_Store": "\0",
        "spam/x/2": "Win",
    }.items():
        files.write(text, f"mail/{name}")
    pack_folder(files.folder / "mail", packed := files.folder / "mail.zip")
    for path in (files.folder / "mail", packed):
        assert files.train(path).rows() == [("See you", "ham"), ("Win", "spam")]
        assert files.info.kinds == {"text": "text"}


def test_a_folder_of_parts(files):
    files.write("x,y\n1,a\n", "parts/1.csv")
    pl.DataFrame({"Y": ["b"], "x": [2.5]}).write_parquet(files.folder / "parts/2.parquet")
    assert files.train(files.folder / "parts").rows() == [(1, "a"), (2.5, "b")]
    files.write("z,y\n1,a\n", "parts/3.csv")
    with pytest.raises(BadInput, match=r"parts/3.csv has the columns 'z', 'y'"):
        files.train(files.folder / "parts")


def test_arrays_and_bad_tables():
    assert as_frame(np.array([[1.0, np.nan]])).to_dicts() == [{"1": 1.0, "2": None}]
    for table in ({"a": [1], "b": [1, 2]}, {"a": 1}, [[1], [1, 2]], "text", []):
        with pytest.raises(BadInput):
            as_frame(table)


def test_stem():
    assert [stem(Path(name)) for name in ("a.b.CSV.gz", "a.b.arff", "a")] == ["a.b", "a.b", "a"]


def test_bundled_data(files):
    iris = files.train(BUNDLED / "iris.csv")
    assert np.array_equal(iris.drop("species").to_numpy(), load_iris().data)
    assert files.train(BUNDLED / "wine.csv").shape == (178, 14)
    assert files.train(BUNDLED / "penguins.csv")["sex"].null_count() == 11
    assert files.info.target == "species"


@pytest.mark.skipif(not PUBLIC.is_dir(), reason="the public data files are absent")
class TestPublicFiles:
    @pytest.mark.parametrize(
        ("name", "target", "rows", "classes"),
        [
            ("penguins.csv", "species", 344, 3),
            ("wine.csv", None, 178, 3),
            ("agaricus-lepiota.data", "1", 8124, 2),
            ("house-votes-84.data", "1", 435, 2),
            ("adult-train.csv", None, 32561, 2),
            ("Smarket.csv", "Direction", 1250, 2),
            ("sms.tsv", "1", 5574, 2),
            ("amazon_cells_labelled.txt", None, 1000, 2),
            ("waimai_10k.csv", "label", 11987, 2),
            ("weather.nominal.arff", "play", 14, 2),
            ("weather.numeric.arff", "play", 14, 2),
            ("soybean.arff", "class", 683, 19),
        ],
    )
    def test_rows_and_classes(self, files, name, target, rows, classes):
        frame = files.train(PUBLIC / name, target=target)
        assert (frame.height, frame[files.info.target].n_unique()) == (rows, classes)

    def test_adults_test_labels(self, files):
        kinds = {str(n): "categorical" for n in range(1, 15)}
        expect = Expect(kinds, "15", ["<=50K", ">50K"], closed=True)
        with pytest.raises(BadInput, match=r"line 1, column '15'.*'<=50K.'.*--trim-labels"):
            files.train(PUBLIC / "adult-test.csv", expect=expect)
        assert (
            files.train(PUBLIC / "adult-test.csv", expect=expect, trim_labels=True).height == 16281
        )


def test_an_ignored_list_in_the_last_row(files):
    content = json.dumps([{"tags": ["a"], "text": "hi", "y": "p"}] * 3)
    assert files.train(content, "a.json", kinds={"tags": "ignore"}).height == 3


def test_labels_that_are_codes_or_typed_as_text_stay_text(files, tmp_path):
    assert files.train("x,y\n1,01\n2,1\n3,20\n")["y"].to_list() == ["01", "1", "20"]
    assert files.train("x,y\n1,0\n2,1\n3,20\n")["y"].to_list() == [0, 1, 20]
    for labels in ["0", "1", "20"], [0, 1, 20]:
        pl.DataFrame({"x": [1, 2, 3], "y": labels}).write_parquet(tmp_path / "typed.parquet")
        assert files.train(tmp_path / "typed.parquet")["y"].to_list() == labels
