"""Prometheus metrics. Labels hold routes and existing models, so no caller can multiply them."""

from contextlib import suppress
from functools import cache
from typing import Any

from aiohttp import hdrs, web
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.exposition import choose_encoder

from nbswarm.acl.actions import Status
from nbswarm.acl.records import Card
from nbswarm.agents.gateway import Gateway
from nbswarm.errors import SwarmError
from nbswarm.names import SCRATCH
from nbswarm.roles import SERVICES

BUCKETS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10, 60)


class Metrics:
    def __init__(self, agent: Gateway) -> None:
        self._agent = agent
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        ours: dict[str, Any] = {"namespace": "nbswarm", "registry": self._registry}
        requests = Counter("http_requests", "Requests answered.", ["route", "status"], **ours)
        seconds = Histogram(
            "http_request_seconds", "Time to answer.", ["route"], buckets=BUCKETS, **ours
        )
        # `labels` takes longer than counting does.
        self._requests, self._seconds = cache(requests.labels), cache(seconds.labels)
        self._rows = Counter("predicted_rows", "Rows that this gateway scored.", ["model"], **ours)
        self._versions = Gauge("model_version", "Each model's current version.", ["model"], **ours)
        self._agents = Gauge("agents", "Agents in the directory.", ["role"], **ours)
        self._load = Gauge("agent_load", "Tasks in progress.", ["role"], **ours)

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/metrics", self._scrape)]

    def observe(self, request: web.Request, status: int, seconds: float) -> None:
        resource = request.match_info.route.resource
        route = "other" if resource is None else resource.canonical
        self._requests(route, status).inc()
        self._seconds(route).observe(seconds)

    def predicted(self, model: str, rows: int) -> None:
        self._rows.labels("" if model.startswith(SCRATCH) else model).inc(rows)

    async def _scrape(self, request: web.Request) -> web.Response:
        agent = self._agent
        cards: list[Card] = []
        with suppress(SwarmError):  # with no coordinator there is no directory: all counts are 0
            cards = (await agent.messenger.ask(agent.coordinator, Status(), patience=1)).agents
        for role in SERVICES:
            loads = [card.load for card in cards if card.role == role]
            self._agents.labels(role).set(len(loads))
            self._load.labels(role).set(sum(loads))
        self._versions.clear()
        for name, head in agent.shelf.subscriber.state.models.items():
            if not name.startswith(SCRATCH):
                self._versions.labels(name).set(head.version)
        encode, kind = choose_encoder(request.headers.get(hdrs.ACCEPT, ""))
        return web.Response(body=encode(self._registry), headers={hdrs.CONTENT_TYPE: kind})
