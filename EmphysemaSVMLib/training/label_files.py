"""The segments in a .seg.nrrd file or a plain labelmap."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from EmphysemaSVMLib.core.classes import EMPHYSEMA, MAX_CLASSES, NORMAL, RESULT_TAG, recognise
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.emphysema.model import bundled_model
from EmphysemaSVMLib.io.images import read_image
from EmphysemaSVMLib.io.segment_files import segment_mask, segment_names

Found = Iterator[tuple[str, str | None, sitk.Image]]


def read_segments(path: Path) -> Found:
    """Each segment's name or label value, the class that this suggests, and its mask."""
    image = read_image(path, layered=True)
    return _named(image) if segment_names(image) else _numbered(image, path)


def _named(image: sitk.Image) -> Found:
    for index, name in segment_names(image).items():
        mask, tags = segment_mask(image, index), f"Segment{index}_Tags"
        # A result lists every class of its model, found or not; the user left none of them empty.
        is_result = image.HasMetaDataKey(tags) and RESULT_TAG in image.GetMetaData(tags)
        if not is_result or sitk.GetArrayViewFromImage(mask).any():
            yield name, recognise(name), mask


def _numbered(image: sitk.Image, path: Path) -> Found:
    """As in labels.nrrd. If nothing is above 2, that is emphysema of no particular subtype."""
    values = np.unique(sitk.GetArrayViewFromImage(image))
    values = values[values != 0]
    if not len(values):
        raise EmphysemaSVMError(f"The labelmap {path.name} is empty.")
    if len(values) > MAX_CLASSES or (values % 1).any() or image.GetNumberOfComponentsPerPixel() > 1:
        raise EmphysemaSVMError(
            f"{path.name} is not a labelmap: it must hold at most {MAX_CLASSES} whole values."
        )
    names = dict(enumerate(bundled_model().classes if values[-1] > 2 else (NORMAL, EMPHYSEMA), 1))
    for value in map(int, values):
        yield str(value), names.get(value), image == value
