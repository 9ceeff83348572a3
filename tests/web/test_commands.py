"""The dashboard's forms, without a browser."""

import gzip
from contextlib import closing
from http.client import HTTPConnection

from nbswarm.store.datasets import BUNDLED
from tests.rig import until


def test_an_upload_arrives_byte_for_byte_and_is_replaced_only_on_request(http):
    file = gzip.compress((BUNDLED / "wine.csv").read_bytes())
    path = "/ui/upload?file=web-wine.CSV.gz"
    assert "html" in http(path, file).lines[-1]
    assert file in [each.read_bytes() for each in http.rig.home.folder("uploads").glob("*.gz")]
    assert "uploaded before" in http(path, b"a,b").lines[-1]["error"]
    assert "178 rows" in http("/ui/evaluate", {"source": "web-wine"}).lines[-1]["html"]
    assert "html" in http(path + "&replace=on", file).lines[-1]


def test_an_upload_that_breaks_off_leaves_nothing(http):
    def copies():
        return list(http.rig.home.folder("scratch").glob("*/upload"))

    with closing(HTTPConnection(http.address)) as connection:
        headers = http.signed | {"Content-Length": 1000}
        connection.request("POST", "/ui/upload?file=web-half.csv", b"a,b\n1,x\n", headers)
        until(copies)
    until(lambda: not copies())
    assert b"web-half" not in http("/ui/datasets").body


def test_options_reach_the_reader_and_rows_can_be_added(http):
    table = "kind|size\n" + "a|1,5\nb|2,5\na|none\nb|2,75\n" * 3
    reading = {"delimiter": "|", "decimal": "comma", "missing": "none\nnil"}
    http.train("web-read", table, target="1", columns="size = Gaussian", **reading)
    last = http("/ui/update", {"source": "web-read", "name": "web-read"} | reading).lines[-1]
    assert "version 2" in last["html"] and "24 rows" in last["html"]
    inputs = http("/v2/models/web-read").json["inputs"]
    assert inputs == [{"name": "size", "datatype": "FP64", "shape": [-1]}]
