"""How far lung lies from the pleura."""

from functools import lru_cache

import numpy as np
from scipy import ndimage
from scipy.sparse import csr_array

from EmphysemaSVMLib.core import resampling
from EmphysemaSVMLib.core.arrays import Array, Floats
from EmphysemaSVMLib.core.morphology import bounding_box

_CELL_MM = 2.0
_FISSURE_REACH_MM = 20.0


def depth_mm(lungs: Array, spacing_mm: tuple[float, ...]) -> Floats:
    """How far each pixel of one slice lies from its lung's outer border."""
    steps = [max(round(_CELL_MM / step_mm), 1) for step_mm in spacing_mm]
    cells = lungs[:: steps[0], :: steps[1]]
    # Where the right and left lungs touch, their labels add up to 3, and there is pleura too.
    inside = (cells > 0) & (np.roll(cells, 1, axis=1) + cells != 3)
    # A vessel or nodule that the mask left out has no pleura.
    gaps, _ = ndimage.label(np.pad(~inside, 1, constant_values=True))
    depth = ndimage.distance_transform_edt(gaps != 1, np.multiply(steps, spacing_mm))
    rows, columns = map(_from_cells, lungs.shape, steps)
    return resampling.apply(rows, columns, depth[1:-1, 1:-1])


def fissure_mm(lobes: Array, pixel_mm: float) -> Floats | float:
    """How far each pixel of a slice lies from where two lobes meet. Far away it is infinite."""
    meeting = np.zeros(lobes.shape, bool)
    for one, other in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
        meeting[one] |= (lobes[one] != lobes[other]) & (lobes[one] > 0) & (lobes[other] > 0)
    if not meeting.any():
        return np.inf
    distance = np.full(lobes.shape, np.inf, np.float32)
    box = bounding_box(meeting, (round(_FISSURE_REACH_MM / pixel_mm),) * 2)
    distance[box] = ndimage.distance_transform_edt(~meeting[box], pixel_mm)
    return distance


@lru_cache(8)
def _from_cells(length: int, step: int) -> csr_array:
    pixels = np.arange(length, dtype=float)
    return resampling.linear(pixels[::step], pixels)
