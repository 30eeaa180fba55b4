"""Find the right and left lung in a CT volume.

Arrays are (slice, row, column) in LPS order: inferior to superior, anterior to posterior, and the
patient's right to left. The anatomy is worked out on a grid of about 2 mm, mostly within each
slice so that a single slice is enough, and only the border is redrawn at full resolution.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from EmphysemaSVMLib.anatomy.coarse import (
    AIR_BELOW_HU,
    CEILING_HU,
    FLOOR_HU,
    Coarse,
    field_edge,
    find_body,
    find_padding,
)
from EmphysemaSVMLib.anatomy.gas import find_gas
from EmphysemaSVMLib.anatomy.lumens import find_lumens, windpipe
from EmphysemaSVMLib.anatomy.pockets import Pockets
from EmphysemaSVMLib.anatomy.sides import LEFT, RIGHT, find_midline, is_a_glimpse, left_half
from EmphysemaSVMLib.core.arrays import Array, Mask, Spacing
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.morphology import (
    Pieces,
    bounding_box,
    bounds,
    closed,
    convex_hull,
    dilate,
    erode,
    opened,
    rim,
)
from EmphysemaSVMLib.core.progress import in_threads, together
from EmphysemaSVMLib.scanner.air import AirValue, lumen_hu, measure_air
from EmphysemaSVMLib.scanner.harmonising import AIR_HU

_NO_LUNGS = "No lungs were found: choose a chest CT in Hounsfield units, or supply a lung mask."
_NARROW_FIELD_MM = 200
_MAX_VESSEL_MM2 = 200.0
_NOTCH_RADIUS_MM = 1.5
# This includes the back of a lung on breathing out, and stays clear of fat.
_DENSE_LUNG_BELOW_HU = -250
_DENSE_LUNG_CELLS = 8
_CHEST_WALL_HU = 40  # The lung's border lies half-way from its own density to this.


def draw_lungs(
    hu: Array, spacing_mm: Spacing, coarse: Coarse, air: "Air"
) -> tuple[NDArray[np.uint8], float]:
    """Each voxel's side, and the volume in mL of any pleural gas, which is not lung."""
    left = left_half(air.lungs, air.midline, coarse)
    edge = field_edge(air.padding)
    gas = find_gas(air.lungs, left, air.all & ~air.outside, edge, air.air_hu, coarse)
    lungs = air.lungs & ~gas.pleural & ~gas.gut
    if not lungs.any():
        width_mm = hu.shape[2] * spacing_mm[2]
        small = f" The image is only {width_mm:.0f} mm wide: check its spacing."
        raise EmphysemaSVMError(_NO_LUNGS + small * (width_mm < _NARROW_FIELD_MM))
    foreign = (air.all | air.padding) & ~lungs
    dense = opened(coarse.hu < _DENSE_LUNG_BELOW_HU) & ~dilate(foreign, 2)
    for _ in range(_DENSE_LUNG_CELLS):
        lungs |= dilate(lungs) & dense
    border_hu = min((float(np.median(coarse.hu[lungs])) + _CHEST_WALL_HU) / 2, _DENSE_LUNG_BELOW_HU)
    labels = np.zeros(hu.shape, np.uint8)
    halves = {RIGHT: lungs & ~left, LEFT: lungs & left}
    sides = {
        k: own for k, own in halves.items() if own.any() and not is_a_glimpse(own, lungs, edge)
    }
    outlines = in_threads(
        lambda own: _Outline(own, (air.all | lungs) & ~own, border_hu, coarse), sides.values()
    )
    for label, outline in zip(sides, outlines, strict=True):
        outline.draw(label, labels, hu, spacing_mm)
    return labels, np.count_nonzero(gas.pleural) * coarse.cell_ml


def split_sides(lungs: Mask, coarse: Coarse) -> NDArray[np.uint8]:
    """RIGHT or LEFT for every cell, given the cells of lung."""
    left = left_half(lungs, find_midline(lungs, find_body(coarse), coarse), coarse)
    return np.where(left, np.uint8(LEFT), np.uint8(RIGHT))


@dataclass(frozen=True)
class Air:
    """The cells of air, by what they are."""

    all: Mask
    lungs: Mask
    """The cells of lung. Empty if none were found."""
    lumens: Mask
    """The trachea, main bronchi and oesophagus."""
    padding: Mask
    body: Mask
    midline: float
    value: AirValue | None
    """The value that the scanner gives to air. None if no lungs were found."""

    @property
    def air_hu(self) -> float:
        return (self.value and self.value.hu) or AIR_HU

    def other(self, lungs: Mask) -> Mask:
        """The padding, and the air that is well clear of these lungs."""
        return self.padding | (self.all & ~dilate(lungs, 2))

    @cached_property
    def outside(self) -> Mask:
        """The air that is not lung, and is open to the edge of the image or beyond the body."""
        pieces = Pieces((self.all | self.padding) & ~self.lungs)
        room = pieces.select(pieces.count(rim(self.all.shape)) > 0)
        return room | (pieces.mask & ~convex_hull(self.body | self.lungs))


