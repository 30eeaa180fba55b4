"""An image's geometry, and the one place where its axes are reordered."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import SimpleITK as sitk

from EmphysemaSVMLib.core.arrays import Array, Spacing
from EmphysemaSVMLib.core.errors import EmphysemaSVMError

MAX_VOXELS = 2**31
MAX_CONTIGUOUS_MM = 7.5
# These limits lie well beyond any scanner. They catch a wrong unit, which would ask for absurd
# memory when the image is resampled in mm.
MIN_SPACING_MM, MAX_PIXEL_MM, MAX_INTERVAL_MM = 0.05, 25, 200
MAX_WIDTH_MM, MAX_LENGTH_MM = 1200, 4000


@dataclass(frozen=True)
class Grid:
    """An image's geometry. Arrays run inferior→superior, anterior→posterior, right→left."""

    size: tuple[int, ...]
    origin: tuple[float, ...]
    spacing: tuple[float, ...]
    direction: tuple[float, ...]

    @classmethod
    def of(cls, image: sitk.Image) -> "Grid":
        return cls(image.GetSize(), image.GetOrigin(), image.GetSpacing(), image.GetDirection())

    @cached_property
    def _matrix(self) -> Array:
        """Directions as columns. A 2D image is one axial slice."""
        matrix, n = np.eye(3), len(self.size)
        matrix[:n, :n] = np.reshape(self.direction, (n, n))
        return matrix

    @cached_property
    def _axes(self) -> tuple[int, ...]:
        """The image axis that runs nearest to each of x, y and z."""
        alignment = np.abs(self._matrix)
        return max(itertools.permutations(range(3)), key=lambda to: alignment[(0, 1, 2), to].sum())

    @property
    def _order(self) -> list[int]:
        return [2 - axis for axis in reversed(self._axes)]

    @cached_property
    def _flips(self) -> tuple[int, ...]:
        return tuple(2 - to for to, axis in enumerate(self._axes) if self._matrix[to, axis] < 0)

    @property
    def spacing_mm(self) -> Spacing:
        """The distances between slices, rows and columns of the oriented array."""
        x, y, z = ((*self.spacing, 1.0)[axis] for axis in self._axes)
        return z, y, x

    @property
    def voxel_ml(self) -> float:
        """The determinant keeps this right for the sheared grid of a tilted gantry."""
        return math.prod(self.spacing) * abs(float(np.linalg.det(self._matrix))) / 1000

    @property
    def contiguous(self) -> bool:
        """Whether one slice tells anything of the next."""
        return self.spacing_mm[0] <= MAX_CONTIGUOUS_MM

    def point_of(self, voxel: Sequence[float] | Array) -> Array:
        """From the oriented array's (slice, row, column) to LPS millimetres."""
        steps = np.multiply(self.index_of(voxel), (*self.spacing, 1.0)[:3])
        return self._matrix @ steps + (*self.origin, 0.0)[:3]

    def index_at(self, point_mm: Sequence[float] | Array) -> Array:
        """From LPS millimetres to the image's (i, j, k), for one point or a row for each."""
        steps = np.linalg.solve(self._matrix, np.subtract(point_mm, (*self.origin, 0.0)[:3]).T)
        return steps.T / (*self.spacing, 1.0)[:3]

    def voxel_at(self, point_mm: Sequence[float] | Array) -> Array:
        """The inverse of `point_of`."""
        return self.voxel_of(self.index_at(point_mm).tolist())

    @property
    def is_bare(self) -> bool:
        """Whether it is what an array gets that is saved with no geometry."""
        return {*self.spacing} == {1} and {*self.origin} == {0}

    def to_array(self, image: sitk.Image) -> Array:
        """An oriented view of `image`, valid only while `image` lives."""
        return self.orient(sitk.GetArrayViewFromImage(image))

    def orient(self, stored: Array) -> Array:
        """An oriented view of an array in the image's own order."""
        return np.flip(stored.reshape((*self.size, 1)[2::-1]).transpose(self._order), self._flips)

    def voxel_of(self, index: Sequence[float]) -> Array:
        """From the image's (i, j, k) to the oriented array's (slice, row, column)."""
        return self._flipped(np.array(index[::-1], float)[self._order])

    def index_of(self, voxel: Sequence[float] | Array) -> list[float]:
        return self._flipped(np.array(voxel, float))[np.argsort(self._order)][::-1].tolist()

    def _flipped(self, voxel: Array) -> Array:
        last = np.array((*self.size, 1)[2::-1])[self._order] - 1
        return np.where(np.isin(range(3), self._flips), last - voxel, voxel)

    def stored(self, oriented: Array) -> Array:
        """The inverse of `orient`."""
        return np.flip(oriented, self._flips).transpose(np.argsort(self._order).tolist())

    def to_image(self, array: Array) -> sitk.Image:
        return self.place(sitk.GetImageFromArray(self.stored(array).reshape(self.size[::-1])))

    def place(self, image: sitk.Image) -> sitk.Image:
        """Give `image` this geometry."""
        image.SetOrigin(self.origin)
        image.SetSpacing(self.spacing)
        image.SetDirection(self.direction)
        return image


