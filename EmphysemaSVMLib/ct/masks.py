"""Label images from users: onto the CT's grid, and from a lung mask to right and left."""

from itertools import product

import numpy as np
import SimpleITK as sitk

from EmphysemaSVMLib.arrays import Array
from EmphysemaSVMLib.ct.lungs import LEFT, RIGHT, split_sides
from EmphysemaSVMLib.ct.volume import Box, Grid, Volume, check_layout
from EmphysemaSVMLib.errors import EmphysemaSVMError

_AERATED_HU = -400
_MIN_AERATED_SHARE = 0.4
_MAX_PARTS = 40
_ONE_SIDED_SHARE = 0.9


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
