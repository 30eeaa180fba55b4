"""Find the right and left lung in a CT volume.

Arrays are (slice, row, column) in LPS order: inferior to superior, anterior to posterior, and the
patient's right to left. The anatomy is worked out on a grid of about 2 mm, mostly within each
slice so that a single slice is enough, and only the border is redrawn at full resolution.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from EmphysemaSVMLib.anatomy.airways import find_airways
from EmphysemaSVMLib.anatomy.coarse import (
    AIR_BELOW_HU,
    CEILING_HU,
    FLOOR_HU,
    Coarse,
    coarsen,
    find_body,
    find_padding,
)
from EmphysemaSVMLib.anatomy.pockets import Pockets, air_level
from EmphysemaSVMLib.anatomy.sides import LEFT, RIGHT, find_midline, left_half
from EmphysemaSVMLib.core.arrays import Mask, Spacing
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.morphology import Pieces, bounds, closed, dilate, erode, rim
from EmphysemaSVMLib.core.progress import Progress, in_threads, part, silent, together

_STEP = "Finding the lungs"
_NO_LUNGS = "No lungs were found: choose a chest CT in Hounsfield units, or supply a lung mask."
_MAX_VESSEL_MM2 = 200.0
_NOTCH_RADIUS_MM = 1.5


def find_lungs(
    hu: NDArray[np.int16], spacing_mm: Spacing, progress: Progress = silent
) -> NDArray[np.uint8]:
    """Label each voxel 0, RIGHT or LEFT. Raises EmphysemaSVMError if there are no lungs."""
    coarse = coarsen(hu, spacing_mm, part(progress, 0.0, 0.2))
    air = sort_air(coarse)
    if not air.lungs.any():
        raise EmphysemaSVMError(_NO_LUNGS)
    lungs, other_air, midline = air.lungs, air.all & ~air.lungs, air.midline
    progress(0.6, _STEP)
    left = left_half(lungs, midline, coarse)
    labels = np.zeros(hu.shape, np.uint8)
    sides = {k: own for k, own in ((RIGHT, lungs & ~left), (LEFT, lungs & left)) if own.any()}
    outlines = in_threads(
        lambda own: _Outline(own, other_air | (lungs & ~own), coarse), sides.values()
    )
    for label, outline, done in zip(sides, outlines, (0.6, 0.8), strict=False):
        outline.draw(label, labels, hu, spacing_mm, part(progress, done, done + 0.2))
    return labels


def split_sides(lungs: Mask, coarse: Coarse) -> NDArray[np.uint8]:
    """RIGHT or LEFT for every cell, given the cells of lung."""
    left = left_half(lungs, find_midline(lungs, find_body(coarse), coarse), coarse)
    return np.where(left, np.uint8(LEFT), np.uint8(RIGHT))


@dataclass(frozen=True)
class Air:
    """The cells of air, by what they are."""

    all: Mask
    lungs: Mask
    """Empty if none were found."""
    airways: Mask
    padding: Mask
    midline: float

    @property
    def room(self) -> Mask:
        """What is open to the edge of the image, and not lung."""
        pieces = Pieces((self.all | self.padding) & ~self.lungs)
        return pieces.select(pieces.count(rim(self.all.shape)) > 0)


def sort_air(coarse: Coarse) -> Air:
    padding, body = together(lambda: find_padding(coarse), lambda: find_body(coarse))
    air = (coarse.hu < AIR_BELOW_HU) & ~padding
    air_hu = air_level(air, body, coarse)
    certain = Pockets(air, body, padding, air_hu, coarse).certain_lung()
    if not certain.any():
        return Air(air, certain, certain, padding, air.shape[2] / 2)
    midline = find_midline(certain, body, coarse)
    airways = find_airways(air, certain, midline, air_hu, coarse)
    lungs = Pockets(air & ~airways, body, padding, air_hu, coarse).all_lung()
    return Air(air, lungs, airways, padding, midline)


class _Outline:
    """One lung on the coarse grid: cells that are surely in it, and cells that may be."""

    def __init__(self, lung: Mask, foreign: Mask, coarse: Coarse) -> None:
        self._box = box = bounds(lung, margin=3)
        self._cell_of, self._fill_hu = coarse.cell_of, coarse.fill_hu
        lung, foreign = lung[:, box[0], box[1]], foreign[:, box[0], box[1]]
        gaps = Pieces(~closed(lung, 2))
        filled = ~gaps.select(gaps.size * coarse.cell_mm2 > _MAX_VESSEL_MM2)
        self._sure = erode(filled)
        self._maybe = filled | (dilate(filled) & ~foreign) | (dilate(filled, 2) & ~dilate(foreign))
        if len(coarse.hu) < len(coarse.cell_of[0]):
            self._allow_for_slope(filled, dilate(foreign))

    def _allow_for_slope(self, filled: Mask, foreign: Mask) -> None:
        """Within a slab of several slices, the diaphragm can move as far as the next slab's."""
        self._sure[1:] &= filled[:-1]
        self._sure[:-1] &= filled[1:]
        self._maybe[1:] |= filled[:-1] & ~foreign[1:]
        self._maybe[:-1] |= filled[1:] & ~foreign[:-1]

    def draw(
        self,
        label: int,
        labels: NDArray[np.uint8],
        hu: NDArray[np.int16],
        spacing_mm: Spacing,
        progress: Progress,
    ) -> None:
        """Write the lung into `labels`, deciding the doubtful cells voxel by voxel."""
        levels = self._cell_of[0]
        rows, row_cells = _voxels_in(self._box[0], self._cell_of[1])
        columns, column_cells = _voxels_in(self._box[1], self._cell_of[2])
        notch = max(1, round(_NOTCH_RADIUS_MM / spacing_mm[2]))

        def draw_level(level: int) -> None:
            slab = slice(*np.searchsorted(levels, [level, level + 1]))
            sure, maybe = (m[level][:, column_cells][row_cells] for m in (self._sure, self._maybe))
            lung = closed(sure | (maybe & _aerated(hu[slab, rows, columns], self._fill_hu)), notch)
            np.copyto(labels[slab, rows, columns], np.uint8(label), where=lung)

        in_threads(
            draw_level, np.flatnonzero(self._maybe.any(axis=(1, 2))).tolist(), progress, _STEP
        )


def _voxels_in(cells: slice, cell_of: NDArray[np.intp]) -> tuple[slice, NDArray[np.intp]]:
    """The voxels in a run of cells, and the place in that run of each."""
    voxels = slice(*np.searchsorted(cell_of, [cells.start, cells.stop]))
    return voxels, cell_of[voxels] - cells.start


def _aerated(hu: NDArray[np.int16], fill_hu: int) -> Mask:
    """Threshold after a 3×3 binomial blur, which quiets a sharp CT kernel but moves no edge."""
    hu = hu.clip(FLOOR_HU, CEILING_HU)
    padded = np.pad(hu, ((0, 0), (1, 1), (1, 1)), mode="edge")
    rows = padded[:, :-2] + 2 * padded[:, 1:-1] + padded[:, 2:]
    blurred = rows[..., :-2] + 2 * rows[..., 1:-1] + rows[..., 2:]
    return (blurred < 16 * AIR_BELOW_HU) & (hu != fill_hu)
