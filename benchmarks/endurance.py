"""Memory over a million predictions, and what an idle swarm costs."""

import asyncio

import psutil

from benchmarks.timing import fresh_rig, megabytes, verdict
from nbswarm.launch.loop import run

CALLERS = 50
IDLE_SECONDS = 30


async def predict(client, count):
    async def caller(width):
        for _ in range(count // CALLERS):
            await client.predict("iris", [{"petal_width": width}])

    await asyncio.gather(*(caller(number / 20) for number in range(CALLERS)))


def cpu_seconds(processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes)


async def measure(rig, swarm):
    async with rig.connect() as client:
        await client.train("iris")
        everyone = [*swarm, psutil.Process()]
        await predict(client, 100_000)
        before = megabytes(everyone)
        await predict(client, 1_000_000)
        after = megabytes(everyone)
    detail = f"{before:.1f} MB, then {after:.1f} MB, all processes"
    verdict("memory after a million more predictions", after / before, at_most=1.01, detail=detail)
    await asyncio.sleep(2)
    start = cpu_seconds(swarm)
    await asyncio.sleep(IDLE_SECONDS)
    verdict(
        "idle swarm, of one core",
        100 * (cpu_seconds(swarm) - start) / IDLE_SECONDS,
        at_most=1,
        unit=" %",
    )


def main():
    with fresh_rig() as rig:
        up = rig.up()
        run(measure(rig, [up, *up.children()]))


if __name__ == "__main__":
    main()
