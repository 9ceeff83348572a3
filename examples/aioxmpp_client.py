"""A client on aioxmpp, with no SPADE and no metadata: it trains, lists the models and predicts.

pip install aioxmpp pytz "pyopenssl<26.2"       # Python 3.11: later ones can't verify TLS with it
nbswarm account add alice > alice.toml
python examples/aioxmpp_client.py alice.toml
"""

import asyncio
import json
import sys
import tomllib
import uuid
from pathlib import Path

import aioxmpp

file = Path(sys.argv[1])
account = tomllib.loads(file.read_text())
coordinator = aioxmpp.JID.fromstr(account["coordinator"])


def trust_the_swarms_ca():
    context = aioxmpp.security_layer.default_ssl_context()
    context.load_verify_locations(str(file.parent / account["ca_file"]))
    return context


async def ask(client, **content):
    request = aioxmpp.Message(to=coordinator, type_=aioxmpp.MessageType.CHAT)
    request.body[None] = json.dumps(content)
    request.thread = aioxmpp.stanza.Thread()
    request.thread.identifier = thread = uuid.uuid4().hex
    answer = asyncio.get_running_loop().create_future()

    def receive(reply):
        if reply.from_.bare() == coordinator and reply.thread and reply.thread.identifier == thread:
            answer.set_result(json.loads(reply.body.any()))
            return True  # stop listening
        return False

    client.stream.on_message_received.connect(receive)
    await client.send(request)
    result = await asyncio.wait_for(answer, 60)
    if "error" in result:
        sys.exit(result["message"])
    return result


async def main():
    client = aioxmpp.PresenceManagedClient(
        aioxmpp.JID.fromstr(account["jid"]),
        aioxmpp.make_security_layer(account["password"], ssl_context_factory=trust_the_swarms_ca),
        override_peer=[(account["host"], account["port"], aioxmpp.connector.STARTTLSConnector())],
    )
    async with client.connected():
        trained = await ask(client, action="train", source="penguins", target="species")
        print("trained on", trained["rows"], "rows")
        print("models:", *(each["model"] for each in await ask(client, action="models")))
        rows = [{"island": "Biscoe", "body_mass_g": 5400}]
        print(*(await ask(client, action="predict", model="penguins", rows=rows))["labels"])


asyncio.run(main())