def on_grid(labels: sitk.Image, grid: Grid) -> Array:
    """The oriented array of `labels` on `grid`, matched by position in the patient."""
    check_layout(labels.GetSize(), labels.GetNumberOfComponentsPerPixel())
    check_spacing(Grid.of(labels))
    if len(grid.size) == 2 and labels.GetSize()[2:] == (1,):
        labels = labels[:, :, 0]  # Slicer saves the segments of a 2D image as one 3D slice.
    if labels.GetDimension() != len(grid.size):
        raise EmphysemaSVMError(
            f"The labels are {labels.GetDimension()}D but the CT is {len(grid.size)}D."
        )
    if Grid.of(labels) == grid:
        return grid.to_array(labels).copy()
    # Resample only where the labels are: a painted segment covers little of its CT.
    to_patient = np.reshape(grid.direction, (len(grid.size), -1)) * grid.spacing
    corners = itertools.product(*((-0.5, length - 0.5) for length in labels.GetSize()))
    points = np.array([labels.TransformContinuousIndexToPhysicalPoint(c) for c in corners])
    indices = np.linalg.solve(to_patient, (points - grid.origin).T)
    start = np.floor(indices.min(axis=1)).clip(0, np.subtract(grid.size, 1)).astype(int)
    stop = np.ceil(indices.max(axis=1) + 1).clip(start + 1, grid.size).astype(int)
    piece = sitk.Resample(
        labels, (stop - start).tolist(), sitk.Transform(), sitk.sitkNearestNeighbor,
        (grid.origin + to_patient @ start).tolist(), grid.spacing, grid.direction,
    )  # fmt: skip
    values = sitk.GetArrayViewFromImage(piece)
    stored = np.zeros(grid.size[::-1], values.dtype)
    stored[tuple(map(slice, start, stop))[::-1]] = values
    return np.ascontiguousarray(grid.orient(stored))


def check_spacing(grid: Grid) -> None:
    """Refuse a geometry that no scan of a person has. Needs only a file's header."""
    if not np.isfinite([*grid.origin, *grid.direction]).all():
        raise EmphysemaSVMError(
            "The image's position, orientation or spacing is not a number. Correct its header."
        )
    spacing = np.array(grid.spacing_mm)
    extent = spacing * np.array((*grid.size, 1)[2::-1])[grid._order]
    if not (
        (spacing >= MIN_SPACING_MM)
        & (spacing <= (MAX_INTERVAL_MM, MAX_PIXEL_MM, MAX_PIXEL_MM))
        & (extent <= (MAX_LENGTH_MM, MAX_WIDTH_MM, MAX_WIDTH_MM))
    ).all():
        raise EmphysemaSVMError(
            f"The image has an impossible spacing: {'×'.join(map(str, grid.size))} voxels of "
            f"{'×'.join(f'{mm:g}' for mm in grid.spacing)} mm. The limits are pixels of "
            f"{MIN_SPACING_MM} to {MAX_PIXEL_MM} mm, slices {MIN_SPACING_MM} to {MAX_INTERVAL_MM} "
            f"mm apart, {MAX_WIDTH_MM:,} mm across and {MAX_LENGTH_MM:,} mm from head to foot. "
            "Correct the spacing or its unit."
        )


def check_layout(size: Sequence[int], components: int) -> None:
    """Refuse what is not one grey image of a size that we can hold. Needs only a file's header."""
    shape = "×".join(map(str, size))
    if len(size) > 3:
        raise EmphysemaSVMError(f"The image is {len(size)}D ({shape}). Save one 3D phase of it.")
    if components > 1:
        raise EmphysemaSVMError(
            f"The image is colour or 4D: it has {components} values per pixel. Use one grey CT."
        )
    if not 0 < math.prod(size) <= MAX_VOXELS:
        raise EmphysemaSVMError(
            f"The image is {shape} voxels; the limit is 1 to {MAX_VOXELS:,}. Crop it to the chest."
        )
