"""The fill beyond a scanner's field of view, where it could pass for tissue."""

import numpy as np
from scipy import ndimage

from EmphysemaSVMLib.core.arrays import Array

PADDING_HU = -2048

_TISSUE_ABOVE_HU = -850
_CORNER_PX = 4


def darken_padding(plane: Array) -> None:
    """Give a bright, constant fill that reaches the corners the usual dark value, in place."""
    ends = np.s_[:_CORNER_PX], np.s_[-_CORNER_PX:]
    corners = [plane[rows, columns] for rows in ends for columns in ends]
    fills = [c.flat[0] for c in corners if c.flat[0] > _TISSUE_ABOVE_HU and (c == c.flat[0]).all()]
    if len(fills) < 2 or len(set(fills)) > 1:
        return
    pieces, _ = ndimage.label(plane == fills[0])
    reached = pieces[[0, 0, -1, -1], [0, -1, 0, -1]]
    plane[np.isin(pieces, reached[reached > 0])] = PADDING_HU
