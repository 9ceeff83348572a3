"""The bytes that a site sends for one federated training, against the rows that it holds.

Run: python benchmarks/federated.py. It fails if the bytes grow with the rows.
"""

import asyncio
import sys
import time

import numpy as np

from nbswarm.demos.consortium import consortium
from nbswarm.demos.federated import patients
from nbswarm.home import Home

ROWS = [100, 1_000, 10_000, 100_000, 1_000_000]
SITES = ["a", "b", "c"]
DIGITS = 1.1  # larger counts take a few more characters to write


async def main() -> int:
    rng, sent = np.random.default_rng(0), []
    print("Two columns of numbers, three of categories, three classes, three sites.")
    print(f"{'rows a site':>12} {'CSV bytes':>12} {'bytes sent':>11} {'seconds':>8}")
    async with consortium(Home(), SITES) as group:
        for rows in ROWS:
            for folder in group.folders.values():
                path = folder / "patients.csv"
                patients(rows, [1 / 3] * 3, rng).write_csv(path)
            before, start = group.bytes_sent(SITES[-1]), time.perf_counter()
            await group.client.train("patients", federated=True)
            seconds = time.perf_counter() - start
            sent.append(group.bytes_sent(SITES[-1]) - before)
            print(f"{rows:>12,} {path.stat().st_size:>12,} {sent[-1]:>11,} {seconds:>8.2f}")
    return int(max(sent) > DIGITS * sent[0])


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
