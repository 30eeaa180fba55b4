"""One lung in layers parallel to a fissure, with the thin sheets and the vessels in each."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage
from scipy.sparse import coo_array

from EmphysemaSVMLib.anatomy.coarse import Coarse
from EmphysemaSVMLib.anatomy.surface import NODE_MM, Surface
from EmphysemaSVMLib.core import resampling
from EmphysemaSVMLib.core.arrays import Array, Floats, Mask, Spacing
from EmphysemaSVMLib.core.morphology import bounding_box, closed

FULL = 25
"""The most that a ridge or a vessel can count. For a ridge it is in HU."""

_RIDGE_MM = 2.0  # A sheet stands out from what lies this far to either side, on thin slices.
# In HU above the lung, the first value is a strong fissure and the second is surely a vessel.
_VESSEL_HU = (110, 330)
_SURROUNDINGS_MM = 40.0
_SMOOTHING = 0.45  # Thick slices blur a fissure anyway, so smoothing them evens out CT kernels.
_OUTSIDE = 9999
_SHARPNESS_OVER_MM = 1.2


@dataclass(frozen=True)
class Layers:
    """Each array is (along, across, layer). Layers are 1 mm apart."""

    ridge: Array
    vessel: Array
    inside: Mask
    lowest_mm: float = 0

    def around(self, surface: Surface, reach: int) -> "Layers":
        """The layers bent to follow a surface, which is then the middle layer."""
        middle = np.rint(surface.heights_mm - self.lowest_mm).astype(int)
        before = max(reach - middle.min(), 0)
        after = max(middle.max() + reach + 1 - self.ridge.shape[2], 0)
        nodes = *np.indices(middle.shape, sparse=True), middle - reach + before

        def bent(values: Array) -> Array:
            padded = np.pad(values, ((0, 0), (0, 0), (before, after)))
            return sliding_window_view(padded, 2 * reach + 1, axis=2)[nodes]

        return Layers(bent(self.ridge), bent(self.vessel), bent(self.inside))

    def above(self, own: Surface, other: Surface, margin_mm: float) -> "Layers":
        """Only what lies above another surface. These layers are parallel to `own`'s plane."""
        heights = self.lowest_mm + np.arange(self.ridge.shape[2])
        places = own.along_mm[:, None, None] * own.axes[0] + heights[:, None] * own.axes[1]
        along_mm, up_mm = np.moveaxis(places @ other.axes.T, 2, 0)
        nodes = np.searchsorted(other.along_mm[:-1] + NODE_MM / 2, along_mm)
        kept = (up_mm[..., None] - margin_mm > other.heights_mm[nodes]).swapaxes(1, 2)
        return Layers(self.ridge * kept, self.vessel * kept, self.inside & kept, self.lowest_mm)


