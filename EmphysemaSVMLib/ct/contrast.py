"""Undoing what noise adds to the lung's fine contrast, and what thick slices take from it."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy.sparse import csr_array

from EmphysemaSVMLib.arrays import Floats, Mask
from EmphysemaSVMLib.ct import resampling

_PARENCHYMA_HU = -700
_BACKGROUND_MM = 4.0
_NEIGHBOURHOOD_MM = 8.0
_VESSEL_HU = 15  # above the background, beyond which a pixel no longer lifts it
_LEAST_POWER_KEPT = 0.1
_BEYOND_NOISE = 5  # standard deviations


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
    around = _averaging(inside, _BACKGROUND_MM / pixel_mm)
    background = around(np.minimum(hu, around(hu) + (_VESSEL_HU + noise_hu)))
    detail = hu - background
    if noise_hu:
        # The dark side alone gives the power, since vessels crowd the bright side.
        power = 2 * _averaging(inside, _NEIGHBOURHOOD_MM / pixel_mm)(np.minimum(detail, 0) ** 2)
        kept = np.sqrt(np.maximum(1 - noise_hu**2 / (power + 1e-3), _LEAST_POWER_KEPT))
        detail *= 1 - (1 - kept) * np.exp(-((detail / (_BEYOND_NOISE * noise_hu)) ** 2))
    return np.where(inside, background + gain * detail, hu)


def _averaging(mask: Mask, sigma_px: float) -> Callable[[Floats], Floats]:
    """A Gaussian mean over the masked pixels only."""
    rows, columns = (_gaussian(length, sigma_px) for length in mask.shape)
    weight = resampling.apply(rows, columns, mask) + 1e-6
    return lambda plane: resampling.apply(rows, columns, plane * mask) / weight


@lru_cache(16)
def _gaussian(length: int, sigma_px: float) -> csr_array:
    return resampling.gaussian(length, np.arange(length, dtype=float), sigma_px)
