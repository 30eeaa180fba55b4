"""The rim of lung that lies along the pleura."""

import numpy as np
from scipy import ndimage

from EmphysemaSVMLib.arrays import Array, Mask

_CELL_MM = 2.0


def subpleural(lungs: Array, spacing_mm: tuple[float, ...], depth_mm: float) -> Mask:
    """The pixels of one slice within `depth_mm` of either lung's outer border."""
    steps = [max(round(_CELL_MM / step_mm), 1) for step_mm in spacing_mm]
    cells = lungs[:: steps[0], :: steps[1]]
    inside = (cells > 0) & (np.roll(cells, 1, axis=1) + cells != 3)  # where the two lungs touch
    # A vessel or nodule that the mask left out has no pleura.
    gaps, _ = ndimage.label(np.pad(~inside, 1, constant_values=True))
    depth = ndimage.distance_transform_edt(gaps != 1, np.multiply(steps, spacing_mm))[1:-1, 1:-1]
    rows, columns = (np.arange(n) // step for n, step in zip(lungs.shape, steps, strict=True))
    return (depth <= depth_mm)[rows][:, columns]
