"""What a user would write alone: a plain SPADE agent around GaussianNB, and a plain caller."""

import asyncio
import json
import sys
from itertools import count

import numpy as np
import spade
from sklearn.naive_bayes import GaussianNB
from spade.behaviour import CyclicBehaviour
from spade.message import Message

COLUMNS = 20


def data(rows, seed=0):
    random = np.random.default_rng(seed)
    labels = random.integers(3, size=rows)
    return random.normal(size=(rows, COLUMNS)) + 0.3 * labels[:, None], labels


class Serve(CyclicBehaviour):
    async def on_start(self):
        self.model = GaussianNB(var_smoothing=0).fit(*data(2000))
        print("ready", flush=True)

    async def run(self):
        if request := await self.receive(timeout=60):
            probabilities = self.model.predict_proba(np.array(json.loads(request.body)["rows"]))
            labels = self.model.classes_[probabilities.argmax(axis=1)]
            reply = request.make_reply()
            reply.set_metadata("performative", "inform")
            answer = {"labels": labels.tolist(), "probabilities": probabilities.tolist()}
            reply.body = json.dumps(answer)
            await self.send(reply)


class Call(CyclicBehaviour):
    def __init__(self):
        super().__init__()
        self.waiting, self.threads = {}, count()

    async def predict(self, to, rows):
        thread = str(next(self.threads))
        self.waiting[thread] = answer = asyncio.get_running_loop().create_future()
        body = json.dumps({"action": "predict", "model": "bench", "rows": rows})
        await self.send(Message(to, body=body, thread=thread, metadata={"performative": "request"}))
        return (await answer)["probabilities"]

    async def run(self):
        if reply := await self.receive(timeout=1):
            self.waiting.pop(reply.thread).set_result(json.loads(reply.body))


async def start(account, behaviour):
    agent = spade.agent.Agent(account["jid"], account["password"], port=account["port"])
    agent.add_behaviour(behaviour)
    await agent.start(auto_register=False)
    return agent


async def main():
    await spade.wait_until_finished(await start(json.loads(sys.stdin.readline()), Serve()))


if __name__ == "__main__":
    spade.run(main())
