"""What the dashboard shows. Each page is a fragment for its frame, and changes nothing."""

import asyncio
from urllib.parse import quote

import msgspec
from aiohttp import web

from nbswarm.acl.federation import FederationOptions
from nbswarm.acl.records import Version
from nbswarm.agents.gateway import Gateway
from nbswarm.client.api import Client
from nbswarm.roles import SERVICES
from nbswarm.tables.limits import MAX_FILE_BYTES
from nbswarm.tables.options import NUMBER_KINDS, ReadOptions
from nbswarm.threads import in_thread
from nbswarm.web import forms
from nbswarm.web.rendering import frame, page


class Pages:
    def __init__(self, agent: Gateway, client: Client) -> None:
        self._agent, self._client = agent, client

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/", frame),
            web.get("/ui/agents", self._agents),
            web.get("/ui/conversations", self._conversations),
            web.get("/ui/datasets", self._datasets),
            web.get("/ui/train", self._train),
            web.get("/ui/models", self._models),
            web.get("/ui/predict", self._predict),
            web.get("/ui/send", self._send),
        ]

    async def _agents(self, _: web.Request) -> web.Response:
        cards = (await self._client.status()).agents
        cards.sort(key=lambda card: (SERVICES.index(card.role), card.name, card.jid))
        present = {card.role for card in cards if not card.private}
        return await page("agents", cards=cards, absent=[r for r in SERVICES if r not in present])

    async def _conversations(self, request: web.Request) -> web.Response:
        recent = await self._client.trace()
        recent.sort(key=lambda conversation: -conversation.events[0].time)
        pinned = request.query.get("id", "")
        shown = await self._client.trace(pinned, 1) if pinned else recent[:1]
        return await page("conversations", recent=recent, shown=shown, pinned=pinned)

    async def _datasets(self, _: web.Request) -> web.Response:
        datasets = await self._client.datasets()
        return await page("datasets", datasets=datasets, limit=MAX_FILE_BYTES >> 30)

    async def _train(self, request: web.Request) -> web.Response:
        return await page(
            "train",
            datasets=await self._client.datasets(),
            chosen=request.query.get("source"),
            model_options=forms.option_fields(self._client.settings.train),
            read_options=forms.option_fields(ReadOptions()),
            site_options=[forms.SITE_SOURCE, *forms.option_fields(FederationOptions())],
        )

    async def _models(self, request: web.Request) -> web.Response:
        if not (reference := request.query.get("model")):
            return await page("models", models=await self._client.models())
        (held, _), history = await asyncio.gather(
            self._agent.shelf.get(reference), self._client.versions(reference)
        )
        return await page("model", about=held.about, model=held.model, history=history)

    async def _predict(self, request: web.Request) -> web.Response:
        names = [about.model for about in await self._client.models()]
        if not (reference := request.query.get("model") or next(iter(names), "")):
            return await page("predict", about=None)
        held, _ = await self._agent.shelf.get(reference)
        return await page(
            "predict",
            names=names,
            about=held.about,
            fields=await in_thread(forms.column_fields, held.model),
            url=f"{self._agent.url}/v2/models/{quote(held.about.model)}/infer",
            example=_example(held.about),
        )

    async def _send(self, _: web.Request) -> web.Response:
        return await page("send", examples=forms.examples(), to=self._agent.coordinator)


def _example(about: Version) -> str:
    """The body of an inference request with the model's first few columns."""
    inputs = [
        {"name": name, "shape": [1]}
        | (
            {"datatype": "FP64", "data": [1]}
            if kind in NUMBER_KINDS
            else {"datatype": "BYTES", "data": ["some text"]}
        )
        for name, kind in about.columns.items()
        if kind != "ignore"
    ]
    lines = [msgspec.json.format(msgspec.json.encode(each), indent=0) for each in inputs[:12]]
    return '{"inputs": [\n  ' + b",\n  ".join(lines).decode() + "\n]}"
