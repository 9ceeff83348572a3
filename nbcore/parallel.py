"""Threads over runs of rows. numpy, scipy and polars release the interpreter while they work."""

import functools
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from nbcore.arrays import spans

T = TypeVar("T")

MAX_THREADS = 8
CELLS_PER_THREAD = 400_000  # less work than this doesn't pay for starting a thread

_lock = threading.Lock()


def over_rows(work: Callable[[slice], T], rows: int, cells: int) -> list[T]:
    """The results of `work` on consecutive runs that cover the rows, in order."""
    count = min(cells // CELLS_PER_THREAD, rows)
    if count > 1:
        count = min(count, _cores())
    # One job at a time spreads out: a second would find no idle core.
    if count <= 1 or not _lock.acquire(blocking=False):
        return [work(slice(0, rows))]
    try:
        from concurrent.futures import ThreadPoolExecutor

        first, *others = spans(0, rows, -(-rows // count))
        with _one_blas_thread(), ThreadPoolExecutor(len(others)) as pool:
            futures = [pool.submit(work, run) for run in others]
            return [work(first), *(future.result() for future in futures)]
    finally:
        _lock.release()


def _cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    # joblib and Dask set this in their workers, which already fill the machine.
    allowed = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, MAX_THREADS, int(allowed) if allowed.isdigit() else cores)


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    with _blas().limit(limits=1):
        yield


@functools.cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
