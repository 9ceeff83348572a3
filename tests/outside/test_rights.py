"""Each role may do its own job and no other, going by the sender that the server stamps."""

from contextlib import ExitStack

import pytest

from nbswarm.store.accounts import Accounts
from tests.outside.conftest import Outside
from tests.outside.raw import predict
from tests.rig import SERVERS

# Written out here, and not taken from the message types, so that a change of rights is seen.
READ = {"predict", "describe", "models", "versions", "route"}
CHANGE = {"train", "update", "evaluate", "rollback", "delete", "import", "export"}
MANAGE = {"datasets", "upload", "discard", "status", "trace"}
SERVED = {
    "coordinator": READ | CHANGE | MANAGE | {"register", "search", "subscribe", "enrol"},
    "data-server": {"open", "locate", "datasets", "upload", "discard", "flush"},
    "miner": {"bid", "mine", "flush"},
    "classifier": {"score", "bid", "learn", "learn-more", "cross-validate", "examine", "changed"},
}
ALLOWED = {
    "user": {"coordinator": READ | CHANGE | MANAGE, "classifier": {"score"}},
    "predict-only": {"coordinator": READ, "classifier": {"score"}},
    "site": {"coordinator": {"register", "enrol"}},
    "data-server": {"coordinator": {"register", "search"}},
    "miner": {"coordinator": {"register", "search"}, "data-server": {"open"}},
    "classifier": {"coordinator": {"register", "subscribe", "export"}},
}


def as_role(outside, role):
    if role in SERVED:
        return outside.log_in(role, outside.rig.home.password_file(role).read_text())
    return outside.account(role)


@pytest.mark.parametrize("role", ALLOWED)
def test_a_role_may_do_only_its_own_job(outside, role):
    client, agents = as_role(outside, role), outside.agents()
    for agent, actions in SERVED.items():
        # Rights come before content: whoever has them is told of the unknown field.
        outcomes = {
            action: client.ask({"action": action, "?": 1}, agents[agent]["jid"]).outcome
            for action in actions
        }
        allowed = ALLOWED[role].get(agent, set())
        assert outcomes == {a: "not-understood" if a in allowed else "forbidden" for a in actions}
    if role == "predict-only":
        refusal = client.ask({"action": "status"}).content["message"]
        assert refusal == "the role predict-only may not ask for 'status'"


def test_an_account_registers_only_its_own_service(outside):
    for role, card in [
        ("site", {"role": "miner"}),
        ("site", {"role": "classifier", "private": True}),
        ("miner", {"role": "classifier"}),
        ("miner", {"role": "miner", "private": True}),
        ("classifier", {"role": "gateway"}),
    ]:
        reply = as_role(outside, role).ask({"action": "register", "card": card})
        assert reply.outcome == "forbidden", (role, card)


def test_the_server_stamps_the_sender(outside, user):
    forger, agents = outside.account("predict-only"), outside.agents()
    claim = f"type='chat' from='{agents['coordinator']['jid']}'"
    forger.send("hello", user.jid, attributes=claim)
    assert user.receive().sender == forger.jid
    reply = forger.ask({"action": "bid"}, agents["miner"]["jid"], attributes=claim)
    assert reply.outcome == "forbidden"


async def test_only_whoever_was_asked_may_answer(outside, user):
    from nbswarm.acl.actions import Datasets

    asked = outside.account()
    async with outside.rig.connect() as client:
        messenger = client.agent.messenger
        asking = messenger.spawn(messenger.ask(asked.jid, Datasets()))
        await client.models()  # by now the request has left
        request = asked.receive()
        answer = {"to": request.sender, "thread": request.thread, "performative": "inform"}
        forged = [{"name": "forged", "origin": "", "file": "", "bytes": 0}]
        user.send(forged, **answer, attributes=f"from='{asked.jid}'", ontology="nbswarm/1")
        assert user.hears_nothing_more()  # so the forgery has been delivered
        asked.send([], **answer, ontology="nbswarm/1")
        assert await asking == []


@pytest.mark.parametrize("server", SERVERS)
def test_a_stranger_on_a_shared_server_is_refused(rig, server):
    """With [agents] and [accounts] in the settings, the server's other accounts are strangers."""
    rig.start_server(server)
    passwords = {name: Accounts(rig.home).add(name, "user") for name in ("friend", "stranger")}
    with rig.home.settings.open("a") as settings:
        print('[accounts]\n"Friend@localhost" = "user"', file=settings)
        print('"classifier@localhost" = "classifier"', file=settings)
    for agent in [
        rig.start("agent", role, "--wait", wait=False) for role in ("classifier", "coordinator")
    ]:
        rig.ready(agent)
    with ExitStack() as cleanup:
        friend, stranger = (Outside(rig, cleanup).log_in(*pair) for pair in passwords.items())
        cards = friend.ask({"action": "status"}).content["agents"]
        assert len(cards) == 2
        for card in cards:
            for body in (predict(), {"action": "models"}, {"action": "score"}, "not JSON"):
                assert stranger.ask(body, card["jid"]).outcome == "forbidden"
