"""Undoing what noise adds to the lung's fine contrast, and what thick slices take from it."""

from dataclasses import dataclass

import numpy as np

from EmphysemaSVMLib.core import resampling
from EmphysemaSVMLib.core.arrays import Floats, Mask
from EmphysemaSVMLib.core.constants import Constants, within


@dataclass(frozen=True)
class Contrast(Constants):
    parenchyma_hu: float = within(-700, -1000, 0)
    background_mm: float = within(4, 0.1, 50)
    neighbourhood_mm: float = within(8, 0.1, 50)
    vessel_hu: float = within(15, 0, 1000)
    """Above the background, beyond which a pixel no longer lifts it."""
    least_power_kept: float = within(0.1, 0, 1)
    beyond_noise: float = within(5, 0.1, 100)
    """Standard deviations."""


def equalise_contrast(
    hu: Floats, lungs: Mask, pixel_mm: float, noise_hu: float, gain: float, how: Contrast
) -> Floats:
    """Scale the parenchyma's departures from its background by `gain`, less the noise in them.

    Only the noise's own power is taken out, and it was measured outside the lungs. So mottled
    lung stays as mottled as a quiet scan would show it, and a deep hole stays deep.
    """
    if not noise_hu and gain == 1:
        return hu
    inside = lungs & (hu < how.parenchyma_hu)
    around = resampling.masked_mean(inside, how.background_mm / pixel_mm)
    background = around(np.minimum(hu, around(hu) + (how.vessel_hu + noise_hu)))
    detail = hu - background
    if noise_hu:
        # The dark side alone gives the power, since vessels crowd the bright side.
        power = 2 * resampling.masked_mean(inside, how.neighbourhood_mm / pixel_mm)(
            np.minimum(detail, 0) ** 2
        )
        kept = np.sqrt(np.maximum(1 - noise_hu**2 / (power + 1e-3), how.least_power_kept))
        detail *= 1 - (1 - kept) * np.exp(-((detail / (how.beyond_noise * noise_hu)) ** 2))
    return np.where(inside, background + gain * detail, hu)
