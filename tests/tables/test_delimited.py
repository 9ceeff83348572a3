import csv
import gzip
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nbswarm.errors import BadInput, TooLarge
from nbswarm.tables import limits

CLEAN = """size,count,town,label
1.5,1200,Málaga,yes
-2.25,7,Zürich,no
3.5,15,Málaga,no
0.75,2500,Orléans,yes
4.5,31,Zürich,yes
"""
ROWS = [
    (1.5, 1200, "Málaga", "yes"),
    (-2.25, 7, "Zürich", "no"),
    (3.5, 15, "Málaga", "no"),
    (0.75, 2500, "Orléans", "yes"),
    (4.5, 31, "Zürich", "yes"),
]
HEADER, BODY = CLEAN.split("\n", 1)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("1200", '"1,200"'),
    "sep line": "sep=;\n" + EUROPEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "windows": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "title": "Survey, second wave\nBy A. Smith\n\n" + CLEAN,
    "padded title": "Survey,,,\nDate,2024-01-01,,\n,,,\n" + CLEAN,
    "units": f"{HEADER}\ncm,pieces,,\n{BODY}",
    "blank rows": CLEAN.replace("no\n", "no\n\n,,,\n  \n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "spaces": CLEAN.replace(",", " , "),
    "quoted after a space": CLEAN.replace("Málaga", ' "Málaga"'),
    "whole with a point": CLEAN.replace(",7,", ",7.0,"),
    "accounting": CLEAN.replace("-2.25", "($2.25)"),
    "label case": CLEAN.replace("Orléans,yes", "Orléans, YES "),
    "decomposed accent": CLEAN.replace("á", "a\u0301", 1),
    "joined files": CLEAN.replace("3.5", HEADER + "\n3.5"),
}
QUICK = settings(
    max_examples=40,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_file(files, form):
    frame = files.train(FORMS[form])
    assert frame.columns == HEADER.split(",")
    assert frame.rows() == ROWS
    assert list(map(str, frame.dtypes)) == ["Float64", "Int64", "String", "String"]


@pytest.mark.parametrize("title", ["", "Survey\n\n", "Survey,,,\n"])
def test_no_header(files, title):
    assert files.train(title + BODY).rows() == ROWS
    assert files.info.columns == ["1", "2", "3", "4"]
    assert "--header" in files.notes


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("2019,2020,group", "5.5,6.5,a"),
        ("outlook,windy,play", "sunny,no,yes"),
        ("0,1,2,3", "4,7,8,1"),
    ],
)
def test_headers_that_types_do_not_give_away(files, header, row):
    assert files.train(f"{header}\n" + f"{row}\n" * 9).columns == header.split(",")


def test_flags_override_the_layout(files):
    assert files.train("1,2\n3,4\n", header=True).columns == ["1", "2"]
    assert files.train("a,b\nc,d\n", header=False).height == 2
    assert files.train("x,y\n1,2\na,b\n3,4\n", skip_rows=2).columns == ["a", "b"]
    assert files.train("1  2 a\n3 4   b\n", delimiter="space").rows() == [(1, 2, "a"), (3, 4, "b")]
    assert files.train("a,b\n'x,y',1\n", quotes="single").rows() == [("x,y", 1)]


def test_repeated_and_blank_names(files):
    assert files.train(",a,a,b\n0,1,2,x\n1,3,4,y\n").columns == ["1", "a", "a_2", "b"]


def test_stray_quotes_in_tab_separated_text(files):
    texts = ['"opens here', "plain", 'closes here"', '"Hi" she said', 'a 5" screen']
    frame = files.train("label\ttext\n" + "".join(f"ham\t{text}\n" for text in texts), target="1")
    assert frame["text"].to_list() == texts


def test_only_cr_and_lf_end_a_row(files):
    text = "a\x0bb\x0cc\x85d\u2028e"
    assert files.train(f"text,label\n{text},x\n\nf,y\n", encoding="utf-8")["text"][0] == text


