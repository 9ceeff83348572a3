"""The Open Inference Protocol, from plain HTTP and from NVIDIA's client."""

import asyncio
import gzip
import json
import random
import struct

import numpy as np
import polars as pl
import pytest
from sklearn.naive_bayes import GaussianNB

from nbswarm.store.datasets import BUNDLED
from nbswarm.web.rows import FEW_ROWS
from nbswarm.web.tensors import DTYPES, JSON_LENGTH

IRIS = pl.read_csv(BUNDLED / "iris.csv")
X, y = IRIS[:, :4].to_numpy(), IRIS[:, 4].to_numpy()
PEER = GaussianNB().fit(X, y)
INFER = "/v2/models/iris/infer"
MIXED = "dose,note,smoker,site,size,grade\n" + "".join(
    f"{dose},{note},{smoker},{site},{size + at / 7},{grade}\n"
    for at in range(8)
    for dose, note, smoker, site, size, grade in [
        (0.1, "mild cough", "true", "Zürich", 1, 10),
        (0.3, "high fever and cough", "false", "東京", 2, 2),
    ]
)


def tensor(data, name="x", datatype="FP64", shape=None):
    return {"name": name, "datatype": datatype, "shape": shape or np.shape(data), "data": data}


def infer(http, *inputs, model="iris", **more):
    reply = http(f"/v2/models/{model}/infer", {"inputs": inputs} | more)
    assert reply.status == 200, reply.body
    return reply.json


def probabilities(answer):
    output = answer["outputs"][-1]
    return np.reshape(output["data"], output["shape"])


@pytest.fixture(scope="module")
def mixed(http):
    kinds = "dose=categorical\nnote=text\nsize=gaussian"
    http.train("web-mixed", MIXED, columns=kinds)
    return "web-mixed"


@pytest.fixture(scope="module")
def triton(http):
    module = pytest.importorskip("tritonclient.http")
    client = module.InferenceServerClient(http.address)

    def ask(model, arrays, binary=True, **options):
        from tritonclient.utils import np_to_triton_dtype

        inputs = [
            module.InferInput(
                name, list(array.shape), np_to_triton_dtype(array.dtype)
            ).set_data_from_numpy(array, binary_data=binary)
            for name, array in arrays.items()
        ]
        return client.infer(model, inputs, headers=http.signed, **options)

    yield module, client, ask
    client.close()


def test_tritonclient_reads_health_and_metadata(http, triton):
    _, client, _ = triton
    assert client.is_server_live() and client.is_server_ready()
    assert client.is_model_ready("iris", "1", headers=http.signed)
    assert not client.is_model_ready("web-absent", headers=http.signed)
    assert client.get_server_metadata(http.signed)["extensions"] == ["binary_tensor_data"]
    about = client.get_model_metadata("iris", headers=http.signed)
    assert about["versions"][0] == "1"
    assert about["inputs"] == [
        {"name": name, "datatype": "FP64", "shape": [-1]} for name in IRIS.columns[:4]
    ]
    assert [(o["name"], o["datatype"], o["shape"]) for o in about["outputs"]] == [
        ("predict", "BYTES", [-1]),
        ("predict_proba", "FP64", [-1, 3]),
    ]
    assert json.loads(about["outputs"][1]["parameters"]["classes"]) == PEER.classes_.tolist()


@pytest.mark.parametrize("compression", [None, "gzip", "deflate"])
def test_tritonclient_infers_as_scikit_learn_does(triton, compression):
    many = np.tile(X, (30, 1))  # enough to leave the event loop
    result = triton[2]("iris", {"x": many}, request_compression_algorithm=compression)
    assert result.get_output("predict_proba")["parameters"]["binary_data_size"] == len(many) * 24
    np.testing.assert_allclose(result.as_numpy("predict_proba"), PEER.predict_proba(many), 0, 1e-6)
    assert result.as_numpy("predict").astype(str).tolist() == PEER.predict(many).tolist()


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("datatype", sorted(DTYPES.keys() - {"BYTES", "BF16"}))
def test_every_numeric_datatype(triton, datatype, binary):
    rows = np.array([[5, 3, 4, 1], [6, 3, 5, 0]]).astype(DTYPES[datatype])
    for arrays in {"x": rows}, dict(zip(IRIS.columns, rows.T.copy(), strict=False)):
        found = triton[2]("iris", arrays, binary).as_numpy("predict_proba")
        np.testing.assert_allclose(found, PEER.predict_proba(rows.astype(float)), atol=1e-6)


