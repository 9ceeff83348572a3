"""No message kills a behaviour, starts a loop or disconnects an agent. `user` checks that."""

import base64
import copy
import json
import random
from contextlib import suppress

import polars as pl
import pytest

from nbswarm.acl.packing import pack
from nbswarm.behaviours.responder import MAX_CHATTER
from tests.outside.raw import ERRORS, predict

ODD = [
    *(None, True, 0, -1, 2**63, 2**70, 1e308, -1e-320, [], {}, [[]], [{}], [None], {"": None}),
    *("", " ", "iris", "iris@0", "@", "~", "../..", "\0\x01", "\ud800", "\ufffe", "]]><&'\""),
    *("é漢😀", "9" * 5000, [1, "a", [2], {"b": 3}], {"petal_length": [1]}, {"petal_length": {}}),
]
# None of these changes a model, whatever is put in their fields.
SEEDS = [
    predict(explain=True),
    predict([[5.1, 3.5, 1.4, 0.2], [6.0, None, "4.5", 1.5]]),
    {"action": "describe", "model": "iris@1"},
    {"action": "versions", "model": "iris"},
    {"action": "export", "model": "iris"},
    {"action": "trace", "conversation": "a", "limit": 1},
    {"action": "import", "name": "fuzzed", "file": "AAAA", "id": "a"},
    {"action": "update", "model": "absent", "source": "absent", "read": {"header": True}},
    {"action": "evaluate", "source": "absent", "options": {"alpha": 1, "columns": {"a": "text"}}},
    {"action": "pull", "stream": "a", "number": 0, "have": 0},
]


def mutated(rng):
    request = node = copy.deepcopy(rng.choice(SEEDS))
    while True:
        key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if not isinstance(node[key], dict | list) or rng.random() < 0.3:
            break
        node = node[key]
    node[key] = rng.choice(ODD)
    text = json.dumps(request)
    if rng.random() < 0.2:
        cut = rng.randrange(len(text))
        text = text[:cut] + rng.choice(["", '"', "\\", "{", "]", "\n", "😀"]) + text[cut + 1 :]
    return text


def assert_clean(reply, sent):
    assert reply.performative in ERRORS | {"inform"}, sent
    if reply.performative in ERRORS:
        assert set(reply.content) == {"error", "message"}, sent
        assert reply.outcome != "failed", (sent, reply.body)


def test_every_fuzzed_body_gets_one_reply(user):
    rng = random.Random(4)
    for _ in range(10):
        sent = {user.send(body): body[:300] for body in [mutated(rng) for _ in range(50)]}
        while sent:
            reply = user.receive()
            assert_clean(reply, sent.pop(reply.thread))


def test_damaged_binary_rows_get_one_reply(outside, user):
    rng, classifier = random.Random(4), outside.agents()["classifier"]["jid"]
    for rows in ([{"petal_length": 1.4}], pl.DataFrame({"petal_length": [1.4], "a": ["b"]})):
        packed = pack(rows)
        for _ in range(60):
            data = bytearray(packed.data)
            data[rng.randrange(len(data))] = rng.randrange(256)
            damaged = [packed.form, base64.b64encode(data).decode()]
            request = {"action": "score", "model": "iris", "rows": damaged}
            assert_clean(user.ask(request, classifier), request)


def test_deeply_nested_json(user):
    for depth in (40, 300, 480, 900, 960, 990, 1100, 20_000):
        for nested in ("[" * depth + "]" * depth, '{"a":' * depth + "1" + "}" * depth):
            for rows in (f"[{nested}]", f'[{{"petal_length": {nested}}}]'):
                reply = user.ask(f'{{"action": "predict", "model": "iris", "rows": {rows}}}')
                assert reply.performative in ERRORS
                assert_clean(reply, depth)


@pytest.mark.parametrize(
    "extra",
    [
        "<a xmlns='urn:a'>" * 2000 + "</a>" * 2000,
        "<a xmlns='urn:a}b'/>",
        "<a xmlns='urn:a' xmlns:b='urn:}' b:c='d'/>",
        "<xml:a/>",
        "<x xmlns='jabber:x:data'><title>spade:x:metadata</title><field/><field var='x'/></x>",
    ],
    ids=["deep", "brace", "brace-attribute", "reserved", "empty-form"],
)
def test_odd_xml_that_a_server_relays(outside, user, extra):
    coordinator = outside.agents()["coordinator"]["jid"]
    with outside.account() as other:  # a server's answers to these are no concern of ours
        other.write(f"<iq type='get' id='a' to='{coordinator}'>{extra}</iq>")
        other.write(f"<presence to='{coordinator}'>{extra}</presence>")
        assert user.ask(predict(), extra=extra).outcome == "inform"


def test_an_address_in_a_request_cannot_break_our_stanza(user):
    for jid in ("a\x01b@localhost", "\uffff", "a" * 200_000):
        stream = {"jid": jid, "id": "a", "chunks": 1}
        upload = {"action": "upload", "name": "odd", "file": "a.csv", "size": 1, "stream": stream}
        assert user.ask(upload).outcome == "not-understood"
        wrapped = {"action": "predict", "large": stream}
        assert user.ask(wrapped, ontology="nbswarm/1").outcome == "not-understood"


def test_a_flood_disconnects_nobody(outside, user):
    """Far more than a server will queue, for a recipient that is not reading."""
    flooder, slow = outside.account(), outside.account()
    for _ in range(3):
        flooder.write(f"<message to='{slow.jid}'><body>{'>' * 9_000_000}</body></message>")
    flooder.send("and one more", slow.jid)
    assert flooder.hears_nothing_more()
    slow.send("still here", user.jid)
    assert user.receive().body == "still here"


def test_an_endless_stanza_disconnects_its_sender(outside):
    client = outside.account()
    with suppress(OSError):
        client.write("<message><body>" + "x" * 17 * 2**20)
    assert client.is_cut_off()


def test_replies_errors_and_typing_notices_get_no_answer(user):
    for performative in (*ERRORS, "inform", "agree", "propose"):
        user.send(predict(), performative=performative)
    user.send(predict(), attributes="type='error'")
    user.send({"error": "failed", "message": "an echo"}, performative=None)
    user.send(
        "", performative=None, extra="<active xmlns='http://jabber.org/protocol/chatstates'/>"
    )
    assert user.hears_nothing_more()


@pytest.mark.parametrize("performative", [None, "request"])
@pytest.mark.parametrize("echo", [True, False])
def test_a_bot_that_answers_every_error_is_left_with_the_last_word(user, performative, echo):
    body = "I am away"
    for _ in range(MAX_CHATTER + 5):
        user.send(body, thread="loop", performative=performative)
        user.send({"action": "pull"}, thread="marker")  # its error comes second, or alone
        if (reply := user.receive()).thread == "marker":
            return
        user.receive()
        body = reply.body if echo else body
    pytest.fail("the coordinator would answer for ever")


def test_a_request_of_ours_that_arrives_twice_is_done_once(user):
    train = {"action": "train", "source": "iris", "name": user.jid.partition("@")[0]}
    versions = []
    for _ in range(2):
        user.send(train, thread="twice", ontology="nbswarm/1")
        while (reply := user.receive()).performative == "agree":
            pass
        versions.append(reply.content["version"])
    assert versions == [1, 1]
