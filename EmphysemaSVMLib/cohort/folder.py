"""Finding the scans in a folder."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import pydicom

from EmphysemaSVMLib.cohort.inputs import files_under, is_hidden, is_image, stem
from EmphysemaSVMLib.cohort.members import Member, folded
from EmphysemaSVMLib.cohort.store import is_output
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.io.dicom.finding import is_dicom
from EmphysemaSVMLib.io.dicom.quiet import quiet
from EmphysemaSVMLib.io.files import explained
from EmphysemaSVMLib.io.inputs import real
from EmphysemaSVMLib.io.sources import ScanFiles


def scans_in(folder: Path, out: Path) -> list[Member]:
    """A scan for each subfolder, zip and image file, unless the folder is one DICOM study."""
    with explained("read", folder):
        children = sorted(
            (
                c
                for c in folder.iterdir()
                if not is_hidden(c.name) and not _leads_back(c, folder, out)
            ),
            key=lambda child: child.name,
        )
        # A link that leads nowhere may be a scan that is gone, so it gets its failed row.
        broken = [c for c in children if not os.path.exists(c)]  # noqa: PTH110 (never raises)
        present = [child for child in children if child not in broken]
        folders = [c for c in present if c.is_dir() and not _only_output(c, out)]
        files = [child for child in present if not child.is_dir()]
    images = [file for file in files if is_image(file)]
    loose = {file: uid for file in files if not is_image(file) and (uid := _study([file]))}
    if not images and (loose or any(file.name.upper() == "DICOMDIR" for file in files)):
        studies = {*loose.values(), *(_study(files_under(each, out)) for each in folders)}
        if len(studies - {""}) == 1:
            return [Member(folder.name, ScanFiles(folder), folder.name)]
    if len(set(loose.values())) < len(loose):
        raise EmphysemaSVMError(
            f"{folder} holds loose DICOM slices beside other scans. Give each study a subfolder."
        )
    names = {each: each.name for each in folders} | {f: stem(f) for f in (*images, *loose, *broken)}
    if not names:
        raise EmphysemaSVMError(f"{folder} holds no scans: no subfolders, zips or image files.")
    uses = Counter(map(folded, names.values()))
    return [
        Member(
            names[child] if uses[folded(names[child])] == 1 else child.name,
            ScanFiles(_source(child, out) if child in folders else child),
            child.name,
        )
        for child in children
        if child in names
    ]


def _leads_back(child: Path, folder: Path, out: Path) -> bool:
    """Whether `child` leads to the results, or loops back to the cohort's own folder."""
    return real(child) == out or real(folder).is_relative_to(real(child))


def _only_output(folder: Path, out: Path) -> bool:
    return is_output(folder) or (folder in out.parents and not any(files_under(folder, out)))


def _source(folder: Path, out: Path) -> Path:
    """An image file beside DICOM is more likely a mask than the scan."""
    files = list(files_under(folder, out))
    images = [file for file in files if is_image(file)]
    return images[0] if len(images) == 1 and not _study(files) else folder


def _study(files: Iterable[Path]) -> str:
    """The study UID of the first file that has one."""
    for file in files:
        try:
            if file.is_file() and is_dicom(file):
                with quiet():
                    header = pydicom.dcmread(file, stop_before_pixels=True, force=True)
                    return str(header.StudyInstanceUID)
        except Exception:  # A stray or damaged file can fail in any way, and is skipped.
            continue
    return ""
