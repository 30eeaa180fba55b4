"""The system's own file locks, which end with their process however that ends."""

import errno
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.io.files import explained

_TAKEN = (errno.EACCES, errno.EAGAIN, errno.EDEADLK)
_RETRY_S = 0.02

if sys.platform == "win32":
    import msvcrt

    def _set(descriptor: int, on: bool) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK if on else msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _set(descriptor: int, on: bool) -> None:
        # Unlike lockf, flock also keeps two threads of one process apart.
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if on else fcntl.LOCK_UN)


@contextmanager
def locked(path: Path, wait_s: float = 0) -> Iterator[bool]:
    """Yield whether this block has the lock. It has not, if another kept it for all of `wait_s`."""
    with explained("write to", path):
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    held, deadline = False, time.monotonic() + wait_s
    try:
        while not (held := _take(descriptor, path)) and time.monotonic() < deadline:
            time.sleep(_RETRY_S)
        yield held
    finally:
        if held:
            # Closing the file frees the lock too, though on Windows not at once.
            with suppress(OSError):
                _set(descriptor, False)
        os.close(descriptor)


def _take(descriptor: int, path: Path) -> bool:
    try:
        _set(descriptor, True)
    except OSError as error:
        if error.errno in _TAKEN:
            return False
        raise EmphysemaSVMError(
            f"Cannot lock {path}: {error.strerror}. Choose a folder on a disk that has file locks."
        ) from error
    return True
