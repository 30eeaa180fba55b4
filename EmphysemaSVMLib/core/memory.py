"""Sparing memory, and running out of it as NumPy and ITK each report it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from EmphysemaSVMLib.core.errors import EmphysemaSVMError

# Our own threads fill the cores, and idle BLAS threads spin. Huge pages would make the empty parts
# of a labelmap take up memory.
LEAN_NUMPY = {"OPENBLAS_NUM_THREADS": "1", "NUMPY_MADVISE_HUGEPAGE": "0"}
"""The environment for a process of our own. It must be set before NumPy is imported."""

_FAILED_ALLOCATION = re.compile("Failed to allocate memory|bad.alloc")


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or (
        isinstance(error, RuntimeError) and bool(_FAILED_ALLOCATION.search(str(error)))
    )


@contextmanager
def memory_explained() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        raise EmphysemaSVMError(
            "Out of memory. Close other programs, run fewer scans at once, "
            "or crop the image to the chest."
        ) from None
