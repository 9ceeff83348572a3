import base64
import binascii
import json
import secrets
from contextlib import AsyncExitStack, suppress

import numpy as np
import polars as pl
import pytest

import nbcore
from nbswarm.agents.site import Site
from nbswarm.behaviours.releasing import Policy
from nbswarm.launch.services import joined
from nbswarm.settings import load_settings
from nbswarm.xmpp.login import login_for


class Group:
    """Sites in this process, on a running swarm, with a data set and names that are theirs."""

    def __init__(self, rig, folder, stack, client):
        self.rig, self.folder, self.client, self._stack = rig, folder, client, stack
        self.dataset = "d" + secrets.token_hex(4)
        self.sites, self.sent, self.told = {}, [], []

    def name(self, site):
        return f"{self.dataset}-{site}"

    def write(self, site, table, dataset=None):
        path = self.folder / site / f"{dataset or self.dataset}.csv"
        path.parent.mkdir(exist_ok=True)
        path.write_text(table if isinstance(table, str) else table.write_csv(), encoding="utf-8")
        return path.parent

    async def add(self, site, table, login=None, **policy):
        home, folder = self.rig.home, self.write(site, table)
        policy = Policy(self.name(site), folder, tell=self.told.append, **policy)
        agent = Site(login or login_for("site", home, load_settings(home)), home, policy)
        await self._stack.enter_async_context(joined(agent, 5))
        send = agent.messenger.send
        agent.messenger.send = lambda envelope: (self.sent.append(envelope), send(envelope))
        self.sites[site] = agent
        return agent

    async def train(self, *target, **options):
        return await self.client.train(self.dataset, *target, federated=True, **options)

    async def evaluate(self, *target, **options):
        return await self.client.evaluate(self.dataset, *target, federated=True, **options)

    async def model(self, name=None):
        return nbcore.from_bytes(await self.client.export_model(name or self.dataset))

    async def pooled(self, source, *target, **options):
        await self.client.train(source, *target, name=self.name("pooled"), **options)
        return await self.model(self.name("pooled"))

    def traffic(self):
        """Every message that the sites sent, followed by its binary content, decoded."""
        found = [repr(envelope).encode() for envelope in self.sent]
        for envelope in self.sent:
            content = json.loads(envelope.body)
            for field in ("file", "data"):
                with suppress(KeyError, TypeError, binascii.Error):
                    found.append(base64.b64decode(content[field]))
        return b"".join(found)


@pytest.fixture
async def group(embedded, tmp_path):
    async with embedded.connect() as client, AsyncExitStack() as stack:
        yield Group(embedded, tmp_path, stack, client)


@pytest.fixture
def people():
    def make(rows, seed, classes=("a", "b")):
        rng = np.random.default_rng(seed)
        label = np.arange(rows) % len(classes)
        return pl.DataFrame(
            {
                "height": rng.normal(170 + 6 * label, 8).round(3),
                "age": rng.integers(18, 90, rows),
                "floor": rng.integers(0, 3, rows),
                "town": rng.choice(["Leeds", "York", "Hull"], rows),
                "label": np.array(classes)[label],
            }
        )

    return make
