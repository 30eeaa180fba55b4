"""Keeping the image libraries' complaints off the terminal."""

import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_STDERR = 2
_lock = threading.RLock()


@contextmanager
def quiet(log: Path | str = os.devnull) -> Iterator[None]:
    """Drop warnings and send standard error to `log`: they would quote file names and headers.

    ITK's codecs write to the descriptor itself. That is shared by the whole process, so one thread
    holds it at a time, and a progress bar must be drawn outside the block.
    """
    with _lock, warnings.catch_warnings(action="ignore"), ExitStack() as undo:
        with suppress(OSError):  # A windowed program has no standard error.
            undo.callback(os.close, saved := os.dup(_STDERR))
            undo.callback(os.close, sink := os.open(log, os.O_WRONLY | os.O_CREAT))
            undo.callback(os.dup2, saved, _STDERR)
            os.dup2(sink, _STDERR)
        yield
