"""Predictions over XMPP, beside a plain SPADE agent around scikit-learn on the same server.

The two take turns for five rounds, and each figure is the median round.
"""

import asyncio
import json
import sys
import time
from statistics import median

import numpy as np

from benchmarks import peer
from benchmarks.timing import fresh_rig, verdict
from nbswarm.launch.loop import run
from tests.rig import ROOT, SERVERS

ROUNDS = 5
SECONDS = 0.6
BATCH = 500  # about the most that the peer's JSON fits in a 256 KiB stanza


async def rate(call, inputs, callers):
    """Calls a second, with this many callers at once."""
    done, start = 0, time.perf_counter()

    async def keep_calling():
        nonlocal done
        while time.perf_counter() < start + SECONDS:
            done += 1
            await call(inputs[done % len(inputs)])

    await asyncio.gather(*(keep_calling() for _ in range(callers)))
    return done / (time.perf_counter() - start)


async def duel(ours, theirs, callers=1):
    rounds = [(await rate(*ours, callers), await rate(*theirs, callers)) for _ in range(ROUNDS)]
    return median(mine for mine, _ in rounds), median(other for _, other in rounds)


async def measure(rig, server):
    account = rig.json("account", "add", "peer")
    process = rig.spawn([sys.executable, "-m", "benchmarks.peer"], cwd=ROOT)
    print(json.dumps(account), file=process.stdin, flush=True)
    rig.ready(process)
    async with rig.connect() as client:
        rows, labels = peer.data(2000)
        await client.train(
            {str(n + 1): column for n, column in enumerate(rows.T)} | {"y": labels}, name="bench"
        )
        caller = peer.Call()
        agent = await peer.start(rig.json("account", "add", "caller"), caller)

        async def ours(rows):
            return (await client.predict("bench", rows)).probabilities

        async def theirs(rows):
            return await caller.predict(account["jid"], rows)

        async def plain(rows):
            return await caller.predict(account["coordinator"], rows)

        def forms(size):
            arrays = np.split(peer.data(size * 16, seed=1)[0], 16)
            lists = [array.tolist() for array in arrays]
            dicts = [[{str(n + 1): x for n, x in enumerate(row)} for row in part] for part in lists]
            return {"array": arrays, "lists": lists, "dicts": dicts}

        single, batch = forms(1), forms(BATCH)
        for call in (ours, plain):
            np.testing.assert_allclose(
                await call(batch["lists"][0]), await theirs(batch["lists"][0]), atol=1e-9
            )
        for form in ("array", "dicts"):
            a, b = await duel((ours, single[form]), (theirs, single["lists"]))
            detail = f"{1e3 / a:.3f} ms, peer {1e3 / b:.3f} ms"
            verdict(f"{server}: one at a time, {form}", a / b, at_least=2, detail=detail)
            a, b = await duel((ours, single[form]), (theirs, single["lists"]), callers=64)
            detail = f"{a:,.0f} requests/s, peer {b:,.0f}"
            verdict(f"{server}: 64 callers, {form}", a / b, at_least=15, detail=detail)
        for form in batch:
            a, b = await duel((ours, batch[form]), (theirs, batch["lists"]))
            detail = f"{a * BATCH:,.0f} rows/s, peer {b * BATCH:,.0f}"
            verdict(f"{server}: batches of {BATCH}, {form}", a / b, at_least=6, detail=detail)
        a, b = await duel((plain, single["lists"]), (theirs, single["lists"]))
        detail = f"{1e3 / a:.3f} ms, peer {1e3 / b:.3f} ms"
        verdict(f"{server}: plain client's time over the peer's", b / a, at_most=2, detail=detail)
        await agent.stop()
        caller.kill()


def main():
    for server in sys.argv[1:] or SERVERS:
        with fresh_rig() as rig:
            rig.up(server)
            run(measure(rig, server))


if __name__ == "__main__":
    main()
