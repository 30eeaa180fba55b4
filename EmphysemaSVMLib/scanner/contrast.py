"""Undoing what noise adds to the lung's fine contrast, and what thick slices take from it."""

import numpy as np

from EmphysemaSVMLib.core import resampling
from EmphysemaSVMLib.core.arrays import Floats, Mask

_PARENCHYMA_HU = -700
_BACKGROUND_MM, _NEIGHBOURHOOD_MM = 4.0, 8.0
_VESSEL_HU = 15.0  # A pixel further above the background than this lifts it no more.
_LEAST_POWER_KEPT = 0.1
_BEYOND_NOISE = 5.0  # A departure of this many standard deviations is real.


def equalise_contrast(
    hu: Floats, lungs: Mask, pixel_mm: float, noise_hu: float, gain: float
) -> Floats:
    """Scale the parenchyma's departures from its background by `gain`, less the noise in them.

    Only the noise's own power is taken out, and it was measured outside the lungs. So mottled
    lung stays as mottled as a quiet scan would show it, and a deep hole stays deep.
    """
    if not noise_hu and gain == 1:
        return hu
    inside = lungs & (hu < _PARENCHYMA_HU)
    around = resampling.masked_mean(inside, _BACKGROUND_MM / pixel_mm)
    background = around(np.minimum(hu, around(hu) + (_VESSEL_HU + noise_hu)))
    detail = hu - background
    if noise_hu:
        # The dark side alone gives the power, since vessels crowd the bright side.
        power = 2 * resampling.masked_mean(inside, _NEIGHBOURHOOD_MM / pixel_mm)(
            np.minimum(detail, 0) ** 2
        )
        kept = np.sqrt(np.maximum(1 - noise_hu**2 / (power + 1e-3), _LEAST_POWER_KEPT))
        detail *= 1 - (1 - kept) * np.exp(-((detail / (_BEYOND_NOISE * noise_hu)) ** 2))
    return np.where(inside, background + gain * detail, hu)
