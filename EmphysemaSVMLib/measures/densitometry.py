"""The standard threshold scores, from a histogram of whole Hounsfield units."""

import numpy as np

from EmphysemaSVMLib.core.arrays import Array, Ints

HU = np.arange(-4096, 4096)
"""The value of each bin."""
_AIR_HU = -1000  # Air weighs nothing, and each HU above it adds 1 g/L, up to water.


def histogram(hu: Array) -> Ints:
    return np.bincount(hu - np.int16(HU[0]), minlength=len(HU))


def percent_below(counts: Ints, hu: float) -> float | None:
    """The percent of voxels below `hu`. Like the others here, it is None for an empty region."""
    return round(float(100 * counts[HU < hu].sum() / counts.sum()), 3) if counts.any() else None


def percentile_hu(counts: Ints, percent: float) -> float | None:
    rank = percent / 100 * counts.sum()
    return float(HU[np.searchsorted(counts.cumsum(), rank)]) if rank else None


def mean_hu(counts: Ints) -> float | None:
    return round(float(counts @ HU / counts.sum()), 2) if counts.any() else None


def g_per_l(hu: float | None) -> float | None:
    return None if hu is None else hu - _AIR_HU


def mass_g(counts: Ints, voxel_ml: float) -> float | None:
    """Voxels below air count too, so that noise cancels."""
    return round(float(counts @ (HU - _AIR_HU)) * voxel_ml / 1000, 2) if counts.any() else None
