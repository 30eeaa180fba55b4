"""Label images from users: onto the CT's grid, and from a lung mask to right and left."""

import numpy as np
import SimpleITK as sitk

from EmphysemaSVMLib.arrays import Array
from EmphysemaSVMLib.ct.lungs import split_sides
from EmphysemaSVMLib.ct.volume import Grid, Volume, check_layout
from EmphysemaSVMLib.errors import EmphysemaSVMError

_AERATED_HU = -400
_MIN_AERATED_SHARE = 0.4


def on_grid(labels: sitk.Image, grid: Grid) -> Array:
    """The oriented array of `labels` on `grid`, matched by position in the patient."""
    check_layout(labels.GetSize(), labels.GetNumberOfComponentsPerPixel())
    if len(grid.size) == 2 and labels.GetSize()[2:] == (1,):
        labels = labels[:, :, 0]  # Slicer saves the segments of a 2D image as one 3D slice
    if labels.GetDimension() != len(grid.size):
        raise EmphysemaSVMError(
            f"The labels are {labels.GetDimension()}D but the CT is {len(grid.size)}D."
        )
    if Grid.of(labels) != grid:
        nearest = sitk.Transform(), sitk.sitkNearestNeighbor
        labels = sitk.Resample(
            labels, grid.size, *nearest, grid.origin, grid.spacing, grid.direction
        )
    return grid.to_array(labels).copy()


def lungs_from_mask(mask: sitk.Image, volume: Volume) -> Array:
    """Right (1) and left (2) from any non-zero voxels. Sides come from where the voxels lie."""
    inside = on_grid(mask, volume.grid) > 0
    if not inside.any():
        raise EmphysemaSVMError("The lung mask misses the lungs: it is empty or outside the CT.")
    aerated = np.mean(volume.hu[inside] < _AERATED_HU)
    if aerated < _MIN_AERATED_SHARE:
        raise EmphysemaSVMError(
            f"The lung mask misses the lungs: only {aerated:.0%} of it lies on aerated tissue. "
            "Check that it belongs to this CT."
        )
    return split_sides(inside, volume.hu, volume.grid.spacing_mm)


def bounding_box(mask: Array, margins: tuple[int, ...]) -> tuple[slice, ...]:
    """Around the non-zero elements, of which there must be some."""
    box: list[slice] = []
    for axis, margin in enumerate(margins):
        others = tuple(other for other in range(mask.ndim) if other != axis)
        filled = np.flatnonzero(mask[tuple(box)].max(axis=others))
        box.append(
            slice(max(filled[0] - margin, 0), min(filled[-1] + 1 + margin, mask.shape[axis]))
        )
    return tuple(box)
