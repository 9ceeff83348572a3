"""What the dashboard's forms do.

A form is posted as a JSON object of texts. The answer is JSON Lines: progress, and then either
`html` or `error`. No text of a form is ever a path: sources are names on the data server.
"""

import asyncio
import re
import secrets
import tempfile
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from aiohttp import hdrs, web

from nbcore import Options
from nbswarm.acl import actions
from nbswarm.acl.content import Progress, decode
from nbswarm.agents.gateway import Gateway
from nbswarm.behaviours.initiator import OnProgress
from nbswarm.client import uploading
from nbswarm.client.api import Client
from nbswarm.errors import BadInput, SwarmError, Unavailable
from nbswarm.names import check_name
from nbswarm.tables.limits import MAX_FILE_BYTES
from nbswarm.threads import in_thread
from nbswarm.web import forms
from nbswarm.web.guard import as_swarm_error, blocks, printable, whole_body
from nbswarm.web.metrics import Metrics
from nbswarm.web.rendering import render

MAX_SHOWN = 100_000  # characters of an answer to the dummy agent
_ENDING = re.compile(r"\.\w+(\.gz)?$", re.IGNORECASE)


class Form(dict[str, str]):
    def __missing__(self, name: str) -> str:
        raise BadInput(f"the form has no {name}")


Command = Callable[[Form, OnProgress], Awaitable[str]]