@pytest.mark.parametrize("row", ["9.5,1,Bern", "9.5,1,Bern,yes,more"])
def test_a_ragged_row_names_its_line(files, small_blocks, row):
    content = CLEAN + BODY * 40 + row + "\n" + BODY
    with pytest.raises(BadInput, match=r"data.csv, line 207: .*'9.5'.*--ragged skip"):
        files.train(content)
    assert files.train(content, ragged="skip").height == 210
    assert "1 ragged row, the first on line 207" in files.notes


def test_short_rows_can_be_padded(files):
    assert files.train("y,a,b\nx,1,2\nz,3\nx,5,6\n", target="y", ragged="pad")["b"][1] is None


def test_a_total_row_is_questioned(files):
    content = CLEAN + "8,3753,Total,\n"
    with pytest.raises(BadInput, match=r"line 7, column 'town': 'Total'.*--total-row"):
        files.train(content)
    assert files.train(content, total_row="drop").rows() == ROWS


def test_line_numbers_count_the_lines_inside_cells(files, small_blocks):
    rows = "".join(f'{n}.5,"two\nlines",a\n' for n in range(200))
    with pytest.raises(BadInput, match="line 402, column 'x': 'oops'"):
        files.train(f"x,text,label\n{rows}oops,one,b\n")


def test_an_encoding_that_shows_late(files, small_blocks):
    content = CLEAN.encode("ascii", "ignore") + b"1,2,Bern,no\n" * 300 + BODY.encode("cp1252")
    assert files.train(content).rows()[-5:] == ROWS


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("a,b\n", {}, "no rows"),
        ("a b\n1 2\n", {}, "only one column.*--delimiter"),
        (bytes(range(256)) * 4, {}, "not text"),
        (gzip.compress(CLEAN.encode())[:-20], {}, "incomplete gzip"),
        (CLEAN.encode("cp1252"), {"encoding": "utf-8"}, "not utf-8 text"),
        (CLEAN, {"encoding": "zlib"}, "not a known encoding"),
        (CLEAN, {"delimiter": "::"}, "one character"),
    ],
)
def test_unreadable_files(files, content, options, message):
    with pytest.raises(BadInput, match=message):
        files.train(content, **options)


def test_limits(files, monkeypatch):
    with pytest.raises(TooLarge, match="20,001 columns"):
        files.train(",".join(["1"] * 20_001))
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1000)
    with pytest.raises(TooLarge, match="holds more than"):
        files.train(gzip.compress((CLEAN * 100).encode()))


@QUICK
@given(
    st.lists(st.text('ab ,;\t"\n', max_size=9).map("x{}x".format), min_size=1, max_size=12),
    st.sampled_from(",;|"),
    st.sampled_from(["\n", "\r\n"]),
)
def test_what_csv_writes_is_read_back(files, small_blocks, texts, delimiter, ending):
    rows = [(number + 0.5, text, "ab"[number % 2]) for number, text in enumerate(texts * 25)]
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, lineterminator=ending).writerows([("n", "t", "y"), *rows])
    assert files.train(out.getvalue()).rows() == rows


@settings(QUICK, max_examples=200)
@given(st.text('ab1.,;\t"\n\r -é\0', max_size=60), st.sampled_from(["csv", "json", "arff"]))
def test_any_text_is_read_or_refused_in_one_line(files, text, suffix):
    try:
        assert files.train(text, f"data.{suffix}").height
    except BadInput as error:
        assert "\n" not in str(error)


def test_rare_categories_after_a_blank_row_are_not_a_header(files):
    frame = files.train("sky,play\nsun,no\n\nfog,maybe\n" + "rain,yes\nsun,no\n" * 2)
    assert (frame.columns, frame.height) == (["sky", "play"], 6)


def test_comments_above_the_header(files):
    assert files.train("# Survey\n# by A, B and C\nx,z,y\n1,2,a\n3,4,b\n").columns == list("xzy")
