"""What an agent that has nothing of ours can ask, and the one reply that it gets."""

import re
import secrets

import pytest

from tests.outside.raw import predict


def test_a_prediction_is_the_command_lines(user, swarm):
    reply = user.ask(predict(), **{"conversation-id": "talk", "reply-with": "q1"})
    wanted = swarm.json("predict", "iris", "petal_length=1.4", "petal_width=0.2")
    assert reply.performative == "inform" and reply.sender.startswith("coordinator@localhost/")
    assert (reply.fields["conversation-id"], reply.fields["in-reply-to"]) == ("talk", "q1")
    for key in ("model", "version", "classes", "labels", "probabilities"):
        assert reply.content[key] == wanted[key]


def test_train_list_and_predict(user):
    name = f"wine-{secrets.token_hex(4)}"
    train = {"action": "train", "source": "wine", "name": name, "id": "once"}
    first, again = user.ask(train).content, user.ask(train).content
    assert (first["model"], first["version"], first["rows"]) == (name, 1, 178)
    assert again["version"] == 1
    assert name in [each["model"] for each in user.ask({"action": "models"}).content]
    assert len(user.ask(predict([[1.0] * 13], model=f"{name}@1")).content["labels"]) == 1


def test_a_message_without_metadata_is_a_request(user):
    assert user.ask(predict(), performative=None).outcome == "inform"
    user.send(predict(), performative=None, thread="")
    assert user.receive().content["labels"] == user.ask(predict()).content["labels"]


def test_performatives_may_be_in_capitals_as_jade_writes_them(user):
    assert user.ask(predict(), performative="REQUEST").outcome == "inform"
    user.send(predict(), performative="INFORM")


def test_one_thread_may_carry_many_requests(user):
    for length in (1.4, 4.3, 6.5):
        user.send(predict([{"petal_length": length}]), thread="same")
    assert len({user.receive().content["labels"][0] for _ in range(3)}) == 3


def test_each_mistake_is_named(user):
    for body, performative, code, words in [
        ("hello", "not-understood", "not-understood", "JSON"),
        ("", "not-understood", "not-understood", "JSON"),
        ("[]", "not-understood", "not-understood", "object"),
        ({}, "not-understood", "not-understood", "action"),
        ({"action": "predikt"}, "not-understood", "not-understood", "'predict'"),
        ({"action": "predict", "model": "iris"}, "not-understood", "not-understood", "rows"),
        (predict(colour=1), "not-understood", "not-understood", "colour"),
        (predict([{"petal_length": float("nan")}]), "not-understood", "not-understood", "null"),
        (predict(model="irsi"), "refuse", "not-found", "irsi"),
        (predict(model="iris@999"), "refuse", "not-found", "999"),
        (predict([]), "refuse", "bad-input", "no rows"),
        (predict([{"petal_length": "long"}]), "refuse", "bad-input", "petal_length"),
        ({"action": "train", "source": "../nbswarm.toml", "name": "x"}, "refuse", "not-found", ""),
    ]:
        reply = user.ask(body)
        assert (reply.performative, reply.outcome) == (performative, code), body
        assert words in reply.content["message"]
    assert user.ask(predict(), performative="cfp").outcome == "not-understood"


@pytest.mark.parametrize("size", [256 * 1024, 8 * 2**20])
def test_an_oversize_request_is_refused(user, size):
    reply = user.ask(predict([{"note": "x" * size}]))
    assert reply.outcome == "too-large" and "256 KiB" in reply.content["message"]


def test_a_reply_too_large_says_how_many_rows_to_send(user):
    for rows, explain in (([[5, 3, 1, 1]] * 12_000, False), ([[5, 3, 1, 1]] * 900, True)):
        reply = user.ask(predict(rows, explain=explain))
        assert reply.outcome == "too-large"
        count = int(re.search(r"at most (\d+) rows", reply.content["message"])[1])
        assert len(user.ask(predict(rows[:count], explain=explain)).content["labels"]) == count > 50


def test_fields_that_a_reply_repeats_are_limited(user):
    """Or they could push our reply past a server's limit, and the server would disconnect us."""
    for name in ("conversation-id", "reply-with", "ontology", "protocol"):
        assert user.ask(predict(), **{name: "&" * 1000}).outcome == "too-large"
    assert user.ask(predict(), thread="t" * 4096).outcome == "inform"
    user.send(predict(), thread="t" * 300_000)
    assert user.receive().outcome == "too-large"


def test_cancel(outside, user):
    """The job can't end by itself: it waits for chunks of an upload that we never send."""
    stream = {"jid": user.jid, "id": "never"}
    upload = {"action": "upload", "name": "never", "file": "a.csv", "size": 9, "stream": stream}
    thread = user.send(upload)
    assert user.receive().content["action"] == "pull"
    assert outside.account().ask("{}", thread=thread, performative="cancel").outcome == "not-found"
    user.send("{}", thread=thread, performative="cancel")
    outcomes, closed = [], False
    while len(outcomes) < 2 or not closed:
        reply = user.receive()
        closed |= reply.content.get("action") == "close"
        outcomes += [reply.outcome] * (reply.thread == thread)
    assert outcomes == ["inform", "cancelled"]
    assert user.ask("{}", thread=thread, performative="cancel").outcome == "not-found"
