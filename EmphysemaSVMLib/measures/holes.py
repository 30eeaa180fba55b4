"""The holes one by one: how many, and how large."""

from collections.abc import Sequence

import numpy as np

from EmphysemaSVMLib.anatomy.anatomy import Anatomy
from EmphysemaSVMLib.core.arrays import Floats, Ints, Mask
from EmphysemaSVMLib.core.morphology import pieces_in_3d
from EmphysemaSVMLib.core.scan import Scan

SIZES_MM = {"under_3_mm": 0, "3_to_5_mm": 3, "5_to_10_mm": 5, "10_to_20_mm": 10, "over_20_mm": 20}
"""The size classes of holes, each with the diameter at which it begins."""

# Holes are drawn no finer than this, so smaller cells would add nothing.
_CELL_MM = (2.5, 1.2, 1.2)


class Holes:
    """Connected in three dimensions, unless the slices lie too far apart to tell."""

    def __init__(self, scan: Scan, anatomy: Anatomy, holes: Mask) -> None:
        spacing_mm = np.array(scan.grid.spacing_mm)
        self._steps = np.maximum(np.rint(_CELL_MM / spacing_mm), 1).astype(int)
        self.cells = tuple(
            slice(s.start, s.stop, n) for s, n in zip(anatomy.box, self._steps, strict=True)
        )
        """Picks the voxels that stand for the others."""
        self._scan, self.cell_mm = scan, self._steps * spacing_mm
        self.mask = np.ascontiguousarray(holes[self.cells])
        self.voxels, self.diameters_mm, self.volumes_ml = self.measured(self.mask)
        """For each hole: a voxel in its middle, as (axis, hole), and its size."""

    def measured(self, mask: Mask, first: Sequence[int] = (0, 0, 0)) -> tuple[Ints, Floats, Floats]:
        """The middle voxel, diameter and volume of each piece of a mask that starts at `first`."""
        pieces, count = pieces_in_3d(mask, self._scan.grid.contiguous)
        at = np.flatnonzero(mask)
        piece, cells = pieces.ravel()[at] - 1, np.array(np.unravel_index(at, mask.shape))
        sizes = np.bincount(piece, minlength=count)
        centres = np.array([np.bincount(piece, axis, count) for axis in cells]) / sizes
        apart = (((cells - centres[:, piece]) * self.cell_mm[:, None]) ** 2).sum(axis=0)
        order = np.lexsort((apart, piece))
        middles = cells[:, order[sizes.cumsum() - sizes]]
        sections, areas = np.unique(
            piece.astype(np.int64) * len(mask) + cells[0], return_counts=True
        )
        widest = np.zeros(count)
        np.maximum.at(widest, sections // len(mask), areas * self.cell_mm[1] * self.cell_mm[2])
        corner = np.array([span.start for span in self.cells])[:, None]
        middles += np.array(first)[:, None]
        cell_ml = self._scan.grid.voxel_ml * self._steps.prod()
        return corner + middles * self._steps[:, None], 2 * np.sqrt(widest / np.pi), sizes * cell_ml


def size_counts(diameters_mm: Floats) -> dict[str, int]:
    counts = np.histogram(diameters_mm, [*SIZES_MM.values(), np.inf])[0]
    return dict(zip(SIZES_MM, counts.tolist(), strict=True))
