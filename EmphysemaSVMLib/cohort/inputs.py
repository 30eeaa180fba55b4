"""Which files make up a scan on disk."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from EmphysemaSVMLib.io.dicom.finding import SUFFIXES
from EmphysemaSVMLib.io.inputs import with_data

_IMAGE = re.compile(r"\.(nrrd|nhdr|nii|nii\.gz|mha|mhd|hdr|tiff?|zip)$", re.IGNORECASE)


def is_image(path: Path) -> bool:
    """Whether the name is an image's. Of a header and its raw data, only the header counts."""
    return bool(_IMAGE.search(path.name))


def stem(path: Path) -> str:
    return path.stem if path.suffix.lower() in SUFFIXES else _IMAGE.sub("", path.name)


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "Thumbs.db", "desktop.ini")


def files_under(folder: Path, out: Path) -> Iterator[Path]:
    """The folder's files in a fixed order, without hidden ones or the batch's own output."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(n for n in folders if not is_hidden(n) and Path(parent, n) != out)
        yield from (Path(parent, name) for name in sorted(names) if not is_hidden(name))


def stamp(source: Path, out: Path) -> list[tuple[str, int, int]]:
    """Changes when the scan does. Reading every voxel instead would make resuming slow."""
    stamps = []
    # Errors are ignored here, since the scan's reader will say what is wrong.
    with suppress(OSError, ValueError):
        for file in files_under(source, out) if source.is_dir() else with_data(source):
            with suppress(OSError):
                status = file.stat()
                stamps.append((str(file), status.st_size, status.st_mtime_ns))
    return stamps
