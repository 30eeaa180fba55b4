"""Label images from users: onto the CT's grid, and from a lung mask to right and left."""

import re
from collections.abc import Mapping
from itertools import count, product, takewhile
from typing import TypeVar

import numpy as np
import SimpleITK as sitk

from EmphysemaSVMLib.arrays import Array
from EmphysemaSVMLib.classes import recognise
from EmphysemaSVMLib.ct.lungs import LEFT, RIGHT, split_sides
from EmphysemaSVMLib.ct.volume import Box, Grid, Volume, check_layout
from EmphysemaSVMLib.errors import EmphysemaSVMError

Key = TypeVar("Key")

_AERATED_HU = -400
_MIN_AERATED_SHARE = 0.4
_MAX_PARTS = 40
_ONE_SIDED_SHARE = 0.9
_LUNG_NAME = re.compile("lung|lobe", re.IGNORECASE)
_OTHER_NAME = re.compile(
    "vessel|arter|vein|airway|trachea|bronch|nodule|tumou?r|lesion|liver|brain|thyroid",
    re.IGNORECASE,
)


def on_grid(labels: sitk.Image, grid: Grid) -> Array:
    """The oriented array of `labels` on `grid`, matched by position in the patient."""
    check_layout(labels.GetSize(), labels.GetNumberOfComponentsPerPixel())
    if len(grid.size) == 2 and labels.GetSize()[2:] == (1,):
        labels = labels[:, :, 0]  # Slicer saves the segments of a 2D image as one 3D slice
    if labels.GetDimension() != len(grid.size):
        raise EmphysemaSVMError(
            f"The labels are {labels.GetDimension()}D but the CT is {len(grid.size)}D."
        )
    if Grid.of(labels) == grid:
        return grid.to_array(labels).copy()
    # Resample only where the labels are: a painted segment covers little of its CT.
    to_patient = np.reshape(grid.direction, (len(grid.size), -1)) * grid.spacing
    corners = product(*((-0.5, length - 0.5) for length in labels.GetSize()))
    points = np.array([labels.TransformContinuousIndexToPhysicalPoint(c) for c in corners])
    indices = np.linalg.solve(to_patient, (points - grid.origin).T)
    start = np.floor(indices.min(axis=1)).clip(0, np.subtract(grid.size, 1)).astype(int)
    stop = np.ceil(indices.max(axis=1) + 1).clip(start + 1, grid.size).astype(int)
    piece = sitk.Resample(
        labels, (stop - start).tolist(), sitk.Transform(), sitk.sitkNearestNeighbor,
        (grid.origin + to_patient @ start).tolist(), grid.spacing, grid.direction,
    )  # fmt: skip
    values = sitk.GetArrayViewFromImage(piece)
    stored = np.zeros(grid.size[::-1], values.dtype)
    stored[tuple(map(slice, start, stop))[::-1]] = values
    return np.ascontiguousarray(grid.orient(stored))


def named_as_lungs(names: Mapping[Key, str]) -> list[Key]:
    """The keys of the segments named as lungs or lobes; if none is, all of them."""
    lungs = [
        k for k, name in names.items() if _LUNG_NAME.search(name) and not _OTHER_NAME.search(name)
    ]
    return lungs or list(names)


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


def lung_labelmap(image: sitk.Image) -> tuple[sitk.Image, dict[int, str]]:
    """A label for each lung segment, and the labels' names. Where two overlap, the smaller wins."""
    names = segment_names(image)
    if not names:
        check_layout(image.GetSize(), image.GetNumberOfComponentsPerPixel())
        return image, {}
    # Emphysema is lung too, though a segment of it is cut out of the lungs' own in the same layer.
    tissues = [i for i, name in names.items() if recognise(name) and not _OTHER_NAME.search(name)]
    lungs = dict(enumerate(dict.fromkeys([*named_as_lungs(names), *tissues]), 1))
    if len(lungs) > _MAX_PARTS:
        raise EmphysemaSVMError(
            f"The lung mask has {len(lungs)} segments; the limit is {_MAX_PARTS}. "
            'Put "lung" or "lobe" in the names of those that count.'
        )

    def inside(label: int) -> Array:
        return sitk.GetArrayFromImage(segment_mask(image, lungs[label])).view(bool)

    def precedence(label: int) -> tuple[bool, int]:
        """Tissue fills only the gaps, so that a lobe keeps its emphysema."""
        return lungs[label] not in tissues, -int(np.count_nonzero(inside(label)))

    labels = np.zeros(image.GetSize()[::-1], np.uint8)
    for label in sorted(lungs, key=precedence):
        labels[inside(label)] = label
    labelmap = Grid.of(image).place(sitk.GetImageFromArray(labels))
    return labelmap, {label: names[index] for label, index in lungs.items()}


class LungMask:
    """A user's mask: binary, a label for each lung, or one for each lobe."""

    def __init__(self, mask: sitk.Image, volume: Volume) -> None:
        labels = on_grid(mask, volume.grid)
        inside = labels > 0
        if not inside.any():
            raise EmphysemaSVMError("The lung mask misses the lungs: it is empty or off the CT.")
        values = labels[inside]
        distinct = np.unique(values)
        if len(distinct) > _MAX_PARTS or (distinct % 1).any():
            raise EmphysemaSVMError(
                f"The lung mask is not a labelmap: it must hold at most {_MAX_PARTS} whole values."
            )
        if (aerated := np.mean(volume.hu[inside] < _AERATED_HU)) < _MIN_AERATED_SHARE:
            raise EmphysemaSVMError(
                f"The lung mask misses the lungs: only {aerated:.0%} of it lies on aerated tissue. "
                "Check that it belongs to this CT."
            )
        self.values: list[int] = distinct.astype(int).tolist()
        self.parts = np.zeros(labels.shape, np.uint8)
        """Numbered from 1, in the order of `values`."""
        self.sides = split_sides(inside, volume.hu, volume.grid.spacing_mm)
        """By where the voxels lie, since no numbering of right and left is standard."""
        parts, sides = np.ones(len(values), np.uint8), self.sides[inside]
        for part, value in enumerate(distinct if len(distinct) > 1 else (), 1):
            own = values == value
            parts[own], left = part, np.mean(sides[own] == LEFT)
            if max(left, 1 - left) > _ONE_SIDED_SHARE:  # then the user's border is the better one
                sides[own] = LEFT if left > 0.5 else RIGHT
        self.parts[inside], self.sides[inside] = parts, sides


def bounding_box(mask: Array, margins: tuple[int, ...]) -> Box:
    """Around the non-zero elements, of which there must be some."""
    box: list[slice] = []
    for axis, margin in enumerate(margins):
        others = tuple(other for other in range(mask.ndim) if other != axis)
        filled = np.flatnonzero(mask[tuple(box)].max(axis=others)).tolist()
        box.append(
            slice(max(filled[0] - margin, 0), min(filled[-1] + 1 + margin, mask.shape[axis]))
        )
    return tuple(box)
