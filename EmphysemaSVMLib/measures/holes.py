"""The holes one by one: how many, how large, and the bullae among them."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from EmphysemaSVMLib.anatomy.anatomy import Anatomy
from EmphysemaSVMLib.anatomy.sides import SIDES
from EmphysemaSVMLib.core.arrays import Array, Floats, Ints, Mask
from EmphysemaSVMLib.core.morphology import dilate, opened
from EmphysemaSVMLib.core.scan import Scan

SIZES_MM = {"under_3_mm": 0, "3_to_5_mm": 3, "5_to_10_mm": 5, "10_to_20_mm": 10, "over_20_mm": 20}
"""By the diameter from which each begins."""

_CELL_MM = (2.5, 1.2, 1.2)  # as fine as holes are drawn
_BULLA_MM = 10.0
_BULLA_ABOVE_AIR_HU = 35
_MAX_BULLAE = 50


@dataclass(frozen=True)
class Bulla:
    diameter_mm: float
    """Its widest, in the axial plane."""
    volume_ml: float
    side: str | None
    lobe: str | None
    centre_lps_mm: list[float]


class Holes:
    """Connected in three dimensions, unless the slices lie too far apart to tell."""

    def __init__(self, scan: Scan, anatomy: Anatomy, holes: Mask) -> None:
        spacing_mm = np.array(scan.grid.spacing_mm)
        self._steps = np.maximum(np.rint(_CELL_MM / spacing_mm), 1).astype(int)
        self._box = tuple(
            slice(s.start, s.stop, n) for s, n in zip(anatomy.box, self._steps, strict=True)
        )
        self._scan, self._anatomy, self._cell_mm = scan, anatomy, self._steps * spacing_mm
        self._holes = np.ascontiguousarray(holes[self._box])
        self.voxels, self.diameters_mm, self.volumes_ml = self._pieces(self._holes)
        """For each hole: a voxel in its middle, as (axis, hole), and its size."""

    def _pieces(self, mask: Mask) -> tuple[Ints, Floats, Floats]:
        joins = ndimage.generate_binary_structure(3, 1)
        joins[[0, 2]] &= self._scan.grid.contiguous
        pieces, count = ndimage.label(mask, joins)
        at = np.flatnonzero(mask)
        piece, cells = pieces.ravel()[at] - 1, np.array(np.unravel_index(at, mask.shape))
        sizes = np.bincount(piece, minlength=count)
        centres = np.array([np.bincount(piece, axis, count) for axis in cells]) / sizes
        apart = (((cells - centres[:, piece]) * self._cell_mm[:, None]) ** 2).sum(axis=0)
        order = np.lexsort((apart, piece))
        middles = cells[:, order[sizes.cumsum() - sizes]]
        sections, areas = np.unique(
            piece.astype(np.int64) * len(mask) + cells[0], return_counts=True
        )
        widest = np.zeros(count)
        np.maximum.at(widest, sections // len(mask), areas * self._cell_mm[1] * self._cell_mm[2])
        corner = np.array([span.start for span in self._box])[:, None]
        cell_ml = self._scan.grid.voxel_ml * self._steps.prod()
        return corner + middles * self._steps[:, None], 2 * np.sqrt(widest / np.pi), sizes * cell_ml

    def bullae(self, air_hu: float) -> list[Bulla]:
        """Spaces over 1 cm wide that hold nothing but air, largest first."""
        hu: Array = self._scan.hu[self._box]
        if not (self.diameters_mm > _BULLA_MM).any():
            return []
        empty = self._holes & (ndimage.uniform_filter(hu, (1, 3, 3)) < air_hu + _BULLA_ABOVE_AIR_HU)
        # Its wall is blurred into its outermost cells, which are then given back.
        cores = opened(empty, max(int(_BULLA_MM / 2 / self._cell_mm[1]) - 1, 1))
        voxels, diameters_mm, volumes_ml = self._pieces(dilate(cores) & self._holes)
        largest = [k for k in np.argsort(-volumes_ml, kind="stable") if diameters_mm[k] > _BULLA_MM]
        return [
            self._bulla(voxels[:, k], diameters_mm[k], volumes_ml[k]) for k in largest[:_MAX_BULLAE]
        ]

    def _bulla(self, voxel: Ints, diameter_mm: float, volume_ml: float) -> Bulla:
        anatomy, at = self._anatomy, tuple(voxel)
        lobe = 0 if anatomy.lobes is None else anatomy.lobes[at]
        return Bulla(
            round(float(diameter_mm), 1),
            round(float(volume_ml), 2),
            None if anatomy.contradiction else SIDES[anatomy.sides[at] - 1],
            anatomy.lobe_names[lobe - 1] if lobe else None,
            np.round(anatomy.grid.point_of(voxel), 1).tolist(),
        )


def size_counts(diameters_mm: Floats) -> dict[str, int]:
    counts = np.histogram(diameters_mm, [*SIZES_MM.values(), np.inf])[0]
    return dict(zip(SIZES_MM, counts.tolist(), strict=True))
