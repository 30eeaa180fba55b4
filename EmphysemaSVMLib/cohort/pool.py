"""Handing scans to worker processes, and outliving them.

The workers are plain subprocesses: multiprocessing would fork Slicer or run its main script again,
and its pools give up when one worker dies.
"""

import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

from EmphysemaSVMLib.cohort.job import Choices
from EmphysemaSVMLib.cohort.store import Slot
from EmphysemaSVMLib.core.memory import LEAN_NUMPY
from EmphysemaSVMLib.core.progress import HEARTBEAT_S, THREADS_VARIABLE, Progress, allowed_cores
from EmphysemaSVMLib.io.files import explained

_THREAD_LIMITS = (
    THREADS_VARIABLE,
    "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
    "MKL_NUM_THREADS",
    "OMP_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


class Stopped(Exception):
    """The batch ended before the scan did, which is no fault of the scan."""


class Worker:
    """Its process starts on first use, serves many scans, and is replaced if it dies."""

    def __init__(self, choices: Choices, threads: int) -> None:
        self._choices, self._threads = choices, threads
        self._process: subprocess.Popen[bytes] | None = None
        self._lock, self._stopped = threading.Lock(), False
        self._temporary = ""
        """Where it unpacks zips. Whichever of the two processes outlives the other removes it."""
        self.fraction = 0.0

    def run(self, slot: Slot) -> str:
        """Process the slot, and return the reason for failure, or "" on success."""
        with self._lock:
            if self._stopped:
                raise Stopped
            process = self._process = self._process or self._start()
        assert process.stdin and process.stdout
        try:
            # The pipe is closed if the worker has died or was stopped.
            with suppress(OSError, ValueError):
                process.stdin.write(pickle.dumps((slot, self._choices)))
                process.stdin.flush()
                for line in process.stdout:
                    # A launcher may print lines of its own, which are skipped.
                    if line.startswith(b'{"reply"'):
                        if isinstance(reply := json.loads(line)["reply"], str):
                            return reply
                        self.fraction = reply
        finally:
            self.fraction = 0.0
        status = process.wait()
        self.close()
        if self._stopped:
            raise Stopped
        return _cause_of_death(status)

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            if process := self._process:
                process.kill()
                # Where Python is behind a launcher, as in Slicer, only this reaches it.
                with suppress(OSError):
                    assert process.stdin
                    process.stdin.close()

    def close(self) -> None:
        with self._lock:
            process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                process.kill()
            shutil.rmtree(self._temporary, ignore_errors=True)

    def _start(self) -> "subprocess.Popen[bytes]":
        paths = [str(Path(__file__).resolve().parents[2]), os.environ.get("PYTHONPATH")]
        environment = os.environ | dict.fromkeys(_THREAD_LIMITS, str(self._threads)) | LEAN_NUMPY
        environment |= {"PYTHONPATH": os.pathsep.join(filter(None, paths)), "PYTHONSAFEPATH": "1"}
        with explained("start", Path(sys.executable)):
            self._temporary = tempfile.mkdtemp(prefix="emphysema-svm-")
            return subprocess.Popen(
                [sys.executable, "-m", f"{__package__}.worker", self._temporary],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                # Decoders' warnings are dropped, since they may quote a patient's headers.
                stderr=subprocess.DEVNULL,
                env=environment,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )


def _cause_of_death(status: int) -> str:
    how = next((s.name for s in signal.Signals if s == -status), f"exit status {status}")
    # A launcher, such as Slicer's, reports every death as exit status 1.
    hint = "Memory may have run out: try fewer jobs."
    hint = "It may be damaged." if how in ("SIGSEGV", "SIGABRT", "SIGFPE", "SIGILL") else hint
    return f"The worker process died on this scan ({how}). {hint}"


def in_workers(
    work: Callable[[Slot, Worker], None],
    slots: Sequence[Slot],
    choices: Choices,
    jobs: int,
    progress: Progress,
) -> None:
    """Call `work` on a thread for each slot, with a worker that is free."""
    jobs = max(min(jobs, len(slots)), 1)
    workers = [Worker(choices, max(allowed_cores() // jobs, 1)) for _ in range(jobs)]
    idle: SimpleQueue[Worker] = SimpleQueue()
    for worker in workers:
        idle.put(worker)

    def lend(slot: Slot) -> None:
        worker = idle.get()
        try:
            work(slot, worker)
        finally:
            idle.put(worker)

    threads = ThreadPoolExecutor(jobs)
    try:
        waiting = {threads.submit(lend, slot) for slot in slots}
        while waiting:
            done = len(slots) - len(waiting)
            fraction = (done + sum(worker.fraction for worker in workers)) / len(slots)
            progress(
                min(fraction, 1),
                f"{done} of {len(slots)} {'pairs' if slots[0].pairing else 'scans'} done",
            )
            finished, waiting = wait(waiting, HEARTBEAT_S)
            for future in finished:
                future.result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for worker in workers:
            worker.stop()
        threads.shutdown()
        for worker in workers:
            worker.close()
