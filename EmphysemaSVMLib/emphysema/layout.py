"""Where a scan's planes, pixels and tiles lie."""

from functools import cached_property

import numpy as np

from EmphysemaSVMLib.anatomy.anatomy import Anatomy
from EmphysemaSVMLib.anatomy.pleura import depth_mm, fissure_mm
from EmphysemaSVMLib.core.arrays import Array, Floats, Ints
from EmphysemaSVMLib.core.scan import Scan
from EmphysemaSVMLib.emphysema.method import Method
from EmphysemaSVMLib.emphysema.planes import Plane
from EmphysemaSVMLib.scanner.harmonising import Harmoniser, Measured
from EmphysemaSVMLib.scanner.slabs import slab, slab_centres
from EmphysemaSVMLib.texture import tiles

_BETWEEN = {"right_horizontal": (1, 2), "right_oblique": (1, 3), "left_oblique": (4, 5)}


class Layout:
    def __init__(
        self,
        scan: Scan,
        anatomy: Anatomy,
        measured: Measured | None,
        method: Method,
        overlap: float,
    ) -> None:
        assert method.pixel_mm is not None
        self._method, self._anatomy, self._pixel_mm = method, anatomy, method.pixel_mm
        self._slice_mm, *spacing_mm = scan.grid.spacing_mm
        self.box = box = anatomy.box_with(method.voting.margin_mm)
        self._hu, self._sides = scan.hu[:, box[1], box[2]], anatomy.sides[:, box[1], box[2]]
        if anatomy.pleural_gas_ml:  # it would darken the lung beside it
            lungs = self._sides > 0
            self._hu = np.where(lungs, self._hu, self._hu.clip(round(np.median(self._hu[lungs]))))
        self._harmoniser = Harmoniser(
            self._hu.shape[1:], tuple(spacing_mm), method.pixel_mm, measured, method.harmonising
        )
        first, last = box[0].start, box[0].stop - 1
        self.levels: Floats = np.arange(first, last + 1.0)
        if method.harmonise:
            self.levels = slab_centres(first, last, self._slice_mm, method.harmonising.slab_mm)
        axes = self._harmoniser.rows.positions, self._harmoniser.columns.positions
        self._stride = max(round(method.tile_px * (1 - overlap)), 1)
        self.rows, self.columns = (tiles.starts(len(a), method.tile_px, self._stride) for a in axes)
        """Each tile's first pixel."""

        places = self.levels, box[1].start + axes[0], box[2].start + axes[1]
        rows, columns = (
            (span.start + np.rint(axis).astype(int)).clip(span.start, span.stop - 1)
            for axis, span in zip(axes, box[1:], strict=True)
        )
        self.voxels = np.rint(self.levels).astype(int).clip(first, last), rows, columns
        """The voxel nearest to each plane, row and column."""
        self.pixels = tuple(
            np.searchsorted((at[1:] + at[:-1]) / 2, np.arange(length))
            for at, length in zip(places, scan.hu.shape, strict=True)
        )
        """The reverse."""
        row, column = (
            at[0] + (starts + (method.tile_px - 1) / 2) * method.pixel_mm / step_mm
            for at, starts, step_mm in zip(
                places[1:], (self.rows, self.columns), spacing_mm, strict=True
            )
        )
        self.centres = self.levels, row, column
        """Of the tiles, in voxels."""

    @property
    def steps_mm(self) -> Floats:
        """Between tiles, along each axis."""
        apart = self.levels[1] - self.levels[0] if len(self.levels) > 1 else 1
        return np.array([self._slice_mm * apart, *[self._stride * self._pixel_mm] * 2])

    def plane(self, index: int) -> Plane:
        nearest, slab_mm = self.voxels[0][index], self._method.harmonising.slab_mm
        hu = self._hu[nearest]
        if self._method.harmonise:
            hu = slab(self._hu, self.levels[index], self._slice_mm, slab_mm)
        return Plane.of(hu, self._sides[nearest] > 0, self._harmoniser, self._method)

    def depth_mm(self, index: int) -> Floats:
        """Of each pixel of a plane, below the pleura."""
        return depth_mm(self._on_plane(self._anatomy.sides, index), (self._pixel_mm,) * 2)

    def fissure_mm(self, index: int) -> Floats | float:
        """Of each pixel, from the nearest fissure that is more than a guess."""
        if self._anatomy.lobes is None:
            return np.inf
        lobes = self._parted[self._on_plane(self._anatomy.lobes, index)]
        return fissure_mm(lobes, self._pixel_mm)

    @cached_property
    def _parted(self) -> Array:
        """New labels, shared by the lobes that no visible fissure parts."""
        labels, unseen = np.arange(256, dtype=np.uint8), self._anatomy.guessed_fissures
        for name, (upper, lower) in _BETWEEN.items():
            if name in unseen:
                labels[lower] = labels[upper]
        return labels

    def _on_plane(self, labels: Array, index: int) -> Array:
        levels, rows, columns = self.voxels
        return labels[levels[index], rows].take(columns, axis=1)

    def per_tile(self, image: Array) -> Floats:
        """The mean of a plane's image in each tile."""
        return tiles.means(image, self.rows, self.columns, self._method.tile_px)

    def tile_at(self, rows: Ints, columns: Ints) -> tuple[Ints, ...]:
        """The row and column of the tile that is most nearly centred on each pixel."""
        middle = (self._method.tile_px - 1) / 2
        return tuple(
            np.rint((at - middle - starts[0]) / self._stride).astype(int).clip(0, len(starts) - 1)
            for at, starts in ((rows, self.rows), (columns, self.columns))
        )
