"""Segments and lung masks as other programs save them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from EmphysemaSVMLib.anatomy.lung_mask import LungMask, merged
from EmphysemaSVMLib.core.errors import EmphysemaSVMError, as_path
from EmphysemaSVMLib.core.grid import check_layout
from EmphysemaSVMLib.io.files import explained
from EmphysemaSVMLib.io.images import nifti_extensions, read_image

_ORGAN_FILE = re.compile(r"([^.].*?)(\.seg)?\.(nii(\.gz)?|nrrd|nhdr|mha|mhd)", re.IGNORECASE)
_CARET_LABEL = re.compile(r'<Label [^>]*?Key="(\d+)"[^>]*>(?:<!\[CDATA\[)?(.*?)(?:\]\]>)?</Label>')


def read_lung_mask(path: str | Path) -> LungMask:
    """Read a labelmap, a .seg.nrrd, or a folder with a file for each organ, for `detect`."""
    path = as_path("The lung mask", path)
    with explained("read", path):
        files = sorted(path.iterdir()) if path.is_dir() else None
    if files is not None:
        organs = {file: name[1] for file in files if (name := _ORGAN_FILE.fullmatch(file.name))}
        if not organs:
            raise EmphysemaSVMError(f"{path} holds no NIfTI, NRRD or MetaImage file of a lung.")
        return merged(organs, _one_organ)
    image = read_image(path, layered=True)
    if names := segment_names(image):
        return merged(names, partial(segment_mask, image))
    check_layout(image.GetSize(), image.GetNumberOfComponentsPerPixel())
    return LungMask(image, _header_names(path, image))


@dataclass(frozen=True)
class Labels:
    """Corrected labels: numbered as in labels.nrrd, or segments with names."""

    names: dict[Any, str]
    segment: Callable[[Any], sitk.Image]
    numbered: sitk.Image | None = None
    """Used if there are no names."""


def read_labels(path: str | Path) -> Labels:
    """Read an edited labels.nrrd or emphysema.seg.nrrd, for `measure`."""
    image = read_image(as_path("The labels", path), layered=True)
    return Labels(segment_names(image), partial(segment_mask, image), image)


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


def segment_names(image: sitk.Image) -> dict[int, str]:
    """By their place in a .seg.nrrd file. A plain labelmap has none."""
    keys = takewhile(image.HasMetaDataKey, (f"Segment{n}_Name" for n in count()))
    return dict(enumerate(map(image.GetMetaData, keys)))


def segment_mask(image: sitk.Image, index: int) -> sitk.Image:
    """One segment of a .seg.nrrd file. Older files give each a layer, and state neither field."""

    def field(name: str, default: int) -> int:
        key = f"Segment{index}_{name}"
        return int(image.GetMetaData(key)) if image.HasMetaDataKey(key) else default

    try:
        layered = image.GetNumberOfComponentsPerPixel() > 1
        layer = sitk.VectorIndexSelectionCast(image, field("Layer", index)) if layered else image
        return layer == field("LabelValue", 1)
    except (ValueError, TypeError, OverflowError, RuntimeError) as error:
        name = segment_names(image)[index]
        raise EmphysemaSVMError(f'Segment "{name}" has a bad layer or label value.') from error
