"""Where lung should be: a consolidation, a dense haze, a collapse, a mass or an effusion."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage

from EmphysemaSVMLib.anatomy.coarse import Coarse
from EmphysemaSVMLib.anatomy.lungs import Air
from EmphysemaSVMLib.anatomy.posture import cut_sides
from EmphysemaSVMLib.anatomy.sides import LEFT, RIGHT
from EmphysemaSVMLib.core.arrays import Array, Ints, Mask
from EmphysemaSVMLib.core.morphology import (
    Pieces,
    between,
    bounding_box,
    dilate,
    erode,
    opened,
    rim,
)

_SOLID_HU, _BONE_HU = -250, 150
_LEAST_ML = 40.0
_THICK_CELLS = 3
_RIB_WITHIN_MM = 18.0
_LEAST_FACE_MM2, _FLUID_REACH_MM = 1500.0, 60.0
_OUTER_SHARE, _WIDE_SHARE = 0.6, 0.6
_SHORT_MM, _SLIVER_MM2 = 30.0, 600.0
_GAS_HU, _HAZE_HU = -900, -200
_LEAST_HAZE_MM2, _DOME_MM = 1000.0, 5.0
_WINDPIPE_MM2 = 150.0
_OUTWARD: dict[int, Any] = {RIGHT: np.s_[..., ::-1], LEFT: np.s_[...]}


@dataclass(frozen=True)
class Solid:
    cells: Array
    """The side of each coarse cell that is solid. The lung's edge there is no pleura."""
    coarse: Coarse
    sides: tuple[int, ...]
    """The lungs that have enough of it to bear on their figures."""

    def at(self, index: int, rows: Ints, columns: Ints) -> Array:
        """The side of the solid tissue, or 0, at these voxels of one slice."""
        levels, row_cells, column_cells = self.coarse.cell_of
        return self.cells[levels[index], row_cells[rows]].take(column_cells[columns], axis=1)


def find_solid(cells: Array, air: Air, coarse: Coarse) -> Solid:
    """`cells` holds each cell's side."""
    found, sides, other_air = np.zeros_like(cells), [], air.other(cells > 0)
    short = _ends_short(cells, air, coarse)
    for side, outward in _OUTWARD.items():
        if not (cells == side).any():
            continue
        box = bounding_box(cells == side, (0, 12, 12))
        lung, gas = (each[box][outward] for each in (cells == side, other_air))
        hu = coarse.hu[box][outward]
        # The heart and the hilum have lung above and below them too, but none nearer the midline.
        enclosed = between(lung, 0) & np.maximum.accumulate(lung, axis=2)
        bites = opened(enclosed & ~lung & (hu > _SOLID_HU), _THICK_CELLS)
        face = _off_the_ribs(lung, (hu > _BONE_HU) & ~lung | gas | rim(lung.shape), coarse)
        wide = face.sum() * coarse.spacing_mm[0] * coarse.spacing_mm[2] > _LEAST_FACE_MM2
        # Fluid thins out towards its edges, which lie as near to the ribs as pleura does.
        reach = 2 * np.rint(_FLUID_REACH_MM / np.array(coarse.spacing_mm)).astype(int) + 1
        near = (wide and ndimage.maximum_filter(face, reach)) | short[side][box[0], None, None]
        behind = near & np.maximum.accumulate(lung, axis=1) & dilate(lung, 6) & ~lung
        found[box][outward][dilate(bites, _THICK_CELLS) & enclosed | behind] = side
        sides += [side] * bool(near.any() or bites.sum() * coarse.cell_ml > _LEAST_ML)
    for side, patches in (*_dense_haze(cells, air, coarse), *_wedges(cells, air, coarse)):
        found[dilate(patches, _THICK_CELLS) & (cells == 0)] = side
        sides.append(side)
    return Solid(found, coarse, tuple(sorted({*sides})))


