"""Progress reports, and the thread pool that long work runs on."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Progress = Callable[[float, str], None]
"""Takes the fraction done and the current step. Raising from it cancels the work."""

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_THREADS = 8  # NumPy holds the GIL between calls, so more only adds contention


def silent(fraction: float, step: str) -> None:
    """The progress callback of a caller who wants none."""


def part(progress: Progress, start: float, end: float) -> Progress:
    """Map a stage's 0…1 onto start…end of the whole."""
    return lambda fraction, step: progress(start + fraction * (end - start), step)


def thread_count() -> int:
    """The cores that this process may use, which on a cluster are fewer than the node has."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(allowed or 1, _MAX_THREADS)


def in_threads(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    progress: Progress = silent,
    step: str = "",
) -> list[Result]:
    """Apply `work` to each item on all cores. `progress` runs on the calling thread only."""
    pool = ThreadPoolExecutor(thread_count())
    try:
        results = []
        for result in pool.map(work, items):
            results.append(result)
            progress(len(results) / len(items), step)
        return results
    finally:
        pool.shutdown(cancel_futures=True)
