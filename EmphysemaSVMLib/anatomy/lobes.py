"""The five lobes: from the lungs' shape, then from the fissures in the image."""

import numpy as np
from scipy import ndimage

from EmphysemaSVMLib.anatomy.air_spaces import EMPTY, bullae_among
from EmphysemaSVMLib.anatomy.coarse import Coarse, coarsen
from EmphysemaSVMLib.anatomy.fissures import Cells, Surface, follow
from EmphysemaSVMLib.anatomy.lobe_shape import (
    FISSURES,
    Outline,
    Shapes,
    bundled_shapes,
    usual_heights,
)
from EmphysemaSVMLib.anatomy.sides import LEFT, RIGHT
from EmphysemaSVMLib.core.arrays import Array, Floats, Spacing
from EmphysemaSVMLib.core.morphology import bounding_box, closed, dilate, opened
from EmphysemaSVMLib.core.progress import in_threads

_FINE_MM = (1.0, 1.3, 1.3)
_SMOOTHING = 0.45  # per mm of slice over 2: they blur a fissure anyway, and it evens out CT kernels
_DRAWN_MM = 0.8
_SMALL_LUNG = 0.4  # of the other's volume: then it says nothing of where that one's fissures lie
_LEAST_LUNG_ML = 200.0
_UPPER = {RIGHT: 1, LEFT: 4}
_STRAY_CELL_MM = 2.0


def usual_fissures(cells: Array, spacing_mm: Spacing, shapes: Shapes) -> list[Surface]:
    """From the outlines in `cells`, which holds each cell's side."""
    volumes_ml = {s: np.count_nonzero(cells == s) * np.prod(spacing_mm) / 1000 for s in _UPPER}
    sides = [side for side, ml in volumes_ml.items() if ml > _LEAST_LUNG_ML]
    outlines = dict(
        zip(sides, in_threads(lambda s: Outline.of(cells == s, spacing_mm), sides), strict=True)
    )
    paired = len(sides) == 2 and min(volumes_ml.values()) > _SMALL_LUNG * max(volumes_ml.values())
    return [
        Surface(
            f,
            own,
            usual_heights(f, own, outlines[RIGHT + LEFT - f.side] if paired else None, shapes),
        )
        for f in FISSURES
        if (own := outlines.get(f.side))
    ]


def find_fissures(
    hu: Array, spacing_mm: Spacing, cells: Array, coarse: Coarse, shapes: Shapes | None = None
) -> list[Surface]:
    """`cells` holds the side of each cell of `coarse`."""
    first_mm = _first_mm(coarse, spacing_mm)
    usual = [
        Surface(
            s.fissure,
            Outline(s.outline.corner_mm + first_mm, s.outline.size_mm, s.outline.distances),
            s.heights,
        )
        for s in usual_fissures(cells, coarse.spacing_mm, shapes or bundled_shapes())
    ]

    def in_one_lung(side: int) -> list[Surface]:
        box = bounding_box(cells == side, (1, 2, 2))
        voxels = coarse.voxels_of(box)
        fine = coarsen(hu[voxels], spacing_mm, cell_mm=_FINE_MM)
        corner_mm = np.multiply([span.start for span in voxels], spacing_mm)
        sigma_mm = _SMOOTHING * min(max(spacing_mm[0] - 2, 0), 3)
        smooth = ndimage.gaussian_filter(fine.hu, (0, *np.divide(sigma_mm, fine.spacing_mm[1:])))
        image = Cells(smooth, corner_mm + _first_mm(fine, spacing_mm), np.array(fine.spacing_mm))
        inside = ndimage.binary_erosion(closed(cells[box] == side, 2)).view(np.uint8)
        corner_mm = np.multiply([span.start for span in box], coarse.spacing_mm)
        lung = Cells(inside, corner_mm + first_mm, np.array(coarse.spacing_mm))
        found: list[Surface] = []
        for surface in usual:
            if surface.fissure.side == side:
                found.append(
                    follow(surface, image, lung, spacing_mm[0], found[0] if found else None)
                )
        return found

    sides = sorted({surface.fissure.side for surface in usual})
    return [surface for own in in_threads(in_one_lung, sides) for surface in own]


def _first_mm(coarse: Coarse, spacing_mm: Spacing) -> Floats:
    """The middle of the first cell, from that of the first voxel."""
    per_cell = np.rint(np.divide(coarse.spacing_mm, spacing_mm))
    in_first = np.array([np.count_nonzero(of == 0) for of in coarse.cell_of])
    return (in_first - 1 - (per_cell - 1) / 2) * spacing_mm


def draw_lobes(sides: Array, spacing_mm: Spacing, fissures: list[Surface]) -> Array:
    """1 to 5. A lung too small to have fissures of its own is left at 0."""
    lobes = np.zeros_like(sides)

    def in_one_lung(side: int) -> None:
        oblique, *horizontal = (s.refined(_DRAWN_MM) for s in fissures if s.fissure.side == side)
        levels, rows, columns = box = bounding_box(sides == side, (0, 0, 0))
        z, y, x = (
            np.arange(s.start, s.stop, dtype=np.float32) * mm
            for s, mm in zip(box, spacing_mm, strict=True)
        )
        for index, height_mm in enumerate(z, levels.start):
            labels = np.full((len(y), len(x)), _UPPER[side], np.uint8)
            for surface in horizontal:
                labels += surface.below(height_mm, y, x)
            labels[oblique.below(height_mm, y, x)] = _UPPER[side] + len(horizontal) + 1
            np.copyto(
                lobes[index, rows, columns], labels, where=sides[index, rows, columns] == side
            )
        _rehome_strays(
            lobes[box], range(_UPPER[side], _UPPER[side] + len(horizontal) + 2), spacing_mm
        )

    in_threads(in_one_lung, sorted({surface.fissure.side for surface in fissures}))
    return lobes


def keep_bullae_whole(lobes: Array, sides: Array, coarse: Coarse, air_hu: float) -> None:
    """No fissure runs through a bulla, so each goes to the lobe that has most of it."""
    tissue, cells, pixel_mm = coarse.hu - round(air_hu), coarse.sample(lobes), coarse.spacing_mm[1]
    for box, own in bullae_among((cells > 0) & (tissue < EMPTY), tissue, cells > 0, pixel_mm, True):
        lobe, voxels = np.bincount(cells[box][own]).argmax(), coarse.voxels_of(box)
        under = (
            of[span] - cell.start
            for of, span, cell in zip(coarse.cell_of, voxels, box, strict=True)
        )
        side = RIGHT if lobe < _UPPER[LEFT] else LEFT
        lobes[voxels][dilate(opened(own, 2), 2)[np.ix_(*under)] & (sides[voxels] == side)] = lobe


def _rehome_strays(lobes: Array, labels: range, spacing_mm: Spacing) -> None:
    """Where a fissure's surface cuts the lung a second time, that corner joins its neighbour."""
    steps = np.maximum(np.rint(_STRAY_CELL_MM / np.array(spacing_mm)), 1).astype(int)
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
