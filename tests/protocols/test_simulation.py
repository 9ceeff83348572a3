"""Each protocol's invariants, under loss, duplication, delay, reordering and crashes."""

import asyncio
import time
from collections import Counter
from contextlib import suppress

import pytest
from msgspec import Struct

from nbswarm.acl.content import Request
from nbswarm.acl.records import Card
from nbswarm.acl.signals import COORDINATOR, Award
from nbswarm.behaviours.contract_net import Contractor, Manager
from nbswarm.behaviours.directory import Directory, Registration
from nbswarm.behaviours.subscription import Publisher, Subscriber
from nbswarm.errors import BadInput, Unavailable
from nbswarm.protocols.leases import LEASE_SECONDS
from nbswarm.protocols.request import ORPHAN_SECONDS
from nbswarm.protocols.transfer import CHUNK_BYTES, WINDOW
from tests.protocols.network import MAX_DELAY, simulate

seeds = pytest.mark.parametrize("seed", range(12))


class Echo(Request[bytes], tag="echo"):
    roles = COORDINATOR
    data: bytes


class Chore(Award[int], tag="chore"):
    number: int


class State(Struct):
    revision: int = 0


@seeds
def test_a_request_is_carried_out_once_and_gets_its_own_answer(seed):
    async def story(network):
        asker, worker, done = network.join("coordinator"), network.join("miner"), Counter()

        async def echo(request, _):
            done[request.data] += 1
            await asyncio.sleep(network.random.uniform(0, 20))
            return request.data

        worker.serve(Echo, echo)
        payloads = [b"%d" % n for n in range(30)] + [network.random.randbytes(400_000)]
        asks = [asker.ask(worker.jid, Echo(data=data)) for data in payloads]
        answers = await asyncio.gather(*asks, return_exceptions=True)
        answered = [pair for pair in zip(payloads, answers, strict=True) if pair[0] == pair[1]]
        given_up = [answer for answer in answers if isinstance(answer, Unavailable)]
        assert len(answered) + len(given_up) == len(payloads)
        assert len(given_up) <= 20 * network.loss
        assert set(done.values()) == {1}

    simulate(story, seed)


@seeds
def test_a_job_stops_when_its_asker_has_gone(seed):
    async def story(network):
        asker, worker = network.join("coordinator"), network.join("miner")
        started, stopped = asyncio.Event(), asyncio.Event()

        async def forever(*_):
            started.set()
            try:
                await asyncio.Future()
            finally:
                stopped.set()

        worker.serve(Echo, forever)
        asker.spawn(asker.ask(worker.jid, Echo(data=b"")))
        await started.wait()
        await network.crash(asker)
        await asyncio.wait_for(stopped.wait(), ORPHAN_SECONDS + 10)

    simulate(story, seed)


@seeds
def test_a_stream_arrives_exactly_and_its_maker_waits_for_its_reader(seed):
    async def story(network):
        random, network.loss = network.random, min(network.loss, 0.1)  # with more it may give up
        maker, reader = network.join("data-server"), network.join("miner")
        sizes = [
            0,
            1,
            CHUNK_BYTES,
            2 * CHUNK_BYTES + 1,
            *(random.randrange(3000) for _ in range(30)),
        ]
        blobs, made, got = [random.randbytes(size) for size in sizes], [], []
        # Now and then a chunk's first bytes change on the way.
        network.tamper = lambda text: (
            text.replace('"data":"', '"data":"AAAA') if random.random() < 0.02 else text
        )

        async def make():
            for blob in blobs:
                made.append(blob)
                yield blob

        async for blob in reader.streams.pull(maker.streams.offer(make())):
            got.append(blob)
            await asyncio.sleep(random.uniform(0, 2))
            assert len(made) - len(got) <= 2 * WINDOW
        assert got == blobs
        assert network.largest < 200 * 1024

    simulate(story, seed)


@seeds
def test_a_stream_that_breaks_never_looks_complete(seed):
    async def story(network):
        maker, reader = network.join("data-server"), network.join("miner")

        async def make():
            for _ in range(seed):
                yield b"rows"
            if seed % 2:
                raise BadInput("a bad row")
            network.isolated.add(maker.jid)

        with pytest.raises((BadInput, Unavailable)):
            async for _ in reader.streams.pull(maker.streams.offer(make())):
                pass

    simulate(story, seed)


@seeds
def test_no_fresh_subscriber_is_behind_a_settled_change(seed):
    async def story(network):
        random, stored, settled = network.random, [], 0

        async def remember(jids):
            stored[:] = jids

        async def nothing():
            pass

        def publisher_at(revision):
            messenger = network.join("coordinator")
            publisher = Publisher(messenger, list(stored), remember)
            publisher.publish(revision, State(revision))
            return messenger, publisher

        home, publisher = publisher_at(1)
        members = [network.join("classifier") for _ in range(3)]
        subscribers = [Subscriber(each, "coordinator@sim", State(), nothing) for each in members]
        for member, subscriber in zip(members, subscribers, strict=True):
            member.agent.add_behaviour(subscriber)
        for revision in range(2, 25):
            network.isolated = {member.jid for member in members if random.random() < 0.3}
            if random.random() < 0.2:
                await network.crash(home)
                home, publisher = publisher_at(revision - 1)
            publisher.publish(revision, State(revision))
            await asyncio.wait_for(publisher.settled(), 4 * LEASE_SECONDS)
            settled = revision
            for _ in range(random.randrange(1, 8)):
                for subscriber in subscribers:
                    if subscriber._subscription.fresh(time.monotonic()):
                        assert subscriber.state.revision >= settled
                await asyncio.sleep(random.uniform(0, 0.6))
        network.isolated = set()
        await asyncio.sleep(20)
        assert [subscriber.state.revision for subscriber in subscribers] == [settled] * 3

    simulate(story, seed)


@seeds
def test_an_award_has_one_winner_and_nobody_works_past_capacity(seed):
    async def story(network):
        manager, done = Manager(network.join("coordinator")), Counter()
        members = [network.join("classifier") for _ in range(3)]
        contractors = [Contractor(member, capacity=2) for member in members]
        loads = []

        async def chore(task, _):
            done[task.number] += 1
            loads.extend(contractor.load for contractor in contractors)
            await asyncio.sleep(network.random.uniform(1, 4))
            return task.number

        for contractor in contractors:
            contractor.perform(Chore, chore)

        async def award(number):
            await asyncio.sleep(network.random.uniform(0, 15))
            with suppress(Unavailable):
                assert await manager.award([m.jid for m in members], Chore(number=number)) == number

        await asyncio.gather(*map(award, range(40)))
        assert set(done.values()) == {1}
        assert max(loads) == 2
        assert all(contractor.served >= 3 for contractor in contractors)

    simulate(story, seed)


@seeds
def test_the_directory_drops_the_dead_and_finds_the_living_after_its_own_restart(seed):
    async def story(network):
        home = network.join("coordinator")
        directory, members = Directory(home), [network.join("miner") for _ in range(4)]
        for member in members:
            lease = Registration(member, "coordinator@sim", lambda: Card(role="miner"))
            member.agent.add_behaviour(lease)

        async def listed(expected):
            async with asyncio.timeout(20):
                while {card.jid for card in directory.cards()} != {each.jid for each in expected}:
                    await asyncio.sleep(0.1)

        await listed(members)
        await network.crash(dead := members.pop())
        await asyncio.sleep(LEASE_SECONDS + MAX_DELAY)
        assert dead.jid not in {card.jid for card in directory.cards()}
        await network.crash(home)
        directory = Directory(network.join("coordinator"))
        await listed(members)

    simulate(story, seed)
