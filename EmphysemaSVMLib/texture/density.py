"""The spread of a tile's Hounsfield units."""

import numpy as np

from EmphysemaSVMLib.arrays import Floats, Mask

_PERCENTILES = (1, 5, 15, 30, 50, 75)
NAMES = tuple(f"percentile_{p}" for p in _PERCENTILES)


def compute(hu: Floats, mask: Mask) -> Floats:
    """Percentiles (n, len(NAMES)) of the masked pixels of tiles (n, height, width)."""
    ranked = np.sort(np.where(mask, hu, np.float32(4096)).reshape(len(hu), -1), axis=1)
    last = np.maximum(np.count_nonzero(mask, axis=(1, 2)) - 1, 0)
    ranks = np.rint(last[:, None] * np.array(_PERCENTILES) / 100).astype(np.intp)
    return np.take_along_axis(ranked, ranks, axis=1)
