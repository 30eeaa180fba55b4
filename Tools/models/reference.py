"""The tiles that a bundled model keeps, to show what refining does to lung that it knew.

They are unvaried, and from scans that the tests have, so that the tests can compute them again.
"""

import numpy as np

from EmphysemaSVMLib.core.arrays import Floats
from EmphysemaSVMLib.emphysema.model import Model
from EmphysemaSVMLib.texture.features import features
from EmphysemaSVMLib.texture.tiles import Tiles
from EmphysemaSVMLib.training.regions import evenly
from EmphysemaSVMLib.training.tiling import region_tiles
from Tools.models.sources import regions_of

_SCANS = {
    "normal": ("LIDC-IDRI_0003", "QIN-LUNG-CT_LSC-0049", "QIN-LUNG-CT_LUNG-01-0007", "4D-Lung_113"),
    "diseased": (
        "QIN-LUNG-CT_LSC-0014", "LCTSC-Test-S1-101", "QIN-LUNG-CT_LUNG-01-0013", "LIDC-IDRI_0006",
    ),
}  # fmt: skip
_TILES_PER_SCAN = 150


def reference_features(model: Model) -> dict[str, Floats]:
    def of_scan(name: str) -> Floats:
        parts = [region_tiles(each, model.method, model.spotter) for each in regions_of(name)]
        tiles = Tiles.join(parts)
        return features(tiles[evenly(len(tiles), _TILES_PER_SCAN)], model.method)

    return {
        kind: np.concatenate([of_scan(name) for name in names], dtype=np.float32)
        for kind, names in _SCANS.items()
    }
