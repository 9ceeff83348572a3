"""A SPADE agent of your own that uses the nbswarm client inside a behaviour.

It sorts flowers, and puts aside those that the model is unsure of.

nbswarm account add alice > alice.toml
python examples/own_agent.py alice.toml
"""

import os
import sys
import tomllib
from pathlib import Path

import spade

import nbswarm

file = Path(sys.argv[1])
account = tomllib.loads(file.read_text())
os.environ["SSL_CERT_FILE"] = str(file.parent / account["ca_file"])  # trust the swarm's CA

FLOWERS = [(1.4, 0.2), (4.9, 1.65), (6.1, 2.3)]


class Sort(spade.behaviour.OneShotBehaviour):
    async def run(self):
        # The client has a connection of its own, so this agent's mail is left alone.
        async with nbswarm.connect(config=file) as client:
            await client.train("iris", target="species", name="sorter")
            for length, width in FLOWERS:
                row = {"petal_length": length, "petal_width": width}
                result = await client.predict("sorter", [row])
                sure = result.probabilities[0].max() > 0.9
                print(length, width, result.labels[0] if sure else "put aside")


async def main():
    login = account["jid"], account["password"]
    agent = spade.agent.Agent(*login, port=account["port"], verify_security=True)
    agent.add_behaviour(sort := Sort())
    await agent.start(auto_register=False)
    await sort.join()


spade.run(main())
