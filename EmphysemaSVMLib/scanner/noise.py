"""How much noise survives harmonising, from soft tissue, which emphysema leaves alone."""

from dataclasses import replace
from itertools import product

import numpy as np

from EmphysemaSVMLib.core.arrays import Array
from EmphysemaSVMLib.scanner.blocks import blocks
from EmphysemaSVMLib.scanner.harmonising import HARMONISINGS, Harmoniser, Measured

_PIXEL_MM = 1.1
_COARSE_PIXEL_MM, _COARSE_BLUR_MM2 = 1.8, 4.0
_BLOCK_PX, _COARSE_STEP_PX = 8, 3
_SOFT_TISSUE_HU = (-250, 500)  # The range reaches up to blood with contrast agent.
_MIN_BLOCKS = 20
_FLATTEST_PERCENT = 10


def noise_hu(
    planes: Array, spacing_mm: tuple[float, ...], measured: Measured, coarse: bool = False
) -> float | None:
    """The spread about a quadratic surface in the flattest blocks, once sharpness is corrected.

    The `coarse` noise is what remains at twice the scale, where it imitates holes.
    """
    how, pixel_mm = HARMONISINGS[1], _PIXEL_MM
    if coarse:
        how, pixel_mm = replace(how, target_blur_mm2=_COARSE_BLUR_MM2), _COARSE_PIXEL_MM
    harmoniser = Harmoniser(planes.shape[1:], spacing_mm, pixel_mm, measured, how)
    smoothed = np.array([harmoniser.smoothed(plane) for plane in planes])
    # Few coarse blocks fit in soft tissue, so where one grid of them falls would sway the result.
    shifts = list(product(range(0, _BLOCK_PX, _COARSE_STEP_PX if coarse else _BLOCK_PX), repeat=2))
    if coarse:  # Adding the mirror image gives a mirrored scan the same grids.
        smoothed = np.concatenate([smoothed, smoothed[..., ::-1]])
    pixels = np.concatenate(
        [blocks(smoothed[:, y:, x:], [_BLOCK_PX] * 2).reshape(-1, _BLOCK_PX**2) for y, x in shifts]
    )
    low, high = _SOFT_TISSUE_HU
    pixels = pixels[(pixels.min(axis=-1) > low) & (pixels.max(axis=-1) < high)]
    if len(pixels) < _MIN_BLOCKS * len(shifts) * (1 + coarse):
        return None
    y, x = np.indices((_BLOCK_PX, _BLOCK_PX)).reshape(2, -1)
    trends, _ = np.linalg.qr(np.column_stack([x**0, x, y, x * x, y * y, x * y]))
    spread = (pixels - pixels @ trends @ trends.T).std(axis=1)
    return round(float(np.percentile(spread, _FLATTEST_PERCENT)), 2)
