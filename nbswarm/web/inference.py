"""The REST routes of the Open Inference Protocol v2."""

from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import msgspec
import numpy as np
from aiohttp import web
from msgspec import Struct

from nbcore import Label
from nbswarm.acl.actions import Versions
from nbswarm.acl.packing import Rows
from nbswarm.acl.tasks import Scores
from nbswarm.agents.gateway import Gateway
from nbswarm.behaviours.shelf import Held
from nbswarm.errors import BadInput, Unavailable, not_found
from nbswarm.tables.options import NUMBER_KINDS
from nbswarm.threads import in_thread
from nbswarm.web import tensors
from nbswarm.web.guard import as_json, whole_body
from nbswarm.web.metrics import Metrics
from nbswarm.web.rows import rows_of
from nbswarm.web.tensors import Output, Query

OUTPUTS = ("predict", "predict_proba")
INLINE_BYTES = 2**16  # a larger request or answer is handled in a thread


class Answer(Struct, omit_defaults=True):
    model_name: str
    model_version: str
    outputs: list[Output]
    id: str | None = None
    parameters: dict[str, str] = {}


class Inference:
    def __init__(self, agent: Gateway, metrics: Metrics) -> None:
        self._agent, self._shelf, self._metrics = agent, agent.shelf, metrics

    def routes(self) -> list[web.RouteDef]:
        routes = [
            web.get("/v2", self._server),
            web.get("/v2/", self._server),
            web.get("/v2/health/live", self._health),
            web.get("/v2/health/ready", self._health),
        ]
        for model in "/v2/models/{model:[^/]+}", "/v2/models/{model:[^/]+}/versions/{version}":
            routes += [
                web.post(f"{model}/infer", self._infer),
                web.get(f"{model}/ready", self._model_ready),
                web.get(model, self._metadata),
            ]
        return routes

    async def _server(self, _: web.Request) -> web.Response:
        about = {"name": "nbswarm", "version": "unknown", "extensions": ["binary_tensor_data"]}
        with suppress(PackageNotFoundError):  # run from a checkout
            about["version"] = version("nbswarm")
        return as_json(about)

    async def _health(self, _: web.Request) -> web.Response:
        """The gateway serves only once it has subscribed, and then from the models that it holds,
        whatever else is down. Clients differ on which of the two keys they read."""
        return as_json({"live": True, "ready": True})

    async def _model_ready(self, request: web.Request) -> web.Response:
        held, _ = await self._shelf.get(_reference(request))
        return as_json({"name": held.about.model, "ready": True})

    async def _metadata(self, request: web.Request) -> web.Response:
        about = (await self._shelf.get(_reference(request)))[0].about
        agent, versions = self._agent, [about]
        with suppress(Unavailable):
            ask = Versions(model=about.model)
            versions = (await agent.messenger.ask(agent.coordinator, ask, patience=1)).versions
        classes = about.classes
        return as_json(
            {
                "name": about.model,
                "versions": [str(each.version) for each in versions],
                "platform": "nbswarm",
                "inputs": [
                    Output(name, "FP64" if kind in NUMBER_KINDS else "BYTES", [-1])
                    for name, kind in about.columns.items()
                    if kind != "ignore"
                ],
                "outputs": [
                    Output("predict", _datatype(classes), [-1]),
                    Output("predict_proba", "FP64", [-1, len(classes)], None, _named(classes)),
                ],
            }
        )

    async def _infer(self, request: web.Request) -> web.Response:
        held, head = await self._shelf.get(_reference(request))
        body = await whole_body(request)
        json_length = request.headers.get(tensors.JSON_LENGTH)
        self._agent.load += 1
        try:
            if len(body) <= INLINE_BYTES:
                query, rows = _read(held, body, json_length)
            else:
                query, rows = await in_thread(_read, held, body, json_length)
            scores = await self._shelf.score(held, head, rows, len(body), False)
            self._metrics.predicted(held.about.model, len(rows))
            if len(scores.probabilities) <= INLINE_BYTES:
                return _write(held, query, scores)
            return await in_thread(_write, held, query, scores)
        finally:
            self._agent.load -= 1


def _reference(request: web.Request) -> str:
    path = request.match_info
    return f"{path['model']}@{path['version']}" if "version" in path else path["model"]


def _read(held: Held, body: bytes, json_length: str | None) -> tuple[Query, Rows]:
    query, arrays = tensors.read(body, json_length)
    for wanted in query.outputs or ():
        if wanted.name not in OUTPUTS:
            raise BadInput(str(not_found("output", wanted.name, OUTPUTS)))
        if wanted.parameters and wanted.parameters.classification:
            raise BadInput("the classification extension is not served; ask for the output predict")
    tensors.check_answer(len(arrays[0]), len(held.about.classes))
    return query, rows_of([tensor.name for tensor in query.inputs], arrays, held.about.columns)


def _write(held: Held, query: Query, scores: Scores) -> web.Response:
    classes = scores.classes
    table = np.frombuffer(scores.probabilities, "<f8").reshape(-1, len(classes))
    outputs, blobs = [], []
    for name, binary in _wanted(query).items():
        if name == "predict":
            output = Output(name, _datatype(classes), [len(table)])
            values: Any = [classes[best] for best in table.argmax(axis=1).tolist()]
        else:
            output = Output(name, "FP64", list(table.shape), None, _named(classes))
            values = table.ravel()
        if binary:
            blobs.append(tensors.as_bytes(values, output.datatype))
            output.parameters["binary_data_size"] = len(blobs[-1])
        else:
            output.data = values if isinstance(values, list) else values.tolist()
        outputs.append(output)
    notes = {"notes": "; ".join(scores.notes)} if scores.notes else {}
    answer = Answer(held.about.model, str(scores.version), outputs, query.id, notes)
    if not blobs:
        return as_json(answer)
    head = msgspec.json.encode(answer)
    return web.Response(
        body=b"".join([head, *blobs]), headers={tensors.JSON_LENGTH: str(len(head))}
    )


def _wanted(query: Query) -> dict[str, bool]:
    """The outputs to send, and whether in binary."""
    binary = bool(query.parameters and query.parameters.binary_data_output)
    wanted = {}
    for output in query.outputs or ():
        own = output.parameters.binary_data if output.parameters else None
        wanted[output.name] = binary if own is None else own
    return wanted or dict.fromkeys(OUTPUTS, binary)


def _datatype(classes: list[Label]) -> str:
    if type(first := classes[0]) is int and isinstance(last := classes[-1], int):
        return "INT64" if last < 2**63 else "UINT64"
    return {str: "BYTES", bool: "BOOL"}.get(type(first), "FP64")


def _named(classes: list[Label]) -> dict[str, Any]:
    """The protocol's parameters can't be lists, so this one is JSON text."""
    return {"classes": msgspec.json.encode(classes).decode()}
