"""Evenly spaced points, and fields on them.

Places are in millimetres from a scan's first voxel, along its (slice, row, column).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from EmphysemaSVMLib.core import resampling
from EmphysemaSVMLib.core.arrays import Array, Floats

_CHUNK = 2**15  # This many points fit the processor's cache.


@dataclass(frozen=True)
class Lattice:
    first_mm: Floats
    step_mm: float
    shape: tuple[int, ...]

    @classmethod
    def over(cls, low_mm: Floats, high_mm: Floats, step_mm: float) -> "Lattice":
        counts = np.ceil((high_mm - low_mm) / step_mm).astype(int) + 1
        first_mm = (low_mm + high_mm - (counts - 1) * step_mm) / 2
        return cls(first_mm, step_mm, tuple(counts.tolist()))

    def spaced(self, step_mm: float) -> "Lattice":
        """A lattice over the same box, with another step."""
        last_mm = self.first_mm + np.subtract(self.shape, 1) * self.step_mm
        return Lattice.over(self.first_mm, last_mm, step_mm)

    @property
    def axes_mm(self) -> list[Floats]:
        return [
            at + self.step_mm * np.arange(n)
            for at, n in zip(self.first_mm, self.shape, strict=True)
        ]

    @property
    def points_mm(self) -> Floats:
        """The position of every point, shaped (axis, slice, row, column)."""
        return np.array(np.meshgrid(*self.axes_mm, indexing="ij"), np.float32)

    def index_of(self, points_mm: Floats) -> Floats:
        """The fractional indices of points, which have their axis first."""
        first = self.first_mm.astype(np.float32).reshape(3, *[1] * (points_mm.ndim - 1))
        return (points_mm - first) / np.float32(self.step_mm)

    def linear_to(self, axes_mm: Sequence[Floats]) -> list[Floats]:
        """Matrices for `mapped` to interpolate onto these places, holding the outermost values."""
        pairs = zip(self.axes_mm, axes_mm, strict=True)
        return [resampling.linear(own, other).toarray() for own, other in pairs]

    def blur_to(self, other: "Lattice", sigma_mm: float) -> list[Floats]:
        axes = zip(self.shape, self.first_mm, other.axes_mm, strict=True)
        return [
            resampling.gaussian(n, (to - at) / self.step_mm, sigma_mm / self.step_mm).toarray()
            for n, at, to in axes
        ]


def mapped(values: Array, matrices: Sequence[Floats]) -> Floats:
    """Each of the last three axes goes through its matrix."""
    slices, rows, columns = matrices
    # Each product is of one plane. BLAS starts threads for larger ones, and those would fight ours.
    planes = rows @ (np.asarray(values, np.float32) @ np.ascontiguousarray(columns.T))
    found = np.empty((*planes.shape[:-3], len(slices), *planes.shape[-2:]), np.float32)
    np.matmul(slices, planes.swapaxes(-3, -2), out=found.swapaxes(-3, -2))
    return found


def trilinear(values: Array, indices: Floats) -> Array:
    """Interpolate a contiguous volume at (axis, point) indices, holding its outermost values."""
    flat, (_, rows, columns) = values.ravel(), values.shape
    last = np.array(values.shape, np.float32)[:, None] - np.float32(1.001)
    found = np.empty(indices.shape[1], np.result_type(values, np.float32))
    for start in range(0, len(found), _CHUNK):
        at = indices[:, start : start + _CHUNK].clip(0, last)
        whole = np.floor(at)
        (up, down, across), corner = at - whole, whole.astype(np.intp)
        first = (corner[0] * rows + corner[1]) * columns + corner[2]
        lines = [
            _between(flat[offset:].take(first), flat[offset + 1 :].take(first), across)
            for offset in (0, columns, rows * columns, (rows + 1) * columns)
        ]
        low, high = _between(lines[0], lines[1], down), _between(lines[2], lines[3], down)
        found[start : start + _CHUNK] = _between(low, high, up)
    return found


def _between(low: Array, high: Array, share: Floats) -> Array:
    return low + (high - low) * share


def jacobians(field: Floats, step_mm: float) -> Floats:
    """The Jacobians, shaped (…, component, axis), of a field that has its component first."""
    slopes = np.array([np.gradient(own, step_mm) for own in field], np.float32)
    return np.moveaxis(slopes, (0, 1), (-2, -1))


def determinants(matrices: Floats) -> Floats:
    """The determinants of 3 by 3 matrices. NumPy's routine is slow for many small ones."""
    (a, b, c), (d, e, f), (g, h, i) = np.moveaxis(matrices, (-2, -1), (0, 1))
    return a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)