class Commands:
    def __init__(self, agent: Gateway, client: Client, metrics: Metrics) -> None:
        self._agent, self._client, self._metrics = agent, client, metrics

    def routes(self) -> list[web.RouteDef]:
        commands: dict[str, Command] = {
            "train": self._train,
            "update": self._update,
            "evaluate": self._evaluate,
            "predict": self._predict,
            "rollback": self._roll_back,
            "delete": self._delete,
            "discard": self._discard,
            "send": self._send,
        }
        routes = [web.post(f"/ui/{name}", partial(self._run, do)) for name, do in commands.items()]
        return [*routes, web.post("/ui/upload", self._upload)]

    async def _run(self, command: Command, request: web.Request) -> web.StreamResponse:
        text = (await whole_body(request)).decode(errors="replace")
        return await self._answer(request, partial(command, Form(decode(text, dict[str, str]))))

    async def _answer(
        self, request: web.Request, job: Callable[[OnProgress], Awaitable[str]]
    ) -> web.StreamResponse:
        """An error before the first progress has its own status; a later one is the last line."""
        response = web.StreamResponse(headers={"Content-Type": "application/jsonl"})

        async def write(line: object) -> None:
            await response.prepare(request)
            await response.write(msgspec.json.encode(line) + b"\n")

        news: asyncio.Queue[Progress | None] = asyncio.Queue()
        task = asyncio.ensure_future(job(news.put_nowait))
        task.add_done_callback(lambda _: news.put_nowait(None))
        self._agent.load += 1
        try:
            while progress := await news.get():
                await write(progress)
            await write({"html": task.result()})
        except Exception as error:
            if not response.prepared:
                raise
            await write({"error": printable(as_swarm_error(error))})
        finally:
            self._agent.load -= 1
            task.cancel()
        return response

    async def _upload(self, request: web.Request) -> web.StreamResponse:
        """The body is the file itself, so the form's other fields come in the query."""
        if hdrs.CONTENT_ENCODING in request.headers:
            raise BadInput("send a file as it is, with no Content-Encoding; it may be a .gz file")
        form = Form(request.query)
        file = form["file"].replace("\\", "/").rpartition("/")[2][-200:]
        name = form.get("name", "").strip() or _ENDING.sub("", file).replace("@", "-").strip(" ~")
        check_name("data set", name)
        with tempfile.TemporaryDirectory(dir=self._client.home.folder("scratch")) as folder:
            path = Path(folder) / "upload"
            with path.open("wb") as copy:
                async for block in blocks(request, MAX_FILE_BYTES):
                    copy.write(block)
            if not path.stat().st_size:
                raise BadInput(f"{file!r} is empty")
            store = partial(self._store, path, file, name, bool(form.get("replace")))
            return await self._answer(request, store)

    async def _store(
        self, path: Path, file: str, name: str, replace: bool, progress: OnProgress
    ) -> str:
        """Not `Client.upload`, for which the copy would need the name that the browser gave."""
        streams, size = self._agent.messenger.streams, path.stat().st_size
        stream = streams.offer(uploading.frames(path, file, progress))
        try:
            upload = actions.Upload(name=name, file=file, size=size, stream=stream, replace=replace)
            return await render("uploaded", dataset=await self._client.ask(upload))
        finally:
            streams.withdraw(stream.id)

    def _job(self, form: Form) -> dict[str, Any]:
        """The fields that a training and an evaluation share."""
        options, read = self._client.options(forms.all_options(form))
        federation = forms.federation_of(form)
        at_sites = form.get("site_source", "").strip()
        if at_sites and not federation.federated:
            raise BadInput("a data set at the sites needs Federated set to yes")
        return {
            "source": at_sites or form["source"],
            "target": form.get("target", "").strip() or None,
            "options": options,
            "read": read,
            "federation": federation,
        }

    async def _train(self, form: Form, progress: OnProgress) -> str:
        name = form.get("name", "").strip() or None
        request = actions.Train(**self._job(form), name=name, id=secrets.token_hex(16))
        return await render("trained", about=await self._client.ask(request, progress))

    async def _update(self, form: Form, progress: OnProgress) -> str:
        if not (model := form.get("name", "").strip()):
            raise BadInput("give the name of the model that is to learn these rows")
        job = self._job(form)
        if forms.options_of(form, Options) or form.get("target") or job["federation"].federated:
            raise BadInput(
                "rows are added under the model's own target and options, and from the data "
                "server: clear those fields, or train again"
            )
        request = actions.Update(
            model=model, source=job["source"], read=job["read"], id=secrets.token_hex(16)
        )
        return await render("trained", about=await self._client.ask(request, progress))

    async def _evaluate(self, form: Form, progress: OnProgress) -> str:
        request = actions.Evaluate(**self._job(form))
        evaluated = await self._client.ask(request, progress)
        return await render("evaluated", request=request, evaluated=evaluated)

    async def _predict(self, form: Form, _: OnProgress) -> str:
        shelf = self._agent.shelf
        held, head = await shelf.get(form["model"])
        size = sum(map(len, form.values()))
        scores = await shelf.score(held, head, [forms.row_of(form)], size, True)
        self._metrics.predicted(held.about.model, 1)
        return await render("predicted", scores=scores)

    async def _roll_back(self, form: Form, _: OnProgress) -> str:
        about = await self._client.rollback(form["model"])
        return await render("done", text=f"Version {about.version} of {about.model} is current.")

    async def _delete(self, form: Form, _: OnProgress) -> str:
        about = await self._client.delete(form["model"])
        return await render("done", text=f"Deleted {about.model}.")

    async def _discard(self, form: Form, _: OnProgress) -> str:
        await self._client.discard(form["name"])
        return await render("done", text=f"Removed {form['name']}.")

    async def _send(self, form: Form, progress: OnProgress) -> str:
        """JADE's dummy agent. A refusal is an answer like any other, shown with its diagram."""
        request = await in_thread(forms.user_request, form["content"])
        with self._client.conversation() as conversation:
            try:
                answer: object = await self._client.ask(request, progress)
                failed = False
            except Unavailable:
                raise
            except SwarmError as error:
                answer, failed = {"error": error.code, "message": str(error)}, True
        text = msgspec.json.format(msgspec.json.encode(answer)).decode()
        return await render(
            "answered",
            failed=failed,
            text=text[:MAX_SHOWN],
            cut=len(text[MAX_SHOWN:]),
            conversations=await self._client.trace(conversation, 1),
        )
