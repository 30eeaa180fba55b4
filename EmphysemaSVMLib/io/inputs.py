"""Every file that naming an input may cause to be read."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_HEADER_BYTES = 2**20
_TEXT_HEADERS = (".nrrd", ".nhdr", ".mha", ".mhd")
_PAIR = re.compile(r"(.*)\.(?:hdr|img)(?:\.gz)?", re.IGNORECASE)
_PAIR_SUFFIXES = (".hdr", ".hdr.gz", ".img", ".img.gz")
_DATA_FILE = re.compile(rb"(?mi)^[ \t]*(?:ElementDataFile[ \t]*=|data ?file:)(.*)")
# This matches a numbered series of files, such as "slice%03d.raw 1 200 1".
_NUMBERED = re.compile(r"(.*)%\d*[diu](.*?)(?:\s+-?\d+)*")


def files_of(path: Path, without: Path | None = None) -> Iterator[Path]:
    """The path itself, a header's data files, and all in a folder but the subfolder `without`."""
    yield from with_data(path)
    with suppress(ValueError):  # A name that no file can have raises ValueError.
        for parent, folders, names in os.walk(path):
            folders[:] = [n for n in folders if not without or real(Path(parent, n)) != without]
            for name in names:
                yield from with_data(Path(parent, name))


def real(path: Path) -> Path:
    """Unlike `resolve`, this does not raise for a loop of links or an impossible name."""
    try:
        return Path(os.path.realpath(path))
    except (OSError, ValueError):
        return path.absolute()


def with_data(file: Path) -> Iterator[Path]:
    """A file, and those that hold its voxels or its header."""
    yield file
    with suppress(OSError, ValueError):  # The file's reader will say what is wrong with it.
        if pair := _PAIR.fullmatch(file.name):
            suffixes = (*_PAIR_SUFFIXES, *map(str.upper, _PAIR_SUFFIXES))
            parts = (file.with_name(pair[1] + suffix) for suffix in suffixes)
            yield from (part for part in parts if part != file and part.is_file())
        elif file.suffix.lower() in _TEXT_HEADERS and file.is_file():
            yield from _detached(file)


def _detached(header: Path) -> list[Path]:
    """NRRD and MetaImage alike name one file, a numbered series, or a list on the lines below."""
    with header.open("rb") as stream:
        text = stream.read(_HEADER_BYTES)
    if text.startswith(b"NRRD"):
        text = re.split(rb"\n\r?\n", text, maxsplit=1)[0]
    if not (field := _DATA_FILE.search(text)):
        return []
    value = os.fsdecode(field[1].strip())
    if value.upper() == "LOCAL":
        return []
    if re.fullmatch(r"LIST(\s.*)?", value):
        names = [os.fsdecode(line.strip()) for line in text[field.end() :].splitlines()]
    elif numbered := _NUMBERED.fullmatch(value):
        pattern = "*[0-9]".join(map(glob.escape, numbered.groups()))
        names = sorted(glob.glob(pattern, root_dir=header.parent))  # noqa: PTH207 (may be absolute)
    else:
        names = [value]
    return [header.parent / name for name in names if name]
