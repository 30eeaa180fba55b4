"""Paraseptal emphysema is defined by where its holes lie, which a tile's texture cannot tell."""

from collections.abc import Callable

import numpy as np

from EmphysemaSVMLib.arrays import Array, Floats
from EmphysemaSVMLib.ct.harmonising import AIR_HU
from EmphysemaSVMLib.planes import Plane

MAX_DEPTH_MM = 10.0

_RIM_MM = 8.0
_AIRY_HU = 50.0  # above air, over which a pixel fades from hole to lung
_STEEPNESS = 4


def plausibility(plane: Plane, depth_mm: Floats, per_tile: Callable[[Array], Floats]) -> Floats:
    """For each tile, from 1 where its pleural rim is as empty as its deeper lung, down to 0.

    Confluent centrilobular disease spares a rim, and holes beside a wall look paraseptal to the
    SVM all the same. `per_tile` gives the mean of an image in each tile.
    """
    airiness = np.exp((AIR_HU - np.maximum(plane.hu, AIR_HU)) / _AIRY_HU)
    in_rim = depth_mm <= _RIM_MM
    rim, deeper = (
        per_tile(airiness * zone) / (per_tile(zone) + 1e-6)
        for zone in (plane.counted & in_rim, plane.counted & ~in_rim)
    )
    return np.minimum(rim / (deeper + 1e-6), 1) ** _STEEPNESS
