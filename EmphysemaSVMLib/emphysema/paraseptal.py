"""Paraseptal emphysema is defined by where its holes lie, which a tile's texture cannot tell."""

from collections.abc import Callable

import numpy as np

from EmphysemaSVMLib.core.arrays import Array, Floats
from EmphysemaSVMLib.emphysema.method import Rim
from EmphysemaSVMLib.emphysema.planes import Plane
from EmphysemaSVMLib.scanner.harmonising import AIR_HU


def plausibility(
    plane: Plane, depth_mm: Floats, per_tile: Callable[[Array], Floats], how: Rim
) -> Floats:
    """For each tile, from 1 where its pleural rim is as empty as its deeper lung, down to 0.

    Confluent centrilobular disease spares a rim, and holes beside a wall look paraseptal to the
    SVM all the same. `per_tile` gives the mean of an image in each tile.
    """
    airiness = np.exp((AIR_HU - np.maximum(plane.hu, AIR_HU)) / how.airy_hu)
    in_rim = depth_mm <= how.rim_mm
    rim, deeper = (
        per_tile(airiness * zone) / (per_tile(zone) + 1e-6)
        for zone in (plane.counted & in_rim, plane.counted & ~in_rim)
    )
    return np.minimum(rim / (deeper + 1e-6), 1) ** how.steepness