def _dense_haze(cells: Array, air: Air, coarse: Coarse) -> Iterator[tuple[int, Mask]]:
    """By side, the wide patches beside a lung that are lighter than fat and are no gas."""
    light = (coarse.hu < _HAZE_HU) & ~air.outside
    haze = light & (coarse.hu > _GAS_HU) & (cells == 0)
    # The dome of the diaphragm makes a haze too, in the one slice that grazes it.
    for _ in range(round(_DOME_MM / coarse.spacing_mm[0]) * coarse.contiguous):
        haze[1:-1] &= haze[:-2] & haze[2:]
    if not (haze := erode(haze & ~air.lumens, _THICK_CELLS)).any():
        return
    # Food and stool are hazy too, but a wall parts them from the lung.
    patches, pieces = dilate(haze, _THICK_CELLS), Pieces(light)
    for side in (RIGHT, LEFT):
        own = patches & pieces.select(pieces.count(cells == side) > 0)
        if own.sum(axis=(1, 2)).max() * coarse.cell_mm2 > _LEAST_HAZE_MM2:
            yield side, own


def _wedges(cells: Array, air: Air, coarse: Coarse) -> Iterator[tuple[int, Mask]]:
    """By side, soft tissue with lung in front of it, behind it and nearer the midline.

    This is for slices that lie far apart. The diaphragm's domes look the same, but they come in
    pairs, and lie below the windpipe.
    """
    if coarse.contiguous:
        return
    wedges = {}
    for side, outward in _OUTWARD.items():
        lung = (cells == side)[outward]
        enclosed = (between(lung, 1) & np.maximum.accumulate(lung, axis=2) & ~lung)[outward]
        wedges[side] = opened(enclosed & (coarse.hu > _SOLID_HU), _THICK_CELLS)
    high = air.lumens.sum(axis=(1, 2)) * coarse.cell_mm2 > _WINDPIPE_MM2
    areas_mm2 = np.array([own.sum(axis=(1, 2)) for own in wedges.values()]) * coarse.cell_mm2
    wide = high & (areas_mm2 > _LEAST_FACE_MM2) & (areas_mm2[::-1] == 0)
    for (side, own), levels in zip(wedges.items(), wide, strict=True):
        if levels.any():
            yield side, own & levels[:, None, None]


def _ends_short(cells: Array, air: Air, coarse: Coarse) -> dict[int, Mask]:
    """By side, the slices where a lung ends much further from the back's skin than the other.

    This is for slices that lie far apart, as one slice shows too little of the ribs to judge by.
    """
    walls_mm = np.full((2, len(cells)), np.nan)
    for level in () if coarse.contiguous else range(len(cells)):
        skin, padding = _last_rows(air.body[level]), air.padding[level]
        for side in (RIGHT, LEFT):
            lung = cells[level] == side
            if lung.sum() * coarse.cell_mm2 > _SLIVER_MM2 and not cut_sides(lung, padding):
                columns = np.flatnonzero(lung.any(axis=0))
                middle = columns[len(columns) // 4 : len(columns) * 3 // 4 + 1]
                rows = np.quantile((skin - _last_rows(lung))[middle], 0.25)
                walls_mm[side - 1, level] = rows * coarse.spacing_mm[1]
    return dict(zip((RIGHT, LEFT), walls_mm - walls_mm[::-1] > _SHORT_MM, strict=True))


def _last_rows(mask: Mask) -> Ints:
    return mask.shape[-2] - 1 - mask[..., ::-1, :].argmax(axis=-2)


def _off_the_ribs(lung: Mask, wall: Mask, coarse: Coarse) -> Mask:
    """The cells at the back of a lung that have no rib near them. Columns run outward.

    Only the outer part of the wider slices counts. Elsewhere the back of a lung may rest on the
    mediastinum or the diaphragm.
    """
    face = np.zeros_like(lung)
    if not coarse.contiguous:
        return face
    columns, areas = lung.any(axis=1), lung.sum(axis=(1, 2))
    outer = columns.cumsum(axis=1) > (1 - _OUTER_SHARE) * columns.sum(axis=1, keepdims=True)
    levels, across = np.nonzero(columns & outer & (areas > _WIDE_SHARE * areas.max())[:, None])
    rows = _last_rows(lung)[levels, across]
    reach = 2 * np.rint(_RIB_WITHIN_MM / 1.2 / np.array(coarse.spacing_mm)).astype(int) + 1
    face[levels, rows, across] = ~ndimage.maximum_filter(wall, reach)[levels, rows, across]
    return face
