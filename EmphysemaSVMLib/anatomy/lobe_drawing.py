"""From the borders between lobes to a label for every voxel."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from EmphysemaSVMLib.anatomy.air_spaces import EMPTY, bullae_among
from EmphysemaSVMLib.anatomy.coarse import Coarse
from EmphysemaSVMLib.anatomy.lobe_shape import LABELS
from EmphysemaSVMLib.anatomy.sides import LEFT, RIGHT
from EmphysemaSVMLib.anatomy.surface import Surface
from EmphysemaSVMLib.core.arrays import Array, Floats
from EmphysemaSVMLib.core.morphology import bounding_box, dilate, opened

_STRAY_CELL_MM = 2.0


def draw_lobes(
    lobes: Array, sides: Array, places_mm: Sequence[Floats], side: int,
    surfaces: Sequence[Surface], missing: int = 0,
) -> None:  # fmt: skip
    """Write one lung's labels into `lobes`, whose voxels lie at `places_mm` along each axis."""
    box = bounding_box(lung := sides == side, (0, 0, 0))
    places = [own[span] for own, span in zip(places_mm, box, strict=True)]
    present, lung = [lobe for lobe in LABELS[side] if lobe != missing], lung[box]
    labels = np.full(lung.shape, present[0], np.uint8)
    for surface in surfaces:
        np.maximum(labels, surface.below(*places) * np.uint8(surface.fissure.below), out=labels)
    labels *= lung
    _rehome_strays(labels, present, np.array([own[1] - own[0] for own in places_mm]))
    np.copyto(lobes[box], labels, where=lung)


def keep_bullae_whole(lobes: Array, sides: Array, coarse: Coarse, air_hu: float) -> None:
    """No fissure runs through a bulla, so each goes to the lobe that has most of it."""
    tissue, cells, pixel_mm = coarse.hu - round(air_hu), coarse.sample(lobes), coarse.spacing_mm[1]
    for box, own in bullae_among((cells > 0) & (tissue < EMPTY), tissue, cells > 0, pixel_mm, True):
        lobe, voxels = np.bincount(cells[box][own]).argmax(), coarse.voxels_of(box)
        under = (
            of[span] - cell.start
            for of, span, cell in zip(coarse.cell_of, voxels, box, strict=True)
        )
        side = RIGHT if lobe in LABELS[RIGHT] else LEFT
        lobes[voxels][dilate(opened(own, 2), 2)[np.ix_(*under)] & (sides[voxels] == side)] = lobe


def _rehome_strays(lobes: Array, labels: Sequence[int], spacing_mm: Floats) -> None:
    """Where a fissure's surface cuts the lung a second time, that corner joins its neighbour."""
    steps = np.maximum(np.rint(_STRAY_CELL_MM / spacing_mm), 1).astype(int)
    cells = lobes[:: steps[0], :: steps[1], :: steps[2]]
    for label in labels:
        pieces, _ = ndimage.label(cells == label, np.ones((3, 3, 3)))
        main = np.bincount(pieces[pieces > 0], minlength=1).argmax()
        for piece, box in enumerate(ndimage.find_objects(pieces), 1):
            if piece == main:
                continue
            box = tuple(slice(max(span.start - 2, 0), span.stop + 2) for span in box)
            near = ndimage.maximum_filter(pieces[box] == piece, 3)
            others = cells[box][near & (cells[box] != label) & np.isin(cells[box], labels)]
            if others.size:
                own = lobes[
                    tuple(slice(s.start * n, s.stop * n) for s, n in zip(box, steps, strict=True))
                ]
                nearest = [
                    ((np.arange(a) + n // 2) // n).clip(max=b - 1)
                    for a, b, n in zip(own.shape, near.shape, steps, strict=True)
                ]
                own[near[np.ix_(*nearest)] & (own == label)] = np.bincount(others).argmax()
