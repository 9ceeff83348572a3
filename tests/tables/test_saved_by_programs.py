"""Files as other programs save them, and the folders and archives that they come in."""

import json
import zipfile

import pytest
import xlsxwriter

from nbswarm.errors import BadInput, TooLarge
from nbswarm.tables import limits
from nbswarm.tables.folders import pack_folder
from nbswarm.tables.options import Expect

NAMES = ["size", "city", "ill"]
ROWS = [(at + 0.5, ["Bern", "Oslo"][at % 2], ["no", "yes"][at > 5]) for at in range(12)]
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
WORDS = Expect({"outlook": "categorical", "wind": "categorical"}, "play", ["no", "yes"])


def lines(pattern):
    return "".join(pattern.format(*row, at=at + 1, gap=at * at) for at, row in enumerate(ROWS))


BODY = lines("{},{},{}\n")
CLEAN = "size,city,ill\n" + BODY
SAME = {
    "spaces": "size  city ill\n" + lines(" {}  {} {}\n"),
    "single quotes": "'size','city','ill'\n" + lines("{},'{}','{}'\n"),
    "qualtrics": 'size,city,ill\nHow big?,Where?,Ill?\n"{""ImportId"":1}",b,c\n' + BODY,
    "orange": "size,city,ill\nc,d,d\n,,class\n" + BODY,
    "zero-width space": CLEAN.replace("yes", "yes\u200b", 2).replace("Oslo", "\u200eOslo", 1),
    "json lines": "\n".join(map(json.dumps, RECORDS)),
    "json": json.dumps(RECORDS, indent=1),
    "arff": "% c\n@relation r\n@attribute size real\n@attribute city {Bern,Oslo}\n"
    "@attribute ill {no,yes}\n@data\n" + BODY,
    "web api": json.dumps({"result": {"fields": [{"id": "size"}], "records": RECORDS}}),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_same_as_the_clean_file(files, content):
    assert files.train(content, "data.txt").to_dicts() == RECORDS


@pytest.mark.parametrize(
    "content",
    [
        ",size,city,ill\n" + lines("{gap},{},{},{}\n"),
        '"size" "city" "ill"\n' + lines('"{at}" {} "{}" "{}"\n'),
    ],
)
def test_row_numbers_are_ignored_unless_asked_for(files, content):
    assert files.train(content).drop("1").to_dicts() == RECORDS
    assert files.info.kinds == {"1": "ignore"}
    assert files.train(content, kinds={"1": "gaussian"})["1"].null_count() == 0


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("gbk", ["城市", "否", "是"]),
        ("shift_jis", ["都市", "いいえ", "はい"]),
        ("cp1250", ["město", "dobrý", "špatný"]),
    ],
)
def test_a_few_words_among_many_numbers_show_the_encoding(files, encoding, words):
    text = f"{words[0]},y\n" + "".join(f"{at}.25,{words[1 + at % 2]}\n" for at in range(120))
    assert files.train(text.encode(encoding))["y"][:2].to_list() == words[1:]


def test_quoted_newlines_between_tabs(files):
    assert files.train('n\ttext\ty\n1\t"a\nb"\tp\n2\tc\tq\n')["text"].to_list() == ["a\nb", "c"]


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (CLEAN + '1,"Bern,no\n2,Bern,no\n3,Oslo",no\n', "line 14: a quoted cell runs over"),
        (CLEAN + '"1,2",Bern,no\n', "commas were read as decimal marks"),
        ("x,y\n1,1.1\n2,1.10\n3,2\n", "'1.1', '1.10' were read as one class"),
        ("x,y\n1,M\n2,m\n3,F\n", "'M', 'm' were kept apart"),
        ("x,y\n1,null\n2,alt\n", "'null' was read as no label"),
        ("x,y\nNA,a\nLOW,b\n", "NA was read as missing"),
        ("x,y\nNA,a\nEMEA,b\n", "NA was kept"),
    ],
)
def test_guesses_are_told(files, content, note):
    files.train(content)
    assert note in files.notes


def test_several_total_rows(files):
    assert files.train(CLEAN + "72,Total,12\n6,Mean,1\n", total_row="drop").rows() == ROWS


@pytest.mark.parametrize("content", ["<html><table>\n<td>a,b\n", "+1 1:0.5 3:1\n-1 2:1 3:4\n" * 3])
def test_other_formats_are_named(files, content):
    with pytest.raises(BadInput, match="not a table"):
        files.train(content, "data.xls")


def test_the_last_line_counts_for_the_layout_without_a_line_end(files):
    assert files.ask(",outlook,wind\n0,sunny,weak", WORDS).rows() == [("sunny", "weak")]


def test_a_lone_row_of_words_is_not_matched_on_a_guess(files):
    with pytest.raises(BadInput, match="--no-header"):
        files.ask("sunny,weak\n", WORDS)
    assert files.ask("sunny,weak\n", WORDS, header=False).rows() == [("sunny", "weak")]


def test_one_named_column_with_decimal_commas(files):
    model = Expect({"age": "gaussian", "bmi": "gaussian"})
    assert files.ask("BMI\n22,5\n", model).rows() == [(None, 22.5)]


def test_a_wide_table_keeps_its_rows_across_blocks(files, monkeypatch):
    monkeypatch.setattr(limits, "FIRST_BLOCK_BYTES", 20_000)
    monkeypatch.setattr(limits, "BLOCK_BYTES", 5_000)
    frame = files.train("".join(f"{at}.5," * 600 + "ab"[at % 2] + "\n" for at in range(30)))
    assert frame["600"].to_list() == [at + 0.5 for at in range(30)]


def test_a_far_off_cell_is_named_but_far_off_formatting_is_harmless(files):
    def book(value):
        with xlsxwriter.Workbook(path := files.folder / "far.xlsx") as made:
            sheet = made.add_worksheet()
            for at, row in enumerate([NAMES, *ROWS]):
                sheet.write_row(at, 0, row)
            sheet.write("ZZ40000", value, made.add_format({"bold": True}))
        return path

    assert files.train(book(None)).rows() == ROWS
    with pytest.raises(TooLarge, match="ZZ40000"):
        files.train(book("x"))


def test_a_packed_folder_is_read_with_the_flags_and_notes(files):
    for part in "ab":
        files.write(CLEAN + "1\n", f"parts/{part}.csv")
    pack_folder(files.folder / "parts", packed := files.folder / "packed")
    assert files.train(packed, ragged="skip").rows() == ROWS * 2
    assert "packed/b.csv: skipped 1 ragged row" in files.notes
    assert not list(files.scratch.iterdir())


def test_an_archive_stays_in_its_folder_and_within_the_limit(files, monkeypatch):
    with zipfile.ZipFile(path := files.folder / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("../../out.csv", CLEAN + BODY * 20)
    assert files.train(path).rows() == ROWS * 21
    assert not list(files.folder.rglob("out.csv"))
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1000)
    with pytest.raises(TooLarge):
        files.train(path)


@pytest.mark.parametrize(
    ("names", "problem"),
    [(["train/a/1.txt", "test/a/1.txt"], "are splits"), (["x/1.csv", "y/1.csv"], "hold tables")],
)
def test_folders_that_are_not_classes(files, names, problem):
    for name in names:
        files.write(CLEAN, f"set/{name}")
    with pytest.raises(BadInput, match=problem):
        files.train(files.folder / "set")


def test_row_numbers_are_left_out_of_a_file_of_three_rows(files):
    files.train(",x,y\n0,1.5,a\n1,2.5,b\n2,3.5,a\n")
    assert list(files.info.kinds.values()) == ["ignore"]
