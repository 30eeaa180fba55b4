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
    # The parent process acts on Ctrl+C, so the worker ignores it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tempfile.tempdir = temporary
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    for standard in (0, 1):  # Image decoders print, which would corrupt the replies to the parent.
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
    finally:  # The pipe closes however the parent ends, so the worker always clears up and exits.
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
            # The files are recorded first, so that an interrupted move leaves them known as ours.
            slot.mark(Record(slot.key, files=files))
        slot.mark(Record(slot.key, OK, files=files))
    except EmphysemaSVMError as error:
        return str(error)
    except Exception as error:
        # The error's text is left out, since it may quote a patient's header.
        return f"Unexpected {type(error).__name__}. Run detect on this scan for the details."
    return ""


if __name__ == "__main__":
    main(sys.argv[1])
