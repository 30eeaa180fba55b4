"""Statistics over the masked pixels of many tiles at once."""

from collections.abc import Sequence

import numpy as np

from EmphysemaSVMLib.core.arrays import Floats, Mask

_ABOVE_ALL = np.float32(99)
_LOWEST_HU = -1010
_STEADYING_HU = 40  # Without this offset the logarithm would swing with the noise near air.


def log_tissue(hu: Floats) -> Floats:
    """The log of density above air. A hole then has one depth at any inflation of the lung."""
    return np.log(np.maximum(hu, _LOWEST_HU) + np.float32(1000 + _STEADYING_HU))


def percentiles(values: Floats, mask: Mask, wanted: Sequence[float]) -> Floats:
    """(tile, percentile) of `log_tissue` values or their differences; 0 for an empty tile."""
    ranked = np.where(mask, values, _ABOVE_ALL).reshape(len(values), -1)
    ranked.sort(axis=1)
    count = np.count_nonzero(mask, axis=(1, 2))[:, None]
    ranks = np.rint(np.maximum(count - 1, 0) * np.array(wanted) / 100).astype(np.intp)
    return np.take_along_axis(ranked, ranks, axis=1) * (count > 0)
