"""How long commands take, from start to exit: the median of five runs."""

import time
from statistics import median

from benchmarks.timing import fresh_rig, verdict


def timed(rig, name, command, limit):
    times = []
    for _ in range(5):
        start = time.perf_counter()
        done = rig.run(*command.split())
        times.append(time.perf_counter() - start)
        assert done.returncode == 0, done.stderr
    verdict(name, median(times), at_most=limit, unit=" s")


def main():
    with fresh_rig() as rig:
        timed(rig, "--help", "--help", 0.3)
        timed(rig, "demo iris", "demo iris", 6)
        timed(rig, "demo, all ten", "demo", 20)
        timed(rig, "train, nothing running", "train iris", None)
        timed(rig, "predict, nothing running", "predict iris petal_width=1", 5)
        start = time.perf_counter()
        rig.up()
        verdict("up, until ready", time.perf_counter() - start, unit=" s")
        timed(rig, "predict on a running swarm", "predict iris petal_width=1", 2)


if __name__ == "__main__":
    main()
