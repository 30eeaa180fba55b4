"""The DICOM files that a volume was loaded from, for DICOM contours to refer to."""

from pathlib import Path

import numpy as np
import slicer

from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.scene.images import grid_of
from EmphysemaSVMLib.scene.nodes import Node

_POSITION_TAG = "0020,0032"


def instances_of(volume: Node | None) -> list[str]:
    """The volume's DICOM instance UIDs. Empty unless it came from the DICOM database."""
    if volume is None or not getattr(slicer, "dicomDatabase", None):
        return []
    return list(dict.fromkeys((volume.GetAttribute("DICOM.instanceUIDs") or "").split()))


def dicom_sources(volume: Node) -> list[Path]:
    uids = instances_of(volume)
    files = [Path(slicer.dicomDatabase.fileForInstance(uid)) for uid in uids]
    if not files or not all(file.is_file() for file in files):
        raise EmphysemaSVMError(
            "This CT's files are no longer in the DICOM database. Import them again, or leave the "
            "DICOM files out."
        )
    if not all(_begins_a_slice(uid, volume) for uid in (uids[0], uids[-1])):
        raise EmphysemaSVMError(
            "This CT was moved or cropped after it was loaded, so DICOM contours would not fit "
            "its images. Load it again, or leave them out."
        )
    return files


def _begins_a_slice(uid: str, volume: Node) -> bool:
    """A volume keeps its list of instances when a transform is hardened into it."""
    try:
        x, y, z = map(float, slicer.dicomDatabase.instanceValue(uid, _POSITION_TAG).split("\\"))
    except ValueError:
        # A multi-frame image states its positions elsewhere, so it is not checked here.
        return True
    grid = grid_of(volume)
    index = np.rint(grid.index_at([x, y, z]))
    return bool(not index[:2].any() and 0 <= index[2] < grid.size[2])
