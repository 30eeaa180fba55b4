"""Progress reports, and the thread pool that long work runs on."""

import os
import threading
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

from EmphysemaSVMLib.core.errors import require_type, require_within

Progress = Callable[[float, str], None]
"""Takes the fraction done and the current step. Raising from it cancels the work."""


HEARTBEAT_S = 0.1
THREADS_VARIABLE = "EMPHYSEMA_SVM_THREADS"
_MAX_THREADS = 8  # NumPy holds the GIL between calls, so more threads only add contention.


def silent(fraction: float, step: str) -> None:
    """The progress callback of a caller who wants none."""


def checked(progress: Progress) -> Progress:
    require_type("progress", progress, Callable, "a function of the fraction and the step")  # type: ignore[arg-type]
    return progress


def part(progress: Progress, start: float, end: float) -> Progress:
    """Map a stage's 0…1 onto start…end of the whole."""
    return lambda fraction, step: progress(start + fraction * (end - start), step)


def core_count() -> int:
    """The cores that this process may use, which on a cluster are fewer than the node has."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return allowed or 1


def allowed_cores() -> int:
    """The number of cores to use: all, unless the environment asks for fewer or more."""
    asked = os.environ.get(THREADS_VARIABLE, "").strip()
    if not asked:
        return core_count()
    return require_within(
        THREADS_VARIABLE, int(asked) if asked.isdecimal() else asked, 1, 4096, True
    )


def thread_count() -> int:
    return min(allowed_cores(), _MAX_THREADS)


def in_threads[Item, Result](
    work: Callable[[Item], Result],
    items: Collection[Item],
    progress: Progress = silent,
    step: str = "",
    stopping: threading.Event | None = None,
) -> list[Result]:
    """Apply `work` to each item on all cores.

    `progress` runs on the calling thread only, and often enough to keep a window responsive.
    `stopping` is set on the way out, so that slow work can give up after a cancellation.
    """
    pool = ThreadPoolExecutor(thread_count())
    try:
        results: list[Result] = []
        for future in [pool.submit(work, item) for item in items]:
            while not wait([future], HEARTBEAT_S).done:
                progress(len(results) / len(items), step)
            results.append(future.result())
            progress(len(results) / len(items), step)
        return results
    finally:
        if stopping:
            stopping.set()
        pool.shutdown(cancel_futures=True)


def together(*tasks: Callable[[], Any]) -> list[Any]:
    """The results of independent tasks, run on all cores."""
    return in_threads(lambda task: task(), tasks)