def test_bf16(http):
    row = np.array([[6.0, 3.0, 5.0, 1.5]], np.float32)
    described = {"name": "x", "datatype": "BF16", "shape": [1, 4]}
    head = json.dumps({"inputs": [described | {"parameters": {"binary_data_size": 8}}]}).encode()
    reply = http(INFER, head + row.view("<u2")[:, 1::2].tobytes(), {JSON_LENGTH: len(head)})
    np.testing.assert_allclose(probabilities(reply.json), PEER.predict_proba(row), atol=1e-6)


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("repeats", [1, FEW_ROWS])
def test_mixed_columns_answer_as_the_swarm_does(http, triton, mixed, binary, repeats):
    columns = {
        "note": ["a cough", "", "FEVER"],
        "site": ["Zürich", "東京", "nowhere"],
        "smoker": [False, True, True],
        "size": [2.25, float("nan"), 1.5],
    }
    arrays = {name: np.array(cells * repeats) for name, cells in columns.items()}
    arrays |= {name: arrays[name].astype(object) for name in ("note", "site")}
    result = triton[2](mixed, arrays, binary)

    async def expected():
        async with http.rig.connect() as client:
            return await client.predict(mixed, columns)

    wanted = asyncio.run(expected())
    np.testing.assert_allclose(result.as_numpy("predict_proba")[-3:], wanted.probabilities)
    assert result.as_numpy("predict").dtype == np.int64
    assert result.as_numpy("predict")[-3:].tolist() == wanted.labels
    assert "dose" in result.get_response()["parameters"]["notes"]


@pytest.mark.parametrize("column", ["dose", "note", "smoker", "site", "size"])
def test_few_rows_and_many_are_read_alike(http, mixed, column):
    samples = {
        "BOOL": [[True, False], [True, None]],
        "INT64": [[1, 2**62], [None, 1]],
        "UINT64": [[2**64 - 1, 0], [2**64 - 1, None]],
        "FP32": [[0.1, 1.0], [None, None]],
        "BYTES": [["0.1", "true"], ["cough", "Zu\u0308rich"], [None, None], ["?", " 2 "]],
    }
    for datatype, data in ((kind, data) for kind in samples for data in samples[kind]):
        few, many = (
            http(f"/v2/models/{mixed}/infer", {"inputs": [tensor(data * times, column, datatype)]})
            for times in (1, FEW_ROWS)
        )
        assert few.status == many.status < 500, (datatype, data, few.body, many.body[:200])
        if few.status == 200:
            found = probabilities(many.json)[-2:]
            np.testing.assert_allclose(found, probabilities(few.json), err_msg=str(data))


def test_numbered_columns_go_by_name(http):
    table = "".join(f"{at},{at % 2 + at / 99},{at / 7},{'ab'[at % 2]}\n" for at in range(20))
    http.train("web-numbered", table, columns="1=ignore")
    for rows in 1, FEW_ROWS + 1:
        inputs = tensor([0] * rows, "1"), tensor([1.1] * rows, "2")
        assert infer(http, *inputs, model="web-numbered")["outputs"][0]["data"] == ["b"] * rows


def test_an_fp32_category_is_the_decimal_that_was_meant(triton, mixed):
    result = triton[2](mixed, {"dose": np.array([0.1, 0.3], np.float32)})
    np.testing.assert_allclose(result.as_numpy("predict_proba"), [[0.1, 0.9], [0.9, 0.1]])


def test_each_output_chooses_binary_or_json(triton):
    module, _, ask = triton
    outputs = [module.InferRequestedOutput("predict_proba", False)]
    outputs.append(module.InferRequestedOutput("predict"))
    result = ask("iris", {"x": X[:1]}, outputs=outputs, request_id="abc")
    assert ["data" in output for output in result.get_response()["outputs"]] == [True, False]
    assert result.as_numpy("predict").tolist() == [b"setosa"]
    assert result.get_response()["id"] == "abc"


def test_layouts_agree(http):
    rows = X[68:72]
    flat = infer(http, tensor(rows.ravel().tolist(), shape=[4, 4]))
    columns = list(zip(IRIS.columns, rows.T, strict=False))[::-1]
    for inputs in (
        [tensor(rows.tolist())],
        [tensor(rows.tolist(), datatype="FP32")],
        [tensor(rows.astype(str).tolist(), datatype="BYTES")],
        [tensor(cells.tolist(), name) for name, cells in columns],
        [tensor(cells[:, None].tolist(), name.title()) for name, cells in columns],
    ):
        np.testing.assert_allclose(probabilities(infer(http, *inputs)), probabilities(flat))
    only = infer(http, tensor(rows.tolist()), outputs=[{"name": "predict"}])
    assert only["outputs"] == flat["outputs"][:1]


@pytest.mark.parametrize(("gap", "datatype"), [(None, "FP64"), (np.nan, "FP32"), (None, "INT32")])
def test_null_and_nan_are_missing(http, gap, datatype):
    answer = infer(http, tensor([[6, 3, gap, gap]], datatype=datatype))
    expected = GaussianNB().fit(X[:, :2], y).predict_proba([[6, 3]])
    np.testing.assert_allclose(probabilities(answer), expected, atol=1e-6)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_body_as_windows_saves_it(http, encoding):
    request = {"inputs": [tensor(X[:2].tolist())]}
    text = json.dumps(request, indent=1).replace("\n", "\r\n")
    assert http(INFER, text.encode(encoding)).json == http(INFER, request).json


