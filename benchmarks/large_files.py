"""A million-row mixed CSV through the agents, beside pandas and scikit-learn in one process."""

import time
from statistics import median

import numpy as np
import pandas as pd
import polars as pl
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.preprocessing import OrdinalEncoder

from benchmarks.timing import fresh_rig, peak_memory, verdict
from nbswarm.launch.loop import run

MILLION = 1_000_000


def write(path, millions):
    """Eight columns of measurements, two of whole numbers, and six of words."""
    random = np.random.default_rng(0)
    with path.open("wb") as file:
        for part in range(millions):
            label = random.integers(3, size=MILLION)
            columns = {f"x{n}": random.normal(label, 5).round(3) for n in range(8)}
            columns |= {f"n{n}": random.poisson(40 + label) for n in range(2)}
            for n in range(6):
                words = pl.Series([f"kind-{n}-{k}" for k in range(4 + 6 * n)])
                columns[f"c{n}"] = words.gather(
                    (random.integers(len(words), size=MILLION) + label) % len(words)
                )
            columns["label"] = pl.Series(["low", "middle", "high"]).gather(label)
            pl.DataFrame(columns).write_csv(file, include_header=part == 0)


def peer(path):
    table = pd.read_csv(path)
    labels = table.pop("label")
    GaussianNB().fit(table.select_dtypes("number"), labels)
    CategoricalNB().fit(
        OrdinalEncoder().fit_transform(table.select_dtypes(exclude="number")), labels
    )


async def seconds(work):
    start = time.perf_counter()
    await work
    return time.perf_counter() - start


async def measure(rig, up, folder):
    async with rig.connect() as client:
        with peak_memory(up.children()) as small:
            assert (await client.train("one")).rows == MILLION
        ours, theirs = [], []
        for _ in range(3):
            ours.append(await seconds(client.train("one")))
            start = time.perf_counter()
            peer(folder / "one.csv")
            theirs.append(time.perf_counter() - start)
        a, b = median(ours), median(theirs)
        verdict("a million rows", b / a, at_least=2, detail=f"{a:.2f} s, peer {b:.2f} s")
        size = f"{(folder / 'one.csv').stat().st_size / 1e6:.0f} MB"
        verdict(
            "uploading them",
            await seconds(client.upload(folder / "one.csv", "copy")),
            unit=" s",
            detail=size,
        )
        folds = await seconds(client.evaluate("one"))
        verdict("five folds over one training", folds / a, detail=f"{folds:.2f} s")
        with peak_memory(up.children()) as large:
            ten = await seconds(client.train("ten"))
        detail = f"{large[0]:.0f} MB against {small[0]:.0f} MB, all processes"
        verdict("memory for ten million rows", large[0] / small[0], at_most=1.5, detail=detail)
        verdict("time for ten million rows", ten / a, at_most=10, detail=f"{ten:.1f} s")


def main():
    with fresh_rig() as rig:
        folder = rig.home.folder("data")
        write(folder / "one.csv", 1)
        write(folder / "ten.csv", 10)
        run(measure(rig, rig.up("embedded", "--data", folder), folder))


if __name__ == "__main__":
    main()
