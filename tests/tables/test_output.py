import csv
import zipfile

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nbswarm.errors import BadInput
from nbswarm.tables.spool import Spool, decode_frame, encode_frame
from nbswarm.tables.writer import check_output, write_predictions

ROWS = pl.DataFrame({"=note": ["=1+1", "-3.5"], "prediction": ["007", "@x"]})
BATCH = (ROWS, ["+a", "b"], np.array([[0.75, 0.25], [0.0, 1.0]]))
CLASSES = ["+a", "b"]
HEADER = ["=note", "prediction", "prediction_2", "probability_+a", "probability_b"]


def test_csv_holds_no_formulas(tmp_path):
    write_predictions(tmp_path / "out.csv", [BATCH, BATCH], CLASSES)
    header, *rows = csv.reader((tmp_path / "out.csv").read_text().splitlines())
    assert header == ["'=note", *HEADER[1:]]
    assert rows == [["'=1+1", "007", "'+a", "0.75", "0.25"], ["-3.5", "'@x", "b", "0.0", "1.0"]] * 2


def test_excel_holds_no_formulas(tmp_path):
    write_predictions(path := tmp_path / "out.xlsx", [BATCH, BATCH], CLASSES)
    sheet = zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml")
    assert b"<f>" not in sheet
    assert b"<v>-3.5</v>" in sheet
    frame = pl.read_excel(path)
    assert (frame.columns, frame.row(2)) == (HEADER, ("=1+1", "007", "+a", 0.75, 0.25))


def test_parquet_widens_a_type_for_a_later_batch(tmp_path):
    batches = [(pl.DataFrame({"x": [x]}), [1], np.array([[1.0]])) for x in (1, 2.5)]
    write_predictions(tmp_path / "out.parquet", batches, [1])
    assert pl.read_parquet(tmp_path / "out.parquet").rows() == [(1, 1, 1), (2.5, 1, 1)]


@pytest.mark.parametrize("name", ["out.tsv", "out.parquet", "out.xlsx"])
def test_a_failure_leaves_the_old_file(tmp_path, name):
    def failing():
        yield BATCH
        raise ConnectionError

    (path := tmp_path / name).write_text("old")
    with pytest.raises(ConnectionError):
        write_predictions(path, failing(), CLASSES)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


@pytest.mark.parametrize(("name", "message"), [("a.pdf", "must end in"), ("x/a.csv", "no folder")])
def test_check_output(tmp_path, name, message):
    with pytest.raises(BadInput, match=message):
        check_output(tmp_path / name)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    st.lists(
        st.tuples(
            st.none() | st.floats() | st.integers(-(10**6), 10**6).map(lambda n: n / 1000),
            st.none() | st.integers(-(2**63), 2**63 - 1),
            st.none() | st.text(max_size=3),
        ),
        min_size=1,
        max_size=4,
    )
)
def test_frames_survive_encoding(rows):
    schema = {"a:b": pl.Float64, "^.*$": pl.Int64, "*": pl.String}
    frame = pl.DataFrame(rows * 1000, schema, orient="row")
    decoded = decode_frame(encode_frame(frame))
    assert decoded.schema == frame.schema
    assert all(a.equals(b) for a, b in zip(decoded, frame, strict=True))


def test_measurements_travel_small():
    numbers = np.random.default_rng(0).integers(0, 1000, 10_000) / 100
    assert len(encode_frame(pl.DataFrame({"x": numbers}))) < 2.5 * len(numbers)


def test_damage_is_noticed():
    blob = encode_frame(ROWS)
    for damaged in (b"", b"junk", blob[:-5], blob[:40] + bytes([blob[40] ^ 1]) + blob[41:]):
        with pytest.raises(BadInput, match="damaged"):
            decode_frame(damaged)


def test_a_spool_has_independent_readers(tmp_path):
    spool = Spool(tmp_path)
    spool.append(b"one")
    spool.append(b"three")
    assert list(zip(spool, spool, strict=True)) == [(b"one", b"one"), (b"three", b"three")]
    spool.close()
    assert not list(tmp_path.iterdir())
