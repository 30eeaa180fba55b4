"""Choosing slices, and averaging thin ones into slabs of one thickness."""

import numpy as np

from EmphysemaSVMLib.core.arrays import Array, Floats, Ints
from EmphysemaSVMLib.core.resampling import centred

SLAB_MM = 3.0
"""The thickness at which an image is measured and classified, and that training sets keep."""


def slab_centres(first: int, last: int, slice_mm: float) -> Floats:
    """Where slabs lie, in slices. Slices about as thick as a slab, or thicker, stay as they are."""
    step = SLAB_MM / slice_mm
    if step < 1.25:
        return np.arange(first, last + 1.0)
    inset = min((step - 1) / 2, (last - first) / 2)
    return centred(first + inset, last - inset, step)


def slab(hu: Array, centre: float, slice_mm: float) -> Floats:
    """The mean over `SLAB_MM` around `centre`, each slice weighted by its share inside."""
    half = max(SLAB_MM / slice_mm, 1) / 2
    slices = np.arange(len(hu))
    weights = np.minimum(slices + 0.5, centre + half) - np.maximum(slices - 0.5, centre - half)
    inside = np.flatnonzero(weights > 1e-6)
    shares = (weights[inside] / weights[inside].sum()).astype(np.float32)
    return np.einsum("k,kij->ij", shares, hu[inside[0] : inside[-1] + 1])


def through_lungs(areas: Ints, count: int) -> Ints:
    """Up to `count` slices, evenly spread through the lungs' volume, given their area in each."""
    below = areas.cumsum()
    return np.unique(np.searchsorted(below, (np.arange(count) + 0.5) / count * below[-1]))
