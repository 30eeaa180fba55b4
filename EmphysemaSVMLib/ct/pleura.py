"""The rim of lung that lies along the pleura."""

import numpy as np
from scipy import ndimage

from EmphysemaSVMLib.arrays import Array, Ints, Mask

_CELL_MM = 2.0


class Subpleural:
    """The pixels of one slice within `depth_mm` of either lung's outer border."""

    def __init__(self, lungs: Array, spacing_mm: tuple[float, ...], depth_mm: float) -> None:
        self._steps = steps = [max(round(_CELL_MM / step_mm), 1) for step_mm in spacing_mm]
        cells = lungs[:: steps[0], :: steps[1]]
        inside = (cells > 0) & (np.roll(cells, 1, axis=1) + cells != 3)  # where the lungs touch
        # A vessel or nodule that the mask left out has no pleura.
        gaps, _ = ndimage.label(np.pad(~inside, 1, constant_values=True))
        depth = ndimage.distance_transform_edt(gaps != 1, np.multiply(steps, spacing_mm))
        self._rim = depth[1:-1, 1:-1] <= depth_mm

    def holds(self, rows: Ints, columns: Ints) -> Mask:
        return self._rim[rows // self._steps[0], columns // self._steps[1]]
