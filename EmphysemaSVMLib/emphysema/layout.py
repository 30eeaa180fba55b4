"""Where a scan's planes, pixels and tiles lie."""

from functools import cached_property

import numpy as np

from EmphysemaSVMLib.anatomy.anatomy import Anatomy
from EmphysemaSVMLib.anatomy.pleura import depth_mm, fissure_mm
from EmphysemaSVMLib.anatomy.sides import LEFT, RIGHT
from EmphysemaSVMLib.core import resampling
from EmphysemaSVMLib.core.arrays import Array, Floats
from EmphysemaSVMLib.core.scan import Scan
from EmphysemaSVMLib.emphysema.method import Method
from EmphysemaSVMLib.emphysema.planes import Plane, without_pleural_gas
from EmphysemaSVMLib.scanner.harmonising import Harmoniser, Measured
from EmphysemaSVMLib.scanner.slabs import slab, slab_centres
from EmphysemaSVMLib.texture import tiles


class Layout:
    def __init__(
        self, scan: Scan, anatomy: Anatomy, measured: Measured, method: Method, overlap: float
    ) -> None:
        assert method.pixel_mm is not None
        self._method, self._anatomy, self.pixel_mm = method, anatomy, method.pixel_mm
        self._slice_mm, *spacing_mm = scan.grid.spacing_mm
        self.box, self.contiguous = anatomy.box, scan.grid.contiguous
        slices, *spans = self.box
        self._hu = without_pleural_gas(scan, anatomy, (slice(None), *spans))
        self._sides = anatomy.sides[:, *spans]
        self._harmoniser = Harmoniser(
            self._hu.shape[1:], tuple(spacing_mm), method.pixel_mm,
            measured if method.harmonise else None, method.scanner,
        )  # fmt: skip
        self.levels: Floats = np.arange(float(slices.start), slices.stop)
        """Where each plane lies, in slices."""
        if method.harmonise:
            self.levels = slab_centres(slices.start, slices.stop - 1, self._slice_mm)
        axes = self._harmoniser.rows.positions, self._harmoniser.columns.positions
        self._stride = max(round(method.tile_px * (1 - overlap)), 1)
        self.rows, self.columns = (tiles.starts(len(a), method.tile_px, self._stride) for a in axes)
        """Each tile's first pixel."""

        places = self.levels, spans[0].start + axes[0], spans[1].start + axes[1]
        levels, rows, columns = (
            np.rint(own).astype(int).clip(span.start, span.stop - 1)
            for own, span in zip(places, self.box, strict=True)
        )
        self.voxel_of_pixel = levels, rows, columns
        """Along each axis, each harmonised pixel's nearest CT voxel."""
        self.pixel_of_voxel = tuple(
            np.searchsorted((at[1:] + at[:-1]) / 2, np.arange(length))
            for at, length in zip(places, scan.hu.shape, strict=True)
        )
        """Along each axis, each CT voxel's nearest harmonised pixel."""
        middles = [starts + (method.tile_px - 1) / 2 for starts in (self.rows, self.columns)]
        self._to_pixels = [
            resampling.linear(own, np.arange(float(len(axis))))
            for own, axis in zip(middles, axes, strict=True)
        ]
        row, column = (
            at[0] + own * method.pixel_mm / step_mm
            for at, own, step_mm in zip(places[1:], middles, spacing_mm, strict=True)
        )
        self.centres = self.levels, row, column
        """Along each axis, where the tiles' centres lie among the CT's voxels."""

    @property
    def steps_mm(self) -> Floats:
        """The distance between tiles, along each axis."""
        apart = self.levels[1] - self.levels[0] if len(self.levels) > 1 else 1
        return np.array([self._slice_mm * apart, *[self._stride * self.pixel_mm] * 2])

    def plane(self, index: int) -> Plane:
        nearest = self.voxel_of_pixel[0][index]
        hu = self._hu[nearest]
        if self._method.harmonise:
            hu = slab(self._hu, self.levels[index], self._slice_mm)
        return Plane.of(hu, self._sides[nearest] > 0, self._harmoniser, self._method)

    def sides_of_tiles(self) -> Array:
        """For each tile, the lung that it has most of."""
        sides = np.array([self._on_plane(self._anatomy.sides, k) for k in range(len(self.levels))])
        right, left = (self.per_tile_of_planes(sides == side) for side in (RIGHT, LEFT))
        return np.select([left > right, right > 0], [LEFT, RIGHT])

    def depth_mm(self, index: int) -> Floats:
        """How far each pixel of a plane lies from the pleura, or from a fissure that was seen."""
        sides = self._on_plane(self._anatomy.sides, index)
        if (solid := self._anatomy.solid) is not None:
            levels, rows, columns = self.voxel_of_pixel
            sides = np.where(sides, sides, solid.at(levels[index], rows, columns))
        depth = depth_mm(sides, (self.pixel_mm,) * 2)
        if self._anatomy.lobes is None:
            return depth
        lobes = self._parted[self._on_plane(self._anatomy.lobes, index)]
        return np.minimum(depth, fissure_mm(lobes, self.pixel_mm))

    @cached_property
    def _parted(self) -> Array:
        """A table of new labels, in which lobes with no visible fissure between share one."""
        labels = np.arange(256, dtype=np.uint8)
        for border in self._anatomy.fissures.values():
            if not border.mostly_seen and (lobes := [*border.lobes]):
                labels[np.isin(labels, labels[lobes])] = min(lobes)
        return labels

    def _on_plane(self, labels: Array, index: int) -> Array:
        levels, rows, columns = self.voxel_of_pixel
        return labels[levels[index], rows].take(columns, axis=1)

    def per_tile(self, image: Array) -> Floats:
        """The mean of a plane's image in each tile."""
        return tiles.means(image, self.rows, self.columns, self._method.tile_px)

    def per_tile_of_planes(self, images: Array) -> Floats:
        return np.array([self.per_tile(image) for image in images])

    def per_pixel(self, values: Floats) -> Floats:
        """A value for each of a plane's tiles, interpolated between their centres."""
        return resampling.apply(self._to_pixels[0], self._to_pixels[1], values)
