"""The process that works through scans, so that a crash costs one scan and not the batch."""

import json
import os
import pickle
import shutil
import signal
import sys
import tempfile
import threading
from queue import SimpleQueue
from typing import BinaryIO

from EmphysemaSVMLib.cohort.job import Choices, run_job, run_pair
from EmphysemaSVMLib.cohort.store import OK, THUMBNAIL, Record, Slot
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.memory import memory_explained
from EmphysemaSVMLib.core.progress import Progress
from EmphysemaSVMLib.io.files import staged
from EmphysemaSVMLib.reports.overlay import thumbnail


def main(temporary: str) -> None:
    """Each request gets lines of JSON: fractions done, then the reason for failure or ""."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to act on
    tempfile.tempdir = temporary
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    for standard in (0, 1):  # decoders print
        os.dup2(os.open(os.devnull, os.O_RDWR), standard)
    tasks: SimpleQueue[tuple[Slot, Choices]] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, tasks, temporary), daemon=True).start()

    def reply(message: float | str) -> None:
        print(f"\n{json.dumps({'reply': message})}", file=replies, flush=True)

    while True:
        reply(_attempt(*tasks.get(), lambda fraction, step: reply(float(fraction))))


def _listen(requests: BinaryIO, tasks: SimpleQueue[tuple[Slot, Choices]], temporary: str) -> None:
    try:
        while True:
            tasks.put(pickle.load(requests))
    finally:  # the pipe closes however the parent ends
        shutil.rmtree(temporary, ignore_errors=True)
        os._exit(1)


def _attempt(slot: Slot, choices: Choices, progress: Progress) -> str:
    try:
        with memory_explained(), staged(slot.folder) as scratch:
            job, id = slot.scan.job, slot.scan.shown_id
            if slot.pairing:
                run_pair(slot.pairing.first.job, job, choices, scratch, progress=progress, id=id)
            else:
                detection = run_job(job, choices, scratch, progress=progress, id=id)
                thumbnail(detection).save(scratch / THUMBNAIL, quality=80)
            files = sorted(file.name for file in scratch.iterdir())
            if taken := next((name for name in files if (slot.folder / name).exists()), None):
                return f"Its folder has a {taken} that no batch wrote. Move that away."
            slot.mark(Record(slot.key, files=files))  # so that half of them are still known as ours
        slot.mark(Record(slot.key, OK, files=files))
    except EmphysemaSVMError as error:
        return str(error)
    except Exception as error:  # its text may quote a header
        return f"Unexpected {type(error).__name__}. Run detect on this scan for the details."
    return ""


if __name__ == "__main__":
    main(sys.argv[1])
