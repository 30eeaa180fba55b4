"""Which files we wrote. Only those are ever replaced or removed.

A folder's receipt lists the digest of each, so a file that a user has edited is theirs.
"""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

RECEIPT = ".emphysema-svm"

# Each kind of folder has one such file, which holds this key.
_MARKERS = {"results.json": "harmonising", "training.json": "search", "comparison.json": "search"}
_MAX_MARKER_BYTES = 2**27
_WRITING_S = 120


def is_ours(file: Path) -> bool:
    """Whether it is as we wrote it."""
    with suppress(OSError, ValueError):
        if (file.parent / RECEIPT).is_file():
            return _line(file) in _lines(file.parent)
        return any(_written_with(file, file.with_name(name)) for name in _MARKERS)
    return False


def write_receipt(scratch: Path, folder: Path) -> None:
    """List the files of `scratch`, which will move into `folder`, and ours that are there."""
    lines = {_line(file) for file in scratch.iterdir()}
    if not (folder / RECEIPT).is_file():
        lines |= {_line(file) for file in folder.iterdir() if file.is_file() and is_ours(file)}
    else:
        lines |= {own for own in _lines(folder) if (folder / own.partition("  ")[2]).is_file()}
    (scratch / RECEIPT).write_text("\n".join(sorted(lines)) + "\n", "utf-8", "surrogateescape")


def _line(file: Path) -> str:
    with file.open("rb") as stream:
        return f"{hashlib.file_digest(stream, 'sha256').hexdigest()}  {file.name}"


def _lines(folder: Path) -> list[str]:
    return (folder / RECEIPT).read_text("utf-8", "surrogateescape").splitlines()


def _written_with(file: Path, marker: Path) -> bool:
    """Folders from before release 0.3 have no receipt, so there the times of writing tell."""
    if not marker.is_file() or marker.stat().st_size > _MAX_MARKER_BYTES:
        return False
    earlier_s = marker.stat().st_mtime - file.stat().st_mtime
    # Only the plots and tables of training were written after their marker.
    least_s = 0 if marker.name == "results.json" else -_WRITING_S
    if not least_s <= earlier_s <= _WRITING_S:
        return False
    content = json.loads(marker.read_bytes())
    first = content[0] if isinstance(content, list) and content else content
    return isinstance(first, dict) and _MARKERS[marker.name] in first