class Sagittal:
    """One lung's box, resampled to the columns at which its surfaces have nodes."""

    def __init__(
        self, hu: Array, spacing_mm: Spacing, lung: Mask, coarse: Coarse, across_mm: Floats
    ) -> None:
        box = bounding_box(lung, (1, 2, 2))
        voxels, self._slice_mm = coarse.voxels_of(box), spacing_mm[0]
        deep, hu = max(round(1 / spacing_mm[0]), 1), hu[voxels]
        sigma_mm = np.hypot(_SMOOTHING * np.clip(spacing_mm[0] - 2, 0, 3), 0.4)
        step = max(1 / spacing_mm[1], 1)
        rows = np.arange(0, hu.shape[1], step)
        columns = across_mm / spacing_mm[2] - voxels[2].start
        weights = (
            resampling.gaussian(hu.shape[1], rows, sigma_mm / spacing_mm[1]),
            resampling.gaussian(hu.shape[2], columns, max(sigma_mm, 0.7) / spacing_mm[2]),
        )
        slabs = (hu[k : k + deep].mean(axis=0, dtype=np.float32) for k in range(0, len(hu), deep))
        self._hu = np.array([resampling.apply(*weights, plane) for plane in slabs])
        self._step_mm = np.multiply((deep, step), spacing_mm[:2])
        self._first_mm = np.multiply(
            (voxels[0].start + (deep - 1) / 2, voxels[1].start), spacing_mm[:2]
        )

        self._cell_mm = np.array(coarse.spacing_mm)
        self._first_cell_mm = coarse.first_mm + self._cell_mm * [span.start for span in box]
        inside, cells = ndimage.binary_erosion(closed(lung[box], 2)), coarse.hu[box]
        capped = np.minimum(cells, np.median(cells[lung[box]]) + _VESSEL_HU[0], dtype=np.float32)
        size = 2 * np.rint(_SURROUNDINGS_MM / 2 / self._cell_mm).astype(int) + 1
        total, weight = (
            ndimage.uniform_filter(a, size, np.float32) for a in (capped * inside, inside)
        )
        nearest = np.rint((across_mm - self._first_cell_mm[2]) / self._cell_mm[2]).astype(int)
        lung_hu = np.where(inside, total / (weight + 1e-6), _OUTSIDE).astype(np.int16)
        self._lung_hu = lung_hu.take(nearest, axis=2, mode="clip")

    def layers(self, surface: Surface) -> Layers:
        margin = round(_RIDGE_MM + self._slice_mm / 3)
        cells = np.argwhere((self._lung_hu != _OUTSIDE).any(axis=2))
        up_mm = (cells * self._cell_mm[:2] + self._first_cell_mm[:2]) @ surface.axes[1]
        heights = np.arange(up_mm.min(initial=up_mm.mean()) - margin, up_mm.max() + margin + 1)
        points = (
            surface.along_mm[:, None, None] * surface.axes[0] + heights[:, None] * surface.axes[1]
        )
        hu = self._sampled(points.reshape(-1, 2), surface.axes[0]).reshape(*points.shape[:2], -1)
        lung_hu = self._lung_at(points[:, margin:-margin])
        inside = lung_hu != _OUTSIDE
        middle, under, over = hu[:, margin:-margin], hu[:, : -2 * margin], hu[:, 2 * margin :]
        # The brighter side counts for more, so that the edge of a dense area is no sheet.
        ridge = middle - (under + over) // 2 - abs(under - over) // 4
        # Ordinary lung is shifted to zero, which is also the value that masked places get.
        ridge -= int(np.median(ridge[::3, ::3][inside[::3, ::3]])) if inside[::3, ::3].any() else 0
        ridge = ridge.clip(-FULL, FULL) * inside
        rise = np.arange(_VESSEL_HU[1] + 1)
        strength = np.rint(FULL * np.interp(rise, _VESSEL_HU, (0, 1)) ** 0.5).astype(np.int8)
        vessel = strength.take(middle - lung_hu, mode="clip")
        # Vessels that lie in one layer must not add up to a sheet, but a thickened fissure must.
        bright = np.maximum(np.maximum(under, over), middle) - lung_hu > _VESSEL_HU[0]
        ridge *= ~bright | _flat(ridge == FULL)
        ridge, vessel, inside = (
            np.ascontiguousarray(each.swapaxes(1, 2))
            for each in (ridge.astype(np.int8), vessel, inside)
        )
        return Layers(ridge, vessel, inside, heights[margin])

    def sharpness_across_slices(self) -> float:
        """How steep the vessels' edges are from slice to slice, as a share of that within one.

        Vessels run in all directions, so this tells thick slices whatever the header says.
        """
        hu = self._hu[..., ::3]
        points = np.moveaxis(np.indices(hu.shape[:2]), 0, 2) * self._step_mm + self._first_mm
        inside = self._lung_at(points)[..., ::3] != _OUTSIDE
        steepness = []
        for axis, step_mm in enumerate(self._step_mm):
            lag = max(round(_SHARPNESS_OVER_MM / step_mm), 1)
            values, own = np.moveaxis(hu, axis, 0), np.moveaxis(inside, axis, 0)
            steps = abs(values[lag:] - values[:-lag])[own[lag:] & own[:-lag]]
            steepness.append(np.percentile(steps, 99) / (lag * step_mm) ** 0.7 if steps.size else 0)
        return float(steepness[0] / (steepness[1] + 1e-6))

    def _lung_at(self, points_mm: Array) -> Array:
        cells = np.rint((points_mm - self._first_cell_mm[:2]) / self._cell_mm[:2]).astype(int)
        cells = cells.clip(0, np.subtract(self._lung_hu.shape[:2], 1))
        return self._lung_hu[cells[..., 0], cells[..., 1]]

    def _sampled(self, points_mm: Floats, along: Floats) -> Array:
        """The image as (point, column). Two samples are averaged, so that none is skipped."""
        shape = np.array(self._hu.shape[:2])
        both = points_mm + along * NODE_MM / 4 * np.array([-1, 1])[:, None, None]
        at = ((both - self._first_mm) / self._step_mm).clip(0, shape - 1.001)
        first, corners = at.astype(int), np.array([*np.ndindex(2, 2)])[:, None, None]
        weights = abs(1 - corners - (at - first)).prod(axis=-1).astype(np.float32) / 2
        sources = (first + corners) @ (shape[1], 1)
        targets = np.broadcast_to(np.arange(len(points_mm)), sources.shape)
        matrix = coo_array(
            (weights.ravel(), (targets.ravel(), sources.ravel())), (len(points_mm), shape.prod())
        )
        return (matrix @ self._hu.reshape(shape.prod(), -1)).astype(np.int16)


def _flat(ridge: Mask) -> Mask:
    """Where a ridge (along, layer, across) goes on for 4 mm in all four ways, as no vessel does."""
    near = ridge.copy()
    for step in (1, 2, 3):
        near[:, step:] |= ridge[:, :-step]
        near[:, :-step] |= ridge[:, step:]
    flat = np.zeros_like(ridge)
    flat[2:-2, :, 2:-2] = (
        near[4:, :, 2:-2] & near[:-4, :, 2:-2] & near[2:-2, :, 4:] & near[2:-2, :, :-4]
    )
    return flat & ridge
