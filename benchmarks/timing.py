"""What the swarm's benchmarks share."""

import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.rig import Rig


@contextmanager
def fresh_rig():
    with tempfile.TemporaryDirectory() as folder, Rig(Path(folder) / "home") as rig:
        yield rig


def verdict(name, value, *, at_least=None, at_most=None, unit="x", detail=""):
    """One line: the figure, its target, and whether it is met."""
    target = ""
    if at_least is not None:
        target = f"target >= {at_least}: {'met' if value >= at_least else 'MISSED'}"
    if at_most is not None:
        target = f"target <= {at_most}: {'met' if value <= at_most else 'MISSED'}"
    print(f"{name:48} {value:8.2f}{unit:4} {target:24} {detail}", flush=True)


def megabytes(processes):
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total / 1e6


@contextmanager
def peak_memory(processes):
    """A list whose one item is the most that the processes have held together, in MB."""
    peak, done = [0.0], threading.Event()

    def watch():
        while not done.wait(0.05):
            peak[0] = max(peak[0], megabytes(processes))

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield peak
    finally:
        done.set()
