"""Soft tissue where lung should be: a consolidation, a collapse, a mass or an effusion."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from EmphysemaSVMLib.anatomy.coarse import Coarse
from EmphysemaSVMLib.anatomy.sides import LEFT, RIGHT
from EmphysemaSVMLib.core.arrays import Array, Ints, Mask
from EmphysemaSVMLib.core.morphology import between, bounding_box, dilate, opened, rim

_SOLID_HU, _BONE_HU = -250, 150
_LEAST_ML = 40.0
_THICK_CELLS = 3
_RIB_WITHIN_MM = 18.0
_LEAST_FACE_MM2, _FLUID_REACH_MM = 1500.0, 60.0
_OUTER_SHARE, _WIDE_SHARE = 0.6, 0.6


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


def find_solid(cells: Array, other_air: Mask, coarse: Coarse) -> Solid:
    """`cells` holds each cell's side. `other_air` is pleural gas, padding and the like."""
    found, sides = np.zeros_like(cells), []
    for side, outward in ((RIGHT, np.s_[..., ::-1]), (LEFT, np.s_[...])):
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
        near = wide and ndimage.maximum_filter(face, reach)
        behind = near & np.maximum.accumulate(lung, axis=1) & dilate(lung, 6) & ~lung
        found[box][outward][dilate(bites, _THICK_CELLS) & enclosed | behind] = side
        sides += [side] * bool(wide or bites.sum() * coarse.cell_ml > _LEAST_ML)
    return Solid(found, coarse, tuple(sides))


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
    rows = lung.shape[1] - 1 - lung[levels, ::-1, across].argmax(axis=1)
    reach = 2 * np.rint(_RIB_WITHIN_MM / 1.2 / np.array(coarse.spacing_mm)).astype(int) + 1
    face[levels, rows, across] = ~ndimage.maximum_filter(wall, reach)[levels, rows, across]
    return face
