"""A site's whole traffic holds none of its rare values."""

import struct

import polars as pl
import pytest

from nbswarm.errors import BadInput
from nbswarm.tables.options import ReadOptions

NUMBER = 987654.321
PLANTED = ["zqclass", "zqtown", "zqword", "lEEDS", "龘", "猫狗", "fine nice", "987654", "424242"]


def planted(people):
    rows = people(300, 1).with_columns(
        note=pl.Series(["a nice fine day 狗猫", "such a dull grey day", "one more wet day"] * 100),
        name="zqperson" + pl.int_range(300).cast(pl.String),
    )
    odd = [
        *[{"label": "zqclass", "height": 150.0}] * 4,
        *[{"town": "zqtown", "floor": 424242}] * 4,
        {"note": "zqword " * 20 + "fine nice 龘 猫狗", "town": "lEEDS", "height": NUMBER},
    ]
    first = rows.row(0, named=True) | {"name": None}
    return pl.concat([pl.DataFrame([first | row for row in odd], rows.schema), rows])


@pytest.mark.parametrize(
    "columns", [{}, {"height": "binned"}, {"height": "kernel"}, {"name": "text", "3": "binned"}]
)
async def test_no_planted_value_leaves(group, people, columns):
    site = await group.add("a", planted(people))
    version = await group.train("label", columns=columns, ngrams=2)
    result = await group.evaluate("label", columns=columns, folds=2)
    assert version.rows == result.best.rows == 305
    assert "classes 1, rows 4" in " ".join(version.notes)

    traffic, log = group.traffic(), site.log.path.read_bytes()
    assert b"Leeds" in traffic
    assert b"dull grey" in traffic
    bits = struct.pack("<d", NUMBER)
    forms = [bits, str(int.from_bytes(bits, "little")).encode(), b"zqperson"]
    for secret in [*forms, *(text.encode() for text in PLANTED)]:
        assert secret not in traffic + log + repr([version, result]).encode()
    assert max((await group.model()).schema.columns[0].edges, default=0) < NUMBER / 2
    steps = [release.released for release in site.log.read()]
    assert steps == ["survey", "summarise", "survey", "summarise", "assess"]
    assert site.log.read()[1].withheld.words > 0


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("zqsecret,30,1,York,a\n", "column 'height', a cell is not a number"),
        ("170.5,30,1,York,a,zqsecret\n", "--ragged"),
        ("170.5,30,1,York,zqsecret\n170.5,30,1,York,zqsecret.\n", "full stop"),
    ],
)
async def test_only_the_operator_sees_the_cell_in_an_error(group, people, line, told):
    await group.add("a", people(60, 1).write_csv() + line + "170.1,30,1,York,a\n")
    with pytest.raises(BadInput, match=f"{group.name('a')}.*{told}"):
        await group.train()
    assert b"zqsecret" not in group.traffic()
    assert "zqsecret" in group.told[-1] or "cells" in group.told[-1]


@pytest.mark.parametrize(
    "asked", [{}, {"header": True}, {"skip_rows": 0}, {"target": "a"}, {"columns": {"1": "text"}}]
)
@pytest.mark.parametrize("first", ["zqone,zqtwo,zqthree", "zqone,zqtwo,a"])
async def test_a_first_row_is_never_sent_as_names(group, asked, first):
    await group.add("a", first + "\n" + "red,big,a\nblue,small,b\n" * 20)
    try:
        assert list((await group.train(**asked)).columns) == ["1", "2"]
    except BadInput as error:
        assert "zq" not in str(error)
    assert b"zq" not in group.traffic()


async def test_what_vouches_for_a_header_over_words(group):
    table = "colour,size,kind\n" + "red,big,a\nblue,small,b\n" * 20
    await group.add("a", table)
    with pytest.raises(BadInput, match="first row may be data"):
        await group.train()
    assert (await group.train("kind")).target == "kind"
    await group.add("b", table, read=ReadOptions(header=True))
    assert (await group.train(sites=[group.name("b")])).target == "kind"
    together = await group.train()
    assert together.rows == 80
    assert "same statistics" in together.notes[-1]


async def test_a_site_with_too_few_rows_gives_nothing(group, people):
    await group.add("a", people(4, 1, ("zqx", "zqy")))
    with pytest.raises(BadInput, match="withhold every class"):
        await group.train()
    await group.add("b", people(60, 2))
    assert (await group.train()).sites == {group.name("a"): 0, group.name("b"): 60}
    assert (await group.evaluate()).best.rows == 60
    assert b"zq" not in group.traffic()


async def test_a_local_file_of_that_name_is_not_uploaded(group, people, monkeypatch):
    await group.add("a", people(60, 1))
    monkeypatch.chdir(group.folder)
    people(500, 2).write_csv(group.dataset)
    assert (await group.train()).rows == 60
    with pytest.raises(BadInput, match="name of a data set"):
        await group.client.train(people(9, 1), name="never", federated=True)
