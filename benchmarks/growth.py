"""Ten times the rows, columns, classes, words, models and agents, through the agents."""

import time
from functools import partial

import numpy as np
import polars as pl

from benchmarks.timing import fresh_rig, megabytes, peak_memory, verdict
from nbswarm.launch.loop import run


def numbers(rows=20_000, columns=20, classes=5):
    random = np.random.default_rng(0)
    table = pl.DataFrame(random.normal(size=(rows, columns)).round(3))
    return table.with_columns(y=pl.Series(np.arange(rows) % classes).cast(pl.String) + "c")


def texts(words):
    drawn = np.random.default_rng(0).integers(words, size=(words // 2, 20))
    lines = [" ".join(f"w{word}" for word in line) for line in drawn.tolist()]
    return pl.DataFrame({"text": lines, "y": ["a", "b"] * (len(lines) // 2)})


GROWING = {
    "rows (50,000)": lambda n: numbers(rows=50_000 * n),
    "columns (100)": lambda n: numbers(rows=5000, columns=100 * n),
    "classes (50)": lambda n: numbers(classes=50 * n),
    "words (30,000)": lambda n: texts(30_000 * n),
}


async def best_of(work, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        await work()
        times.append(time.perf_counter() - start)
    return min(times)


async def use(client, table, name="m"):
    await client.train(table, name=name)
    await client.predict(name, table.drop("y"))


def report(what, small, large, memory):
    detail = f"{small:.3f} s, then {large:.3f} s; {memory:.0f} MB in all"
    verdict(f"time at 10x the {what}", large / small, at_most=10, detail=detail)


async def measure(rig, up):
    async with rig.connect() as client:
        for what, make in GROWING.items():
            small, large = [await best_of(partial(use, client, make(n))) for n in (1, 10)]
            with peak_memory(up.children()) as peak:
                await use(client, make(10))
            report(what, small, large, peak[0])

        tiny = numbers(rows=100)

        async def one_more():
            return await best_of(lambda: use(client, tiny), 10)

        times = []
        for first, last in ((0, 50), (50, 500)):
            for number in range(first, last):
                await use(client, tiny, f"m{number}")
            times.append(await one_more())
        report("models (50), for one job", *times, megabytes(up.children()))

        others = [rig.start("agent", "classifier", wait=False) for _ in range(9)]
        for other in others:
            rig.ready(other)
        await best_of(lambda: use(client, tiny), 200)  # until they have fetched their models
        report(
            "classifiers (1), for one job",
            times[1],
            await one_more(),
            megabytes([*up.children(), *others]),
        )


def main():
    with fresh_rig() as rig:
        run(measure(rig, rig.up()))


if __name__ == "__main__":
    main()
