"""The gateway's web server."""

import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from nbswarm.agents.gateway import Gateway
from nbswarm.client.api import Client
from nbswarm.reports.svg import use_home
from nbswarm.web.commands import Commands
from nbswarm.web.guard import guard
from nbswarm.web.inference import Inference
from nbswarm.web.metrics import Metrics
from nbswarm.web.pages import Pages
from nbswarm.web.rendering import frame


@asynccontextmanager
async def serving(agent: Gateway, client: Client, listener: socket.socket) -> AsyncIterator[None]:
    use_home(client.home)
    metrics = Metrics(agent)
    app = web.Application(middlewares=[guard(agent.token, agent.url, frame, metrics.observe)])
    dashboard = Pages(agent, client), Commands(agent, client, metrics)
    for part in Inference(agent, metrics), metrics, *dashboard:
        app.add_routes(part.routes())
    # aiohttp logs a malformed request's own lines, which may hold the token or a user's row.
    logging.getLogger("aiohttp.server").setLevel(logging.CRITICAL)
    # A caller who hangs up cancels their job, as Ctrl-C does on the command line.
    runner = web.AppRunner(
        app, access_log=None, auto_decompress=False, handler_cancellation=True, shutdown_timeout=0.5
    )
    await runner.setup()
    try:
        await web.SockSite(runner, listener, backlog=1024).start()
        yield
    finally:
        await runner.cleanup()
