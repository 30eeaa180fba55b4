"""Keeping the image libraries' complaints off the terminal."""

import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

_STDERR = 2
_lock = threading.RLock()


@contextmanager
def quiet() -> Iterator[None]:
    """Drop warnings and all standard error, where they would quote file names and headers.

    ITK's codecs write to the descriptor itself. That is shared by the whole process, so one thread
    holds it at a time, and a progress bar must be drawn outside the block.
    """
    with _lock, warnings.catch_warnings(action="ignore"), ExitStack() as undo:
        with suppress(OSError):  # a windowed program has no standard error
            undo.callback(os.close, saved := os.dup(_STDERR))
            undo.callback(os.close, null := os.open(os.devnull, os.O_WRONLY))
            undo.callback(os.dup2, saved, _STDERR)
            os.dup2(null, _STDERR)
        yield
