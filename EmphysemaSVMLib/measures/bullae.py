"""The holes that are bullae: air spaces over 1 cm wide, with no vessels in them."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from EmphysemaSVMLib.anatomy.air_spaces import bullae_among
from EmphysemaSVMLib.anatomy.anatomy import Anatomy
from EmphysemaSVMLib.anatomy.sides import SIDES
from EmphysemaSVMLib.core.arrays import Array, Box, Mask
from EmphysemaSVMLib.core.morphology import dilate
from EmphysemaSVMLib.core.scan import Scan
from EmphysemaSVMLib.measures.holes import SIZES_MM, Holes

_MAX_BULLAE = 50


@dataclass(frozen=True)
class Bulla:
    diameter_mm: float
    """The bulla's greatest width in the axial plane."""
    volume_ml: float
    side: str | None
    lobe: str | None
    centre_lps_mm: list[float]
    slice: int
    """The slice of its centre, counted from 1 at the head end."""


def find_bullae(scan: Scan, anatomy: Anatomy, holes: Holes, air_hu: float) -> list[Bulla]:
    """The bullae among the holes, largest first."""
    # In an image of a single slice, a bulla cannot be told from merged holes or from free gas.
    if len(scan.hu) == 1 or not (holes.diameters_mm > SIZES_MM["10_to_20_mm"]).any():
        return []
    tissue = ndimage.uniform_filter(scan.hu[holes.cells], (1, 3, 3)) - round(air_hu)
    lungs = anatomy.sides[holes.cells] > 0
    spaces = bullae_among(holes.mask, tissue, lungs, holes.cell_mm[1], scan.grid.contiguous)
    found = [
        _bulla(anatomy, holes, box, own)
        for box, own in spaces
        # In one slice alone, a bulla deep in the lung cannot be told from a few merged holes.
        if len(own) > 1 or (dilate(own, 2) & ~lungs[box]).any()
    ]
    return sorted(found, key=lambda bulla: -bulla.volume_ml)[:_MAX_BULLAE]


def _bulla(anatomy: Anatomy, holes: Holes, box: Box, own: Mask) -> Bulla:
    def commonest(labels: Array) -> int:
        return int(np.bincount(labels[holes.cells][box][own]).argmax())

    voxels, diameters_mm, volumes_ml = holes.measured(own, [span.start for span in box])
    centre = voxels[:, volumes_ml.argmax()]
    lobe = 0 if anatomy.lobes is None else commonest(anatomy.lobes)
    return Bulla(
        round(float(diameters_mm.max()), 1),
        round(float(volumes_ml.sum()), 2),
        None if anatomy.contradiction else SIDES[commonest(anatomy.sides) - 1],
        anatomy.lobe_names[lobe - 1] if lobe else None,
        np.round(anatomy.grid.point_of(centre), 1).tolist(),
        len(anatomy.sides) - int(centre[0]),
    )