def test_versions_follow_the_registry_at_once(http):
    name, row = "web-{é} 1", tensor([[1, 2, 3, 4]])
    path = "web-%7B%C3%A9%7D%201"
    http.send(action="train", source="iris", name=name)
    http.send(action="train", source="iris", name=name)
    assert infer(http, row, model=path)["model_version"] == "2"
    assert infer(http, row, model=f"{path}/versions/1")["model_version"] == "1"
    assert http(f"/v2/models/{path}").json["versions"] == ["1", "2"]
    assert http(f"/v2/models/{path}/versions/3/ready").status == 404
    assert http(f"/v2/models/{path}/versions/last").status == 400
    assert http("/ui/rollback", {"model": f"{name}@1"}).status == 200
    assert infer(http, row, model=path)["model_version"] == "1"
    assert http("/ui/delete", {"model": name}).status == 200
    assert http(f"/v2/models/{path}/infer", {"inputs": [row]}).status == 404


ROW = [[5.1, 3.5, 1.4, 0.2]]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "not valid JSON"),
        (b"\xff\xfe\xfa", "not valid JSON"),
        (b'{"inputs":[{"data":' + b"[" * 100_000, "nested too deeply"),
        ({}, "`inputs`"),
        ([], "length >= 1"),
        ([tensor(ROW, datatype="FLOAT")], "'FLOAT'"),
        ([tensor(ROW, datatype="INT32")], "is INT32, but holds"),
        ([tensor([[1, 2, 3, 300]], datatype="UINT8")], "300"),
        ([tensor([[1, 2, 3, 10**400]])], "too large|out of range"),
        ([tensor([[1, 2, 3, np.inf]])], "finite"),
        ([tensor([[1, 2, 3, "4"]])], "send text as BYTES"),
        ([tensor([["1", "2", "3", "wide"]], datatype="BYTES")], "'petal_width': 'wide'"),
        ([tensor([[1, 2, 3]])], "3 values"),
        ([tensor(ROW, shape=[2, 4])], "but 4 values"),
        ([tensor([[1, 2, 3], [4, 5, 6, 7, 8]], shape=[2, 4])], "each row needs 4"),
        ([tensor(ROW, shape=[-1, 4])], "shape"),
        ([tensor([], shape=[0, 4])], "shape"),
        ([tensor(ROW, shape=[2**40, 2**40])], "fewer rows"),
        ([tensor(None, shape=[1, 4])], "needs either data"),
        ([tensor([1], "petal_lenght"), tensor([1], "petal_width")], "did you mean 'petal_length'"),
        ([tensor([1], "petal_width"), tensor([1, 2], "petal_length")], "has 2 rows"),
        ([tensor([1], "petal_width")] * 2, "twice"),
        ([tensor(ROW), tensor(ROW, "more")], "one of several"),
        ({"inputs": [tensor(ROW)], "outputs": [{"name": "labels"}]}, "no output named 'labels'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_a_400_that_names_the_cause(http, body, cause):
    reply = http(INFER, {"inputs": body} if isinstance(body, list) else body)
    assert reply.status == 400
    assert any(words in reply.json["error"] for words in cause.split("|")), reply.json


def test_a_body_that_is_not_compressed_as_it_claims(http):
    body = gzip.compress(json.dumps({"inputs": [tensor(ROW)]}).encode())
    assert http(INFER, body, {"Content-Encoding": "gzip"}).status == 200
    for bad, coding in (b"x" + body, "gzip"), (body[:-9], "gzip"), (b"{}", "deflate"), (body, "br"):
        reply = http(INFER, bad, {"Content-Encoding": coding})
        assert reply.status == 400 and coding in reply.json["error"]


def test_no_damaged_request_is_a_500(http, mixed):
    rng = random.Random(0)
    oddities = [None, True, -1, 0, 2, 2**64, 1e308, 0.5, np.nan, "", "\ud800", "\0", [], [[]], {}]
    oddities += ["size", "BYTES", "BOOL", "INT64", "FP16", [1, 2], ["a", None], [2, 1], [None] * 2]

    def damaged(value):
        if rng.random() < 0.04:
            return rng.choice(oddities)
        if isinstance(value, dict):
            return {key: damaged(item) for key, item in value.items()}
        return [damaged(item) for item in value] if isinstance(value, list | tuple) else value

    blob = struct.pack("<I5sI0s", 5, b"cough", 0, b"")
    note = tensor(None, "note", "BYTES", [2]) | {"parameters": {"binary_data_size": len(blob)}}
    whole = {
        "id": "a",
        "inputs": [tensor([1.5, 2], "size"), note, tensor([1, 0], "smoker", "BOOL")],
    }
    statuses = set()
    for _ in range(600):
        head = json.dumps(damaged(whole)).encode()
        tail = bytes(rng.randrange(256) if rng.random() < 0.02 else byte for byte in blob)
        length = len(head) if rng.random() < 0.95 else rng.choice(["x", -1, 3, 10**30])
        reply = http(f"/v2/models/{mixed}/infer", head + tail, {JSON_LENGTH: length})
        assert reply.status in (200, 400), (head, tail, reply.body)
        statuses.add(reply.status)
    assert statuses == {200, 400}
