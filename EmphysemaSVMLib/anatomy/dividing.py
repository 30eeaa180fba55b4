"""Dividing an anatomy's lungs into lobes, and again through the points that a user has placed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from EmphysemaSVMLib.anatomy.anatomy import FIVE_LOBES, LOBES, Anatomy
from EmphysemaSVMLib.anatomy.lobe_drawing import draw_lobes, keep_bullae_whole
from EmphysemaSVMLib.anatomy.lobe_shape import FISSURES
from EmphysemaSVMLib.anatomy.lobes import Chest, Lobes, Lung
from EmphysemaSVMLib.core.arrays import Array, Floats
from EmphysemaSVMLib.core.progress import in_threads
from EmphysemaSVMLib.scanner.harmonising import AIR_HU


def divided(anatomy: Anatomy, chest: Chest, points: Mapping[str, Floats] | None = None) -> Anatomy:
    """The anatomy with lobes, redoing only the lungs with old or new points if there are any."""
    points = points or {}
    changed = {each.side for each in FISSURES if each.name in (*points, *anatomy.mended)}
    sides = sorted(changed or chest.outlines)
    lobes = (
        np.zeros(anatomy.sides.shape, np.uint8) if anatomy.lobes is None else anatomy.lobes.copy()
    )
    box = anatomy.box
    places = [np.arange(s.start, s.stop) * mm for s, mm in zip(box, chest.spacing_mm, strict=True)]

    def in_one_lung(side: int) -> Lobes:
        own = {f.name: points[f.name] for f in FISSURES if f.side == side and f.name in points}
        found = Lung(chest, side).lobes(own)
        draw_lobes(lobes[box], anatomy.sides[box], places, side, found.surfaces, found.missing)
        return found

    found: Sequence[Lobes] = in_threads(in_one_lung, sides)
    keep_bullae_whole(lobes, anatomy.sides, chest.coarse, anatomy.measured.air_hu or AIR_HU)
    borders = {k: b for k, b in anatomy.fissures.items() if b.surface.fissure.side not in sides}
    borders |= {each.surface.fissure.name: each for own in found for each in own.borders}
    missing = {*anatomy.missing_lobes} - {name for side in sides for name in LOBES[side]}
    missing |= {FIVE_LOBES[own.missing - 1] for own in found if own.missing}
    return replace(
        anatomy, lobes=lobes, lobe_names=FIVE_LOBES, chest=chest, mended=dict(points),
        missing_lobes=tuple(name for name in FIVE_LOBES if name in missing),
        fissures={each.name: borders[each.name] for each in FISSURES if each.name in borders},
    )  # fmt: skip


def lobes_of_cells(chest: Chest) -> Array:
    """Our lobes on the coarse grid, against which a user's labels are identified."""
    lobes = np.zeros_like(chest.cells)
    for side in chest.outlines if chest.coarse.contiguous else ():
        found = Lung(chest, side).lobes({})
        draw_lobes(lobes, chest.cells, chest.coarse.places_mm, side, found.surfaces, found.missing)
    return lobes
