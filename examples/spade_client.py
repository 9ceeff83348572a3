"""A plain SPADE agent that asks for a prediction. It imports nothing of nbswarm.

nbswarm account add alice > alice.toml
python examples/spade_client.py alice.toml
"""

import json
import os
import sys
import tomllib
from pathlib import Path

import spade

file = Path(sys.argv[1])
account = tomllib.loads(file.read_text())
os.environ["SSL_CERT_FILE"] = str(file.parent / account["ca_file"])  # trust the swarm's CA


class Ask(spade.behaviour.OneShotBehaviour):
    async def run(self):
        rows = [{"petal_length": 1.4, "petal_width": 0.2}]
        request = spade.message.Message(to=account["coordinator"], thread="flower-1")
        request.set_metadata("performative", "request")
        request.body = json.dumps({"action": "predict", "model": "iris", "rows": rows})
        await self.send(request)
        reply = await self.receive(timeout=30)
        print(f"{reply.get_metadata('performative')} {reply.body}" if reply else "no reply")


async def main():
    login = account["jid"], account["password"]
    agent = spade.agent.Agent(*login, port=account["port"], verify_security=True)
    agent.add_behaviour(ask := Ask(), spade.template.Template(thread="flower-1"))
    await agent.start(auto_register=False)
    await ask.join()


spade.run(main())
