"""The state machines alone, with both ends driven as a pair."""

from hypothesis import given, settings
from hypothesis import strategies as st

from nbswarm.protocols.contract_net import Auction
from nbswarm.protocols.routing import SUSPECT_SECONDS, Routes
from nbswarm.protocols.transfer import CHUNK_BYTES, Inbox, Outbox

quick = settings(derandomize=True, max_examples=40, deadline=None, database=None)


@quick
@given(st.lists(st.integers(0, 3 * CHUNK_BYTES), max_size=6), st.randoms(use_true_random=False))
def test_chunks_in_any_order_and_repeated_give_the_blobs(sizes, random):
    blobs = [bytes([number]) * size for number, size in enumerate(sizes)]
    outbox, inbox, got = Outbox(), Inbox(), []
    for blob in blobs:
        outbox.add(blob)
    outbox.finished = True
    while not inbox.complete:
        chunks = []
        for number in inbox.to_pull():
            outbox.pulled(number, inbox.have)
            chunks += [outbox.chunk(number)] * random.randint(1, 2)
        random.shuffle(chunks)
        for chunk in chunks:
            assert inbox.receive(chunk)
            got += inbox.blobs()
    assert got == blobs


def test_the_lowest_bid_wins_counting_tasks_that_its_bid_could_not_know_of():
    auction = Auction("abcd")
    for bidder, load in [("a", 0), ("b", 1), ("c", 3), ("uninvited", 0)]:
        auction.propose(bidder, load)
    assert not auction.complete
    assert auction.close({"a": 2}) == ("b", ["a", "c"])
    assert not auction.propose("d", 0)


def test_routes_take_turns_and_avoid_one_that_failed_until_it_is_the_last():
    routes = Routes()
    routes.update(["a", "b"])

    def use(now, failed=False):
        name = routes.begin(now)
        routes.end(name, failed, now)
        return name

    assert [use(0), use(0), use(0, failed=True)] == ["a", "b", "a"]
    assert [use(1), use(1), use(2, failed=True)] == ["b", "b", "b"]
    assert use(3, failed=True) == "a"
    assert routes.healthy(3 + SUSPECT_SECONDS) == ["b", "a"]
