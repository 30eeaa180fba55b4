"""The files of a study: in a folder, in a zip, or alone."""

import os
import shutil
import stat
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.io.files import explained

MAX_FILES = 100_000
MAX_UNPACKED_BYTES = 16 * 2**30
SUFFIXES = (".dcm", ".ima")

_ZIP = b"PK"
# Old files have no preamble, and start with their first group.
_BARE_DICOM = (b"\x02\0", b"\x08\0")


def is_study(path: Path) -> bool:
    """Whether `path` is a folder, a zip or a DICOM file."""
    with explained("read", path):
        return path.is_dir() or _start(path).startswith(_ZIP) or is_dicom(path)


def is_dicom(file: Path) -> bool:
    start = _start(file)
    return start[128:] == b"DICM" or (start[:2] in _BARE_DICOM and start[3:4] == b"\0")


@contextmanager
def study_files(path: Path) -> Iterator[list[Path]]:
    """Every file that could belong to the study. A zip stays unpacked until the block ends."""
    with explained("read", path):
        is_folder = path.is_dir()
        is_zip = not is_folder and _start(path).startswith(_ZIP) and not is_dicom(path)
    if is_zip:
        with private_folder() as folder:
            yield _unpack(path, folder)
    else:
        yield _walk(path) if is_folder else [path]


@contextmanager
def private_folder() -> Iterator[Path]:
    """A temporary folder that only this user can open, since it holds a patient's images."""
    with explained("write to", Path(tempfile.gettempdir())):
        folder = tempfile.TemporaryDirectory(prefix="emphysema-svm-")
    with folder:
        yield Path(folder.name)


def _start(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(132)


def _is_litter(name: str) -> bool:
    return name == "__MACOSX" or name.startswith("._")


def _walk(folder: Path) -> list[Path]:
    def stop(error: OSError) -> None:
        raise error

    files: list[Path] = []
    with explained("read", folder):
        for parent, folders, names in os.walk(folder, onerror=stop):
            folders[:] = [name for name in folders if not _is_litter(name)]
            found = (Path(parent, name) for name in names if not _is_litter(name))
            files += (file for file in found if stat.S_ISREG(file.stat().st_mode))
            _check_count(folder, len(files))
    return sorted(files)


def _check_count(path: Path, count: int) -> None:
    if count > MAX_FILES:
        raise EmphysemaSVMError(
            f"{path} holds more files than the limit of {MAX_FILES:,}. Give one study."
        )


def _unpack(path: Path, folder: Path) -> list[Path]:
    """Unpack under numbered names, since a member's own may name the patient or leave `folder`."""
    files: list[Path] = []
    parents: dict[PurePosixPath, int] = {}
    try:
        with explained(f"unpack {path} into", folder.parent), zipfile.ZipFile(path) as archive:
            _check_members(path, archive.infolist())
            for member in archive.infolist():
                name = PurePosixPath(member.filename.replace("\\", "/"))
                if member.is_dir() or any(map(_is_litter, name.parts)):
                    continue
                parent = folder / str(parents.setdefault(name.parent, len(parents)))
                parent.mkdir(exist_ok=True)
                suffix = SUFFIXES[0] if name.suffix.lower() in SUFFIXES else ""
                files.append(parent / f"{len(files)}{suffix}")
                with archive.open(member) as source, files[-1].open("wb") as target:
                    shutil.copyfileobj(source, target)
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError):
        raise EmphysemaSVMError(f"Cannot read {path}: the zip is truncated or damaged.") from None
    return files


def _check_members(path: Path, members: list[zipfile.ZipInfo]) -> None:
    """zipfile stops at a member's stated size, so the stated sizes bound what is written."""
    _check_count(path, len(members))
    if (size := sum(member.file_size for member in members)) > MAX_UNPACKED_BYTES:
        raise EmphysemaSVMError(
            f"{path} unpacks to {size / 2**30:.1f} GiB; the limit is "
            f"{MAX_UNPACKED_BYTES / 2**30:g} GiB. Zip only the chest series."
        )
    if any(member.flag_bits & 1 for member in members):
        raise EmphysemaSVMError(f"{path} needs a password. Unpack it, and give the folder.")
    # zipfile expands the other methods with no bound on memory.
    if {member.compress_type for member in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise EmphysemaSVMError(
            f"{path} uses an unusual zip compression. Unpack it, and give the folder."
        )
