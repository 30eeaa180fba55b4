"""The value that a scanner gives to air."""

import numpy as np
from scipy import ndimage

from EmphysemaSVMLib.core.arrays import Array, Mask
from EmphysemaSVMLib.scanner.blocks import blocks

_BLOCK_MM = 6.0
_PLAUSIBLE_HU = (-1080, -850)
_MIN_BLOCKS = 4
_SAME_AIR_HU = 12  # clothes, pads and the table read higher than this above the air
_OPEN_AIR_MM2 = 400
_FOAM_HU = (-975, -940)
_TISSUE_IN_LUNG_HU = 30


def air_hu(planes: Array, lungs: Array, spacing_mm: tuple[float, ...]) -> float | None:
    """The darkest even patches outside the lungs: around the body, or else in the trachea.

    The median of their pixels is taken, since clipping at -1024 HU would raise a mean.
    """
    size = [max(round(_BLOCK_MM / step), 2) for step in spacing_mm]
    pixels, in_lung = blocks(planes, size), blocks(lungs > 0, size)
    if not pixels.size:
        return None
    mean, lowest, highest = pixels.mean(axis=-1), pixels.min(axis=-1), pixels.max(axis=-1)
    padding = (lowest == highest) | (lowest < -1500)
    spoilt = padding | in_lung.any(axis=-1) | ~_in_field(mean.shape[1:])
    usable = (_PLAUSIBLE_HU[0] < mean) & (mean < _PLAUSIBLE_HU[1])
    usable &= ~spoilt & ~ndimage.binary_dilation(padding, np.ones((1, 3, 3)))
    if np.count_nonzero(usable) < _MIN_BLOCKS:
        return None
    level = np.percentile(mean[usable], 10, method="lower")
    for _ in range(4):  # climb to the nearest peak, since in noise the darkest are only its tail
        air = usable & (np.abs(mean - level) < _SAME_AIR_HU)
        level = mean[air].mean()
    value = float(np.median(pixels[air]))
    lung = mean[in_lung.all(axis=-1)]
    above_air = np.percentile(lung, 5) - value if lung.size else np.inf
    # The table lies on one side only, so the darker of two sides is open air.
    areas = (part.sum() * _BLOCK_MM**2 / len(air) for part in (air, *np.array_split(usable, 2, 1)))
    if min(areas) > _OPEN_AIR_MM2:
        return value if above_air > -_SAME_AIR_HU else None  # no lung is darker than air
    # In a tight field of view this may be the mattress or the trachea, which both read high.
    mistakable = _FOAM_HU[0] < value and (value < _FOAM_HU[1] or above_air < _TISSUE_IN_LUNG_HU)
    return None if mistakable else value


def _in_field(shape: tuple[int, ...]) -> Mask:
    """The circle that a scanner reconstructs; the corners beyond it are often filled in."""
    rows, columns = (np.arange(length) - (length - 1) / 2 for length in shape)
    return np.hypot(rows[:, None], columns) < max(shape) / 2 - 1
