"""Real processes die, freeze and come back, under a steady load of predictions."""

import asyncio
import time
from contextlib import asynccontextmanager

import numpy as np
import polars as pl
import pytest

from nbswarm import SwarmError
from nbswarm.protocols.leases import LEASE_SECONDS
from nbswarm.threads import in_thread
from tests.rig import SERVERS, Rig

FLOWERS = [(0.2, "setosa"), (1.3, "versicolor"), (2.3, "virginica")]
BIG = 600_000


class Cluster:
    """Each agent in a process of its own, with nobody to restart it but the test."""

    def __init__(self, rig, kind, folder):
        self.rig, self.kind, self._folder = rig, kind, folder
        self.server = rig.start_server(kind)
        self.agents = {}

    def start(self, *names):
        for name in names:
            role = name.rstrip("12")
            arguments = ["agent", role, "--name", name, "--data", self._folder, "--wait"]
            self.agents[name] = self.rig.start(*arguments, wait=False)
        for name in names:
            self.rig.ready(self.agents[name])

    def kill(self, *names):
        for name in names:
            self.agents[name].kill()
        for name in names:
            self.agents[name].wait()


@pytest.fixture(scope="module", params=SERVERS)
def cluster(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    random = np.random.default_rng(0)
    table = pl.DataFrame(random.normal(size=(BIG, 6))).with_columns(y=random.integers(2, size=BIG))
    table.write_parquet(folder / "big.parquet")
    with Rig(tmp_path_factory.mktemp("faults") / "home") as rig:
        made = Cluster(rig, request.param, folder)
        made.start("coordinator", "data-server", "miner", "classifier1", "classifier2")
        rig.json("train", "iris")
        yield made


class Load:
    def __init__(self):
        self.failures, self.wrong, self.answered, self.longest = [], [], 0, 0.0
        self._progress = asyncio.Event()

    async def call_forever(self, client, width, label):
        while True:
            start = time.monotonic()
            try:
                result = await client.predict("iris", [{"petal_width": width}])
            except SwarmError as error:
                self.failures.append(error)
            else:
                self.wrong += [result.labels] * (result.labels != [label])
                self.answered += 1
                self._progress.set()
            self.longest = max(self.longest, time.monotonic() - start)
            await asyncio.sleep(0.01)

    async def more(self, answers=60):
        goal = self.answered + answers
        async with asyncio.timeout(30):
            while self.answered < goal:
                self._progress.clear()
                await self._progress.wait()


@asynccontextmanager
async def loaded(cluster):
    async with cluster.rig.connect() as client:
        load = Load()
        callers = [asyncio.create_task(load.call_forever(client, *flower)) for flower in FLOWERS]
        try:
            await load.more()
            yield client, load
        finally:
            for caller in callers:
                caller.cancel()
    assert not load.wrong


async def listed(client, count):
    """Wait until the directory has this many agents."""
    async with asyncio.timeout(30):
        while len((await client.status()).agents) != count:
            await asyncio.sleep(0.1)


async def test_a_killed_classifier_costs_no_prediction(cluster):
    async with loaded(cluster) as (client, load):
        cluster.kill("classifier1")
        await listed(client, 4)
        await load.more()
        await in_thread(cluster.start, "classifier1")
        async with asyncio.timeout(30):  # the newcomer gets its share
            while not all(
                c.served for c in (await client.status()).agents if c.role == "classifier"
            ):
                await load.more()
    assert not load.failures
    assert load.longest < 3


async def test_a_frozen_classifier_costs_no_prediction_and_catches_up_before_it_serves(cluster):
    frozen, other = cluster.agents["classifier2"], cluster.agents["classifier1"]
    async with loaded(cluster) as (client, load), cluster.rig.connect() as unaware:
        await client.train("wine", name="thawed")
        assert (await unaware.predict("thawed", [{"alcohol": 13}])).version == 1
        frozen.suspend()
        try:
            await client.update("thawed", "wine")  # returns when the frozen one's lease is over
            await load.more()
            failures, longest = load.failures[:], load.longest
            other.suspend()
            asked = asyncio.create_task(unaware.predict("thawed", [{"alcohol": 13}]))
            await asyncio.sleep(0.1)
            frozen.resume()
            assert (await asked).version == 2
        finally:
            frozen.resume()
            other.resume()
        await listed(client, 5)
    assert not failures
    assert longest < 3


@pytest.mark.parametrize("victim", ["miner", "data-server", "classifier", "coordinator"])
async def test_a_job_outlives_an_agent_that_dies_in_the_middle(cluster, victim):
    learning = asyncio.Event()

    def progress(step):
        if step.stage == "learning":
            learning.set()

    async with loaded(cluster) as (client, load):
        before = {card.jid for card in (await client.status()).agents}
        job = asyncio.create_task(client.train("big", name=f"lost-{victim}", progress=progress))
        await learning.wait()
        # Which classifier won is its own business, so both go.
        victims = ["classifier1", "classifier2"] if victim == "classifier" else [victim]
        cluster.kill(*victims)
        assert not job.done()
        await in_thread(cluster.start, *victims)
        trained = await job
        assert (trained.rows, trained.version) == (BIG, 1)
        assert len((await client.versions(trained.model)).versions) == 1
        await listed(client, len(before))
        await load.more()
    assert victim == "classifier" or not load.failures


async def test_an_upload_outlives_the_coordinator(cluster, tmp_path):
    path = tmp_path / "sent.csv"
    path.write_text("x,y\n" + "1.5,a\n2.5,b\n" * 1_000_000)

    def kill_once(step):
        if step.stage.startswith("uploading") and not step.done:
            cluster.kill("coordinator")
            killed.set()

    killed = asyncio.Event()
    async with cluster.rig.connect() as client:
        job = asyncio.create_task(client.upload(path, progress=kill_once))
        await killed.wait()
        await in_thread(cluster.start, "coordinator")
        assert (await job).bytes == path.stat().st_size
        await listed(client, 5)


async def test_predictions_go_on_while_the_coordinator_is_down(cluster):
    async with loaded(cluster) as (client, load):
        cluster.kill("coordinator")
        await asyncio.sleep(LEASE_SECONDS + 1)
        await load.more()
        await in_thread(cluster.start, "coordinator")
        await listed(client, 5)
    assert not load.failures
    assert load.longest < 3


async def test_service_is_back_soon_after_the_server(cluster):
    async with loaded(cluster) as (client, load):
        cluster.server.kill()
        cluster.server.wait()
        await asyncio.sleep(2)
        cluster.server = await in_thread(cluster.rig.start_server, cluster.kind)
        async with asyncio.timeout(5):
            await load.more(3)
            await client.train("iris", name="after-restart")
        await listed(client, 5)


async def test_an_acknowledged_update_outlives_everything(cluster):
    async with loaded(cluster) as (client, _):
        await client.train("penguins", name="kept")
        await client.update("kept", "penguins")
        cluster.server.kill()
        cluster.kill(*cluster.agents)
    cluster.server.wait()
    cluster.server = cluster.rig.start_server(cluster.kind)
    cluster.start(*cluster.agents)
    async with cluster.rig.connect() as client:
        assert (await client.describe("kept")).rows == 688
        assert (await client.predict("kept", [{"island": "Dream"}])).version == 2


async def test_cancelling_a_job_stops_it_everywhere_and_stores_nothing(cluster):
    async with cluster.rig.connect() as client:
        job = asyncio.create_task(
            client.train(
                "big", name="never", progress=lambda s: s.stage == "learning" and job.cancel()
            )
        )
        with pytest.raises(asyncio.CancelledError):
            await job
        async with asyncio.timeout(10):
            while any(card.load for card in (await client.status()).agents):
                await asyncio.sleep(0.1)
        assert "never" not in [each.model for each in await client.models()]
        traced = [event for talk in await client.trace(limit=3) for event in talk.events]
    assert ("cancel", "learn") in {(event.performative, event.action) for event in traced}


async def test_training_goes_to_the_classifier_with_less_to_do(cluster):
    async with cluster.rig.connect() as client:
        with client.conversation() as both:
            await asyncio.gather(client.train("big", name="one"), client.train("big", name="two"))
        events = (await client.trace(both))[0].events
    awards = [e for e in events if (e.performative, e.action) == ("accept-proposal", "learn")]
    assert len({event.receiver for event in awards}) == 2
    assert any(event.performative == "reject-proposal" for event in events)
