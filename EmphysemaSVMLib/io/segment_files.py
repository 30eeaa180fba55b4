"""Segments and lung masks as other programs save them."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import count, takewhile
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from EmphysemaSVMLib.anatomy.lung_mask import LungMask, merged
from EmphysemaSVMLib.core.classes import RESULT_TAG
from EmphysemaSVMLib.core.errors import EmphysemaSVMError, as_path, require_type
from EmphysemaSVMLib.core.grid import check_layout
from EmphysemaSVMLib.core.segments import Labels
from EmphysemaSVMLib.io.dicom.contours import read_contours
from EmphysemaSVMLib.io.dicom.finding import is_dicom
from EmphysemaSVMLib.io.files import explained
from EmphysemaSVMLib.io.images import nifti_extensions, read_image

_ORGAN_FILE = re.compile(r"([^.].*?)(\.seg)?\.(nii(\.gz)?|nrrd|nhdr|mha|mhd)", re.IGNORECASE)
_CARET_LABEL = re.compile(r'<Label [^>]*?Key="(\d+)"[^>]*>(?:<!\[CDATA\[)?(.*?)(?:\]\]>)?</Label>')


def read_lung_mask(path: str | Path) -> LungMask | Labels:
    """Read a labelmap, named segments, or a folder with a file for each organ, for `detect`.

    DICOM contours stay as they are until they meet their CT.
    """
    path = as_path("The lung mask", path)
    if organs := {f: name[1] for f in _children(path) if (name := _ORGAN_FILE.fullmatch(f.name))}:
        return merged(organs, _one_organ)
    labels = read_labels(path)
    if (image := labels.numbered) is None:
        return labels
    if labels.names:
        return merged(labels.names, partial(_segment, image))
    check_layout(image.GetSize(), image.GetNumberOfComponentsPerPixel())
    return LungMask(image, _header_names(path, image))


def read_labels(path: str | Path, classes: Mapping[str, str] | None = None) -> Labels:
    """Read a labelmap, a .seg.nrrd, an RTSTRUCT or a DICOM SEG, for `measure`.

    `classes` gives the class, or "skip", for a segment's name or a label's value.
    """
    path = as_path("The labels", path)
    require_type("classes", classes, Mapping | None, "a dictionary from names to classes")
    assigned = {str(name): str(kind) for name, kind in (classes or {}).items()}
    with explained("read", path):
        if path.is_dir() or is_dicom(path):
            return replace(read_contours(_only_dicom(path)), classes=assigned)
    image = read_image(path, layered=True)
    keys = takewhile(image.HasMetaDataKey, (f"Segment{n}_Name" for n in count()))
    names = dict(enumerate(map(image.GetMetaData, keys)))
    results = [index for index in names if RESULT_TAG in _field(image, index, "Tags", "")]
    return Labels(names, lambda index, _: _segment(image, index), image, assigned, results)


def _children(path: Path) -> list[Path]:
    with explained("read", path):
        return sorted(path.iterdir()) if path.is_dir() else []


def _only_dicom(path: Path) -> Path:
    """Archives put each RTSTRUCT or SEG in a folder of its own."""
    files = [file for file in _children(path) if file.is_file() and is_dicom(file)]
    if path.is_dir() and len(files) != 1:
        raise EmphysemaSVMError(
            f"{path} holds no NIfTI, NRRD or MetaImage file of a lung, nor just one RTSTRUCT or "
            "SEG. Give the file itself."
        )
    return files[0] if files else path


def _one_organ(file: Path) -> sitk.Image:
    image = read_image(file)
    values = sitk.GetArrayViewFromImage(image)
    if values.min() < -0.5:
        raise EmphysemaSVMError(f"{file} is not a mask. Give a folder of masks only, or one file.")
    return image > 0.5 if values.dtype.kind == "f" else image


def _header_names(path: Path, image: sitk.Image) -> dict[int, str]:
    """TotalSegmentator keeps a table of all its names in the header, used or not."""
    table = _CARET_LABEL.findall(nifti_extensions(path).decode(errors="replace"))
    if not table:
        return {}
    planes = sitk.GetArrayViewFromImage(image)
    used = {round(value) for plane in planes for value in np.unique(plane[plane > 0.5]).tolist()}
    return {int(key): name for key, name in table if int(key) in used}


def _field(image: sitk.Image, index: int, name: str, default: object) -> str:
    key = f"Segment{index}_{name}"
    return image.GetMetaData(key) if image.HasMetaDataKey(key) else str(default)


def _segment(image: sitk.Image, index: int) -> sitk.Image:
    """One segment of a .seg.nrrd file. Older files give each a layer, and state neither field."""
    try:
        layer = image
        if image.GetNumberOfComponentsPerPixel() > 1:
            layer = sitk.VectorIndexSelectionCast(image, int(_field(image, index, "Layer", index)))
        return layer == int(_field(image, index, "LabelValue", 1))
    except (ValueError, TypeError, OverflowError, RuntimeError) as error:
        name = _field(image, index, "Name", "")
        raise EmphysemaSVMError(f'Segment "{name}" has a bad layer or label value.') from error
