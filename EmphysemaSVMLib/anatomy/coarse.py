"""A block-averaged copy of the CT, small and quiet enough to work out its anatomy on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from EmphysemaSVMLib.core.arrays import Array, Box, Floats, Mask, Spacing
from EmphysemaSVMLib.core.grid import MAX_CONTIGUOUS_MM
from EmphysemaSVMLib.core.morphology import Pieces, dilate, opened, rim
from EmphysemaSVMLib.core.progress import Progress, in_threads, silent

AIR_BELOW_HU = -500  # This lies half-way between air and soft tissue.
FLOOR_HU = -1200  # Clipping here keeps the noise around air, and tames padding values.
CEILING_HU = 400

_CELL_MM = (2.8, 2.0, 2.0)
_PADDING_BELOW_HU = -990
_MIN_BODY_SHARE = 0.15  # A piece with less of a slice's tissue is not the body.


@dataclass(frozen=True)
class Coarse:
    hu: NDArray[np.int16]
    spacing_mm: Spacing
    cell_of: tuple[NDArray[np.intp], ...]
    """For each axis, the cell that each full-resolution index falls in."""
    first_mm: Floats
    """The middle of the first cell, from that of the first voxel."""

    @property
    def cell_mm2(self) -> float:
        return self.spacing_mm[1] * self.spacing_mm[2]

    @property
    def middles(self) -> list[Array]:
        """For each axis, the voxel in the middle of each cell."""
        return [
            (np.searchsorted(of, range(n)) + np.searchsorted(of, range(n), "right") - 1) // 2
            for of, n in zip(self.cell_of, self.hu.shape, strict=True)
        ]

    @property
    def places_mm(self) -> list[Floats]:
        """For each axis, the middle of each cell."""
        axes = zip(self.first_mm, self.spacing_mm, self.hu.shape, strict=True)
        return [first + step * np.arange(length) for first, step, length in axes]

    def sample(self, voxels: Array) -> Array:
        levels, rows, columns = self.middles
        return voxels[levels][:, rows].take(columns, axis=2)

    def voxels_of(self, cells: Box) -> Box:
        return tuple(
            slice(*np.searchsorted(of, [span.start, span.stop]).tolist())
            for of, span in zip(self.cell_of, cells, strict=True)
        )

    def on_slice(self, cells: Array, index: int) -> Array:
        """Each pixel of one slice gets its cell's value."""
        levels, rows, columns = self.cell_of
        return cells[levels[index]].take(columns, axis=1)[rows]

    def on_box(self, cells: Array, voxels: Box) -> Array:
        """Each voxel of a box gets its cell's value."""
        levels, rows, columns = (of[span] for of, span in zip(self.cell_of, voxels, strict=True))
        return cells[levels].take(columns, axis=2)[:, rows]

    @property
    def contiguous(self) -> bool:
        """Whether one slice tells anything of the next."""
        return len(self.hu) > 1 and self.spacing_mm[0] <= MAX_CONTIGUOUS_MM

    @property
    def cell_ml(self) -> float:
        return self.cell_mm2 * self.spacing_mm[0] / 1000

    @property
    def fill_hu(self) -> int:
        """The value outside the reconstructed field, once clipped to the floor."""
        corner_hu = int(np.median(self.hu[:, [0, 0, -1, -1], [0, -1, 0, -1]]))
        return corner_hu if corner_hu <= _PADDING_BELOW_HU else FLOOR_HU


def coarsen(
    hu: NDArray[np.int16],
    spacing_mm: Spacing,
    progress: Progress = silent,
    cell_mm: Spacing = _CELL_MM,
) -> Coarse:
    deep, high, wide = (max(1, round(c / s)) for c, s in zip(cell_mm, spacing_mm, strict=True))
    margins = [_margins(hu.shape[1], high), _margins(hu.shape[2], wide)]

    def average(first: int) -> NDArray[np.int16]:
        slab = hu[first : first + deep].clip(FLOOR_HU, CEILING_HU)
        plane = np.pad(slab.sum(axis=0, dtype=np.int32), margins, mode="edge")
        rows = plane.reshape(-1, high, plane.shape[1]).sum(axis=1, dtype=np.int32)
        cells = np.sum([rows[:, start::wide] for start in range(wide)], axis=0, dtype=np.int32)
        return np.asarray(cells // (len(slab) * high * wide), np.int16)

    return Coarse(
        np.stack(in_threads(average, range(0, len(hu), deep), progress, "Finding the lungs")),
        (spacing_mm[0] * deep, spacing_mm[1] * high, spacing_mm[2] * wide),
        (
            np.arange(hu.shape[0]) // deep,
            (np.arange(hu.shape[1]) + margins[0][0]) // high,
            (np.arange(hu.shape[2]) + margins[1][0]) // wide,
        ),
        (np.array([deep, high, wide]) - 1 - 2 * np.array([0, margins[0][0], margins[1][0]]))
        * np.divide(spacing_mm, 2),
    )


def _margins(length: int, block: int) -> tuple[int, int]:
    """Pad to whole blocks, evenly where possible so that a mirrored scan gets the same blocks."""
    extra = -length % block
    if extra % 2 and block % 2:
        extra += block
    return extra // 2, extra - extra // 2


def field_edge(padding: Mask) -> Mask:
    """The cells at which the field of view ends, and those beyond it."""
    return dilate(padding) | rim(padding.shape)


def find_padding(coarse: Coarse) -> Mask:
    """The constant fill around the reconstructed field, with the cells that it partly covers."""
    filled = Pieces(coarse.hu == coarse.fill_hu)
    return dilate(filled.select(filled.count(rim(coarse.hu.shape)) > 0))


def find_body(coarse: Coarse) -> Mask:
    """Thick tissue, which leaves out the table, blankets and leads."""
    parts = Pieces(opened(coarse.hu >= AIR_BELOW_HU, 2))
    slice_total = parts.mask.sum(axis=(1, 2), keepdims=True)
    return parts.mask & (np.take(parts.size, parts.labels) > _MIN_BODY_SHARE * slice_total)
