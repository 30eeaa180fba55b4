"""Where a volume's slices really lie.

Slicer loads a series with missing slices or a tilted gantry on an even, upright grid, under a
transform that moves each slice to its place. Detection runs on the true grid, as it does from
files, and its results go back onto the volume's own.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from EmphysemaSVMLib.core.arrays import Array, Ints
from EmphysemaSVMLib.core.grid import Grid
from EmphysemaSVMLib.io.dicom.geometry import stacked

_RIGID_MM = 0.02


@dataclass(frozen=True)
class Slices:
    own: Grid
    true: Grid
    slice_of_plane: Ints
    """For each plane of the true grid, the volume's slice that fills it."""
    plane_of_slice: Ints

    @classmethod
    def of(cls, own: Grid, moved: Callable[[Array], Sequence[float]] | None) -> "Slices":
        """`moved` is the volume's warp, if it has one. It counts if it shifts whole slices."""
        even = np.arange(own.size[2])
        if moved is None or len(even) < 2:
            return cls(own, own, even, even)
        steps = np.reshape(own.direction, (3, 3)) * own.spacing
        within = [*itertools.product(*((0, (n - 1) / 2, n - 1) for n in own.size[:2]))]
        positions = []
        for index in even:
            points = np.array([(*at, index) for at in within]) @ steps.T + own.origin
            shifts = np.array([*map(moved, points)]) - points
            if np.ptp(shifts, axis=0).max() > _RIGID_MM:
                return cls(own, own, even, even)
            positions.append(points[0] + shifts[0])
        true, sources = stacked(own, np.array(positions), "The CT")
        planes = np.rint(true.index_at(np.array(positions))[:, 2]).astype(int)
        return cls(own, true, sources, planes)

    @property
    def moved(self) -> bool:
        return self.own != self.true

    def to_true(self, stored: Array) -> Array:
        return stored[self.slice_of_plane] if self.moved else stored

    def to_own(self, oriented: Array) -> Array:
        """From an oriented array on the true grid to a (K, J, I) one on the volume's."""
        stored = self.true.stored(oriented)
        return stored[self.plane_of_slice] if self.moved else stored

    def own_index(self, true_index: Sequence[float] | Array) -> list[float]:
        i, j, k = true_index
        return [i, j, float(np.interp(k, self.plane_of_slice, range(self.own.size[2])))]

    def true_point(self, own_lps_mm: Sequence[float]) -> list[float]:
        if not self.moved:
            return list(own_lps_mm)
        i, j, k = self.own.index_at(own_lps_mm)
        k = np.interp(k, range(self.own.size[2]), self.plane_of_slice)
        return self.true.point_of(self.true.voxel_of([i, j, k])).tolist()