def sort_air(hu: Array, spacing_mm: Spacing, coarse: Coarse) -> Air:
    """A first guess at the lungs shows where to measure air, and that value then finds them all."""
    padding, body = together(lambda: find_padding(coarse), lambda: find_body(coarse))
    air = (coarse.hu < AIR_BELOW_HU) & ~padding
    certain = Pockets(air, body, padding, AIR_HU, coarse).certain_lung()
    if not certain.any():
        return Air(air, certain, certain, padding, body, air.shape[2] / 2, None)
    midline = find_midline(certain, body, coarse)

    def lumen() -> float | None:
        cells = windpipe(find_lumens(air, certain, midline, AIR_HU, coarse), coarse)
        if not cells.any():
            return None
        box = coarse.voxels_of(bounding_box(cells, (0, 1, 1)))
        return lumen_hu(hu[box], coarse.on_box(cells, box) & (hu[box] < AIR_BELOW_HU), pixel_mm)

    areas, pixel_mm = certain.sum(axis=(1, 2))[coarse.cell_of[0]], spacing_mm[1:]
    value = measure_air(hu, pixel_mm, areas, partial(coarse.on_slice, certain), lumen)
    lumens = find_lumens(air, certain, midline, value.hu or AIR_HU, coarse)
    lungs = Pockets(air & ~lumens, body, padding, value.hu or AIR_HU, coarse).all_lung()
    return Air(air, lungs, lumens, padding, body, midline, value)


class _Outline:
    """One lung on the coarse grid: cells that are surely in it, and cells that may be."""

    def __init__(self, lung: Mask, foreign: Mask, border_hu: float, coarse: Coarse) -> None:
        self._border_hu = border_hu
        self._box = box = bounds(lung, margin=3)
        self._cell_of, self._fill_hu = coarse.cell_of, coarse.fill_hu
        lung, foreign = lung[:, box[0], box[1]], foreign[:, box[0], box[1]]
        gaps = Pieces(~closed(lung, 2))
        # Around a speck of lung, the whole box is smaller than a vessel.
        filled = ~gaps.select(gaps.size > min(_MAX_VESSEL_MM2 / coarse.cell_mm2, lung[0].size / 2))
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
    ) -> None:
        """Write the lung into `labels`, deciding the doubtful cells voxel by voxel."""
        levels = self._cell_of[0]
        rows, row_cells = _voxels_in(self._box[0], self._cell_of[1])
        columns, column_cells = _voxels_in(self._box[1], self._cell_of[2])
        notch = max(1, round(_NOTCH_RADIUS_MM / spacing_mm[2]))

        def draw_level(level: int) -> None:
            slab = slice(*np.searchsorted(levels, [level, level + 1]))
            sure, maybe = (m[level][:, column_cells][row_cells] for m in (self._sure, self._maybe))
            lung = closed(
                sure | (maybe & _aerated(hu[slab, rows, columns], self._fill_hu, self._border_hu)),
                notch,
            )
            np.copyto(labels[slab, rows, columns], np.uint8(label), where=lung)

        in_threads(draw_level, np.flatnonzero(self._maybe.any(axis=(1, 2))).tolist())


def _voxels_in(cells: slice, cell_of: NDArray[np.intp]) -> tuple[slice, NDArray[np.intp]]:
    """The voxels in a run of cells, and the place in that run of each."""
    voxels = slice(*np.searchsorted(cell_of, [cells.start, cells.stop]))
    return voxels, cell_of[voxels] - cells.start


def _aerated(hu: NDArray[np.int16], fill_hu: int, border_hu: float) -> Mask:
    """Threshold after a 3×3 binomial blur, which quiets a sharp CT kernel but moves no edge."""
    hu = hu.clip(FLOOR_HU, CEILING_HU)
    padded = np.pad(hu, ((0, 0), (1, 1), (1, 1)), mode="edge")
    rows = padded[:, :-2] + 2 * padded[:, 1:-1] + padded[:, 2:]
    blurred = rows[..., :-2] + 2 * rows[..., 1:-1] + rows[..., 2:]
    return (blurred < round(16 * border_hu)) & (hu != fill_hu)
