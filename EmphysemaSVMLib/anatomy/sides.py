"""Tell the right lung from the left."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from EmphysemaSVMLib.anatomy.coarse import Coarse
from EmphysemaSVMLib.core.arrays import Mask
from EmphysemaSVMLib.core.morphology import Pieces, between, convex_hull, dilate

RIGHT = 1
LEFT = 2
SIDES = ("right", "left")

_MIDLINE_BLUR_MM = 8.0
# A column this far off centre is as poor a midline as the one fullest of lung.
_MIDLINE_PULL_MM = 150.0
_STRAY_SHARE = 0.02  # A side with less of the lungs than this has none.
_SEAM_REACH_MM = 70.0
# This is the cost per cell at full reach. Crossing a cell of air costs about 1.
_SEAM_DRIFT_COST = 0.08
_SEAM_STEP_COST = 0.03
_MIN_JOINED_LUNG_MM2 = 800.0
# A neck is measured as the cut's length over the square root of the area that it cuts off.
_MAX_NECK = 0.6


def find_midline(lungs: Mask, body: Mask, coarse: Coarse) -> float:
    """The column with least lung near the middle of the trunk."""
    levels = lungs.any(axis=(1, 2))
    trunk = between(body[levels] | lungs[levels], 1).sum(axis=(0, 1))
    columns = np.arange(len(trunk))
    off_centre_mm = (columns - np.average(columns, weights=trunk)) * coarse.spacing_mm[2]
    counts = lungs.sum(axis=(0, 1)).astype(float)
    profile = ndimage.gaussian_filter1d(counts, _MIDLINE_BLUR_MM / coarse.spacing_mm[2])
    profile /= profile.max()
    cost = profile + np.abs(off_centre_mm) / _MIDLINE_PULL_MM
    on_right = counts[: cost.argmin()].sum() / counts.sum()
    if min(on_right, 1 - on_right) < _STRAY_SHARE and np.interp(0, off_centre_mm, profile) > 0.5:
        # One lung fills the field, so the middle of what is in view is not the trunk's.
        cost[off_centre_mm * _hollow_side(lungs[levels]) < 0] = np.inf
    return float(cost.argmin())


def _hollow_side(lung: Mask) -> float:
    """Positive if the heart and the spine have hollowed this lung from the patient's left."""
    outline = convex_hull(lung)
    columns, widths = np.arange(lung.shape[2]), outline.sum(axis=1)
    middles = widths @ columns / np.maximum(widths.sum(axis=1), 1)
    return float(np.sum((outline & ~lung).sum(axis=1) * (columns - middles[:, None])))


def is_a_glimpse(lung: Mask, lungs: Mask, edge: Mask) -> bool:
    """Whether the edge of the field leaves too little of this lung to say anything of it."""
    is_small = np.count_nonzero(lung) < _STRAY_SHARE * np.count_nonzero(lungs)
    return bool(is_small and (dilate(lung, 3) & edge).any())


def left_half(lungs: Mask, midline: float, coarse: Coarse) -> Mask:
    """The cells, of lung or not, that belong to the patient's left.

    A piece of lung goes whole to the side that holds most of it, unless it is two lungs that
    meet at a narrow neck.
    """
    left = np.arange(lungs.shape[2]) > _seam(lungs, midline, coarse)[..., None]
    pieces = Pieces(lungs)
    on_left = pieces.count(left)
    lesser = np.minimum(on_left, pieces.size - on_left)
    cut = pieces.count(left & dilate(lungs & ~left))
    joined = (lesser * coarse.cell_mm2 > _MIN_JOINED_LUNG_MM2) & (cut < _MAX_NECK * lesser**0.5)
    whole = pieces.select(~joined)
    return (left & ~whole) | (whole & pieces.select(2 * on_left > pieces.size))


def _seam(lungs: Mask, midline: float, coarse: Coarse) -> NDArray[np.intp]:
    """For each slice and row, the column of the front-to-back path that crosses least air."""
    offset = np.abs(np.arange(lungs.shape[2]) - midline) * coarse.spacing_mm[2] / _SEAM_REACH_MM
    near = np.flatnonzero(offset <= 1)
    # Squaring lets a junction line that is too faint to part the lungs still attract the path.
    airiness = (np.minimum(coarse.hu[..., near], -300) / np.float32(1000)) ** 2
    cost = lungs[..., near] * airiness + _SEAM_DRIFT_COST * offset[near]
    return near[_cheapest_paths(cost)]


def _cheapest_paths(cost: NDArray[np.float64]) -> NDArray[np.intp]:
    """Dynamic programming down the rows of all slices at once."""
    slices, rows, width = cost.shape
    steps = np.array([0, -1, 1, -2, 2])
    sources = (np.arange(width)[:, None] + steps).clip(0, width - 1)
    step_cost = _SEAM_STEP_COST * steps**2
    total = np.zeros((slices, width))
    came_by = np.empty(cost.shape, np.int8)
    for row in range(rows):
        options = total[:, sources] + step_cost
        came_by[:, row] = best = options.argmin(axis=2)
        total = np.take_along_axis(options, best[..., None], 2)[..., 0] + cost[:, row]
    path = np.empty((slices, rows), np.intp)
    column = total.argmin(axis=1)
    for row in reversed(range(rows)):
        path[:, row] = column
        column = sources[column, came_by[np.arange(slices), row, column]]
    return path
