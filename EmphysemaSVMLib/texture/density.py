"""How much tissue a tile holds, and how that is spread."""

import numpy as np

from EmphysemaSVMLib.core.arrays import Floats
from EmphysemaSVMLib.texture.masked import log_tissue, percentiles
from EmphysemaSVMLib.texture.texture import Texture
from EmphysemaSVMLib.texture.tiles import Tiles

_LEVELS = (2, 20, 50)
_SPREADS = (0, 2, 7, 20, 75, 90)
NAMES = (
    *(f"log_p{p}" for p in _LEVELS),
    *(f"log_p{p}_over_median" for p in _SPREADS),
    "masked_share",
)


def compute(tiles: Tiles, texture: Texture) -> Floats:
    """(n, len(NAMES)): percentiles of `log_tissue`."""
    hu, mask = tiles.hu, tiles.mask
    levels, spreads = np.hsplit(
        percentiles(log_tissue(hu), mask, _LEVELS + _SPREADS), [len(_LEVELS)]
    )
    return np.column_stack([levels, spreads - levels[:, -1:], mask.mean(axis=(1, 2))])
