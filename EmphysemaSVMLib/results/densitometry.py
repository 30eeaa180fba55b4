"""The standard threshold scores, from a histogram of whole Hounsfield units."""

import numpy as np

from EmphysemaSVMLib.arrays import Array, Ints

HU = np.arange(-4096, 4096)
"""The value of each bin."""


def histogram(hu: Array) -> Ints:
    return np.bincount(hu - np.int16(HU[0]), minlength=len(HU))


def densitometry(counts: Ints) -> dict[str, float | None]:
    """Each figure is None for an empty region."""
    total = counts.sum()
    if not total:
        return dict.fromkeys(("laa950_percent", "laa910_percent", "perc15_hu", "mean_hu"))
    return {
        "laa950_percent": round(float(100 * counts[HU < -950].sum() / total), 3),
        "laa910_percent": round(float(100 * counts[HU < -910].sum() / total), 3),
        "perc15_hu": float(HU[np.searchsorted(counts.cumsum(), 0.15 * total)]),
        "mean_hu": round(float(counts @ HU / total), 2),
    }
