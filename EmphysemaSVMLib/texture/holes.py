"""Dark spots against the lung around them: the mark of mild emphysema, at any lung density."""

import numpy as np

from EmphysemaSVMLib.core.arrays import Floats
from EmphysemaSVMLib.texture.masked import log_tissue, percentiles
from EmphysemaSVMLib.texture.texture import Texture
from EmphysemaSVMLib.texture.tiles import Tiles

_PERCENTILES = (0, 3, 15, 85)
_SMALL_MM, _LARGE_MM, _BACKGROUND_MM, _CENTRE_MM = 1.1, 2.2, 5.0, 5.5
# Log tissue is capped this far above the median, so that vessels do not lift the background.
_VESSEL_CAP = 0.2
_MIN_SUPPORT = 0.6  # A mean of a few edge pixels is mostly noise.

NAMES = (
    *(
        f"{size}_{measure}"
        for size in ("small", "large")
        for measure in (*(f"depth_p{p}" for p in _PERCENTILES), "floor", "roundest", "roundness")
    ),
    "central_depth",
    "central_speck_depth",
    "central_level",
)


def compute(tiles: Tiles, texture: Texture) -> Floats:
    """(n, len(NAMES)), from Gaussian means of `log_tissue`.

    Depth is a spot's mean less the background's. Roundness is high only where the image curves
    up in every direction, so a streak has none. The central measures tie the answer to the
    middle of the tile, which is where it will be drawn.
    """
    hu, mask, pixel_mm = tiles.hu, tiles.mask, texture.pixel_mm
    assert pixel_mm is not None
    size, weight, tissue = hu.shape[1], mask.astype(np.float32), log_tissue(hu)
    median = percentiles(tissue, mask, [50])[:, :, None]
    tissue = np.minimum(tissue - median, _VESSEL_CAP) * weight
    offsets = np.arange(size, dtype=np.float32) * pixel_mm

    def mean(sigma_mm: float) -> tuple[Floats, Floats]:
        gaussian = np.exp(-0.5 * ((offsets[:, None] - offsets) / sigma_mm) ** 2)
        gaussian /= gaussian[size // 2].sum()
        support = gaussian @ weight @ gaussian
        return gaussian @ tissue @ gaussian / (support + 1e-4), support

    (small, support), (large, _), (background, _) = map(
        mean, (_SMALL_MM, _LARGE_MM, _BACKGROUND_MM)
    )
    firm = mask & (support > _MIN_SUPPORT)
    firm |= mask & ~firm.any(axis=(1, 2), keepdims=True)
    columns = []
    for spots, sigma_mm in ((small, _SMALL_MM), (large, _LARGE_MM)):
        step = int(np.clip(round(sigma_mm / pixel_mm), 1, size // 4))
        roundness = _roundness(spots, step) * firm[:, step:-step, step:-step]
        columns += [
            percentiles(spots - background, firm, _PERCENTILES),
            (spots * firm).min(axis=(1, 2)) + median.ravel(),
            roundness.max(axis=(1, 2)),
            roundness.sum(axis=(1, 2)) / np.maximum(np.count_nonzero(firm, axis=(1, 2)), 1),
        ]
    bell = np.exp(-0.5 * ((offsets - offsets.mean()) / _CENTRE_MM) ** 2)
    centre = bell[:, None] * bell
    firm_centre = firm * centre
    columns += [
        ((small - background) * firm_centre).min(axis=(1, 2)),
        ((tissue - large) * firm_centre).min(axis=(1, 2)),
        (tissue * centre).sum(axis=(1, 2)) / ((weight * centre).sum(axis=(1, 2)) + 1e-3),
    ]
    return np.column_stack(columns)


def _roundness(spots: Floats, step: int) -> Floats:
    """√(the Hessian's smaller eigenvalue × the depth below the median), where both are positive."""
    before, at, after = slice(None, -2 * step), slice(step, -step), slice(2 * step, None)
    middle = spots[:, at, at]
    across = spots[:, at, before] + spots[:, at, after]
    down = spots[:, before, at] + spots[:, after, at]
    sideways = spots[:, :, after] - spots[:, :, before]
    twist = (sideways[:, after] - sideways[:, before]) / 2
    smaller = (across + down - np.sqrt((across - down) ** 2 + twist**2)) / 2 - 2 * middle
    return np.sqrt(np.maximum(smaller, 0) * np.maximum(-middle, 0))
