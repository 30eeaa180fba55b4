"""Voxels with no value (NaN or infinite): padding, specks to fill, or too many to make up."""

import math

import numpy as np
from scipy import ndimage

from EmphysemaSVMLib.core.arrays import Array, Mask, Spacing
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.outline import PADDING_CEILING_HU, aerated, in_body
from EmphysemaSVMLib.core.progress import in_threads

MISSING = np.iinfo(np.int16).min
"""Marks such a voxel among whole Hounsfield units. As it stands, it counts as padding."""

_MIN_PADDING_PIXELS = 16  # Scattered voxels do not join up into a piece this large.
_MAX_SCATTERED_SHARE = 0.1  # Filling more of the body than this changes the texture.
_MAX_LOST_ML = 2.0  # This is under 0.1% of the lungs.
_MIN_LUNG_MM2 = 2000  # The trachea and gullet cover less of a slice than this.
_CELL_MM = 3.0  # Padding is wide, so a coarse copy shows what it hides.
_NEIGHBOURS = np.array([(0, -1), (0, 1), (-1, 0), (1, 0)])


def fill_missing(hu: Array, spacing_mm: Spacing, padding_hu: int) -> None:
    """Replace each MISSING in place. Raises where that would be making up anatomy."""
    body, scattered, lost = np.sum(in_threads(_fill_plane, list(hu)), axis=0)
    if scattered > _MAX_SCATTERED_SHARE * body:
        raise _refusal(f"{scattered / body:.0%} of the body")
    rows, columns = (max(1, round(_CELL_MM / mm)) for mm in spacing_mm[1:])
    coarse = hu[:, ::rows, ::columns]
    padding, lung = coarse == MISSING, aerated(coarse) & in_body(coarse)
    blank = padding.all(axis=(1, 2))
    has_lung = lung.sum(axis=(1, 2)) * rows * columns * math.prod(spacing_mm[1:]) > _MIN_LUNG_MM2
    if (ndimage.binary_dilation(blank) & has_lung).any():
        raise _refusal("whole slices of the chest")
    lost += np.count_nonzero(_between(padding, lung)) * rows * columns
    if (lost_ml := lost * math.prod(spacing_mm) / 1000) > _MAX_LOST_ML:
        raise _refusal(f"a block of {lost_ml:,.0f} mL or more inside the body")
    np.maximum(hu, padding_hu, out=hu)


def _refusal(where: str) -> EmphysemaSVMError:
    return EmphysemaSVMError(
        f"The image has NaN or infinite values in {where}, which is too much to fill in. "
        "Use the original CT."
    )


def _fill_plane(plane: Array) -> tuple[int, int, int]:
    """Fill all but the padding. Counts the body's pixels: all, missing, and far from any value."""
    missing = plane == MISSING
    body = in_body(plane)
    rows, columns = np.nonzero(missing & ~_padding(missing))
    places = rows[:, None] + _NEIGHBOURS[:, 0] + 1, columns[:, None] + _NEIGHBOURS[:, 1] + 1
    around = np.pad(plane, 1, constant_values=MISSING)[places]
    known = around > PADDING_CEILING_HU
    count = known.sum(axis=1)
    mean = np.rint((around * known).sum(axis=1) / count.clip(1))
    plane[rows, columns] = np.where(count > 0, mean, around.max(axis=1))
    far = plane[rows, columns] == MISSING
    if far.any():
        nearest = ndimage.distance_transform_edt(missing, None, False, True)
        at = rows[far], columns[far]
        plane[at] = plane[nearest[0][at], nearest[1][at]]
    inside = body[rows, columns]
    # By chance a few scattered pixels have no neighbour; a block has them side by side.
    block = np.zeros_like(missing)
    block[rows, columns] = far & inside
    lost = block[:-1, :-1] & block[1:, :-1] & block[:-1, 1:] & block[1:, 1:]
    return int(body.sum()), int(inside.sum()), int(lost.sum())


def _padding(missing: Mask) -> Mask:
    """The large pieces that reach the edge of the slice."""
    pieces, count = ndimage.label(missing)
    at_edge = np.zeros(count + 1, bool)
    at_edge[pieces[[0, -1]]] = at_edge[pieces[:, [0, -1]]] = True
    large = np.bincount(pieces[missing], minlength=count + 1) >= _MIN_PADDING_PIXELS
    return (at_edge & large)[pieces]


def _between(padding: Mask, lung: Mask) -> Mask:
    """Padding with lung at both ends along some axis. A field of view is convex, so it has none."""
    found = np.zeros_like(padding)
    for axis in range(3):
        gaps, ends = np.moveaxis(padding, axis, 0), np.moveaxis(lung, axis, 0)
        both = gaps.copy()
        for order in (range(len(gaps)), reversed(range(len(gaps)))):
            after_lung = np.zeros(gaps.shape[1:], bool)
            for index in order:
                after_lung = ends[index] | (after_lung & gaps[index])
                both[index] &= after_lung
        found |= np.moveaxis(both, 0, axis)
    return found
