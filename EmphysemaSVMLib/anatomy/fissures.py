"""Moving a fissure from its usual place to where the image shows it.

The image is resampled in layers parallel to the present guess. A fissure is a faint bright sheet in
a band without vessels, and the cheapest smooth surface through those layers is the next guess.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from EmphysemaSVMLib.anatomy.lobe_shape import Fissure, Outline
from EmphysemaSVMLib.core.arrays import Array, Floats, Mask
from EmphysemaSVMLib.core.resampling import masked_mean

_NODE_MM = 2.5
_LAYER_MM = 1.0
_RIDGE_MM = 2.0  # to either side of the sheet, on thin slices
_RIDGE_HU = 25.0  # more contrast than this is no more evidence, so that a vessel cannot dominate
_VESSEL_HU = (110, 330)  # above the lung: from a strong fissure to surely a vessel
_PATCH = 5  # nodes, over which a sheet must hold together
_VISIBLE = 0.22  # of the most evidence that a patch can give
_VISIBLE_OVER_MM = 10.0
_BAND_MM, _SURROUNDINGS_MM = 3.0, 12.0
_BAND_WEIGHT = 2.0
_BEND_COSTS = (0.12, 0.4, 0.9)  # of stepping one, two or three layers between nodes


@dataclass(frozen=True)
class _Pass:
    reach_mm: float
    tilts: tuple[float, ...]
    """In layers per node."""
    pull: float
    """Towards the present guess: the cost at full reach."""
    smoothing_mm: float


_PASSES = (
    _Pass(48, (-1.5, -0.75, 0, 0.75, 1.5), 0.25, 7),
    _Pass(16, (-0.75, 0, 0.75), 0.12, 5),
    _Pass(6, (0,), 0.1, 3.5),
)


@dataclass(frozen=True)
class Surface:
    """A fissure in one lung. Points are millimetres from the middle of the scan's first voxel."""

    fissure: Fissure
    outline: Outline
    heights: Floats
    """(along, across), over the whole box."""
    visible_share: float = 0

    def above_mm(self, slices: Floats, rows: Floats, columns: Floats) -> Floats:
        """How far points lie above it, roughly. The three arguments broadcast."""
        along, across, height = self._nodes(slices, rows, columns)
        return (height - self.heights[along, across]) * self._height_mm

    def below(self, height_mm: float, rows_mm: Floats, columns_mm: Floats) -> Mask:
        """For one slice. Whole rows are looked up at once, which `above_mm` cannot do."""
        along, across, height = self._nodes(np.array(height_mm), rows_mm, columns_mm)
        return self.heights[along].take(across, axis=1) > height[:, None]

    def _nodes(self, slices: Floats, rows: Floats, columns: Floats) -> tuple[Array, Array, Floats]:
        """The nearest node along and across, and the height."""
        z, y, x = (
            (at - corner) / size
            for at, corner, size in zip(
                (slices, rows, columns), self.outline.corner_mm, self.outline.size_mm, strict=True
            )
        )
        u, height = self.fissure.coordinates(z, y)
        along, across = (
            np.rint(t.clip(0, 1) * (n - 1)).astype(np.intp)
            for t, n in zip((u, x), self.heights.shape, strict=True)
        )
        return along, across, height

    def refined(self, step_mm: float) -> "Surface":
        """With nodes this far apart."""
        size = self.outline.size_mm
        lengths = np.hypot(*(size[:2] * self.fissure.along)), size[2]
        shape = np.maximum(np.rint(np.divide(lengths, step_mm)), _PATCH)
        return replace(
            self, heights=ndimage.zoom(self.heights, shape / self.heights.shape, order=1)
        )

    @property
    def _height_mm(self) -> float:
        """The distance between two planes whose heights differ by one."""
        along, up = (
            self.outline.size_mm[:2] * way for way in (self.fissure.along, self.fissure.up)
        )
        return float(abs(along[0] * up[1] - along[1] * up[0]) / np.hypot(*along))

    def points(self, offsets_mm: Floats) -> list[Floats]:
        """For each axis, (along, across, layer)."""
        u, x = (np.linspace(0, 1, n, dtype=np.float32) for n in self.heights.shape)
        height = (self.heights[..., None] + offsets_mm / self._height_mm).astype(np.float32)
        unit = [
            0.5 + (u[:, None, None] - 0.5) * a + height * b
            for a, b in zip(self.fissure.along, self.fissure.up, strict=True)
        ]
        unit.append(np.broadcast_to(x[:, None], height.shape))
        return [
            t * np.float32(size) + np.float32(corner)
            for t, corner, size in zip(
                unit, self.outline.corner_mm, self.outline.size_mm, strict=True
            )
        ]

    def moved(self, offsets_mm: Floats) -> "Surface":
        return replace(self, heights=self.heights + offsets_mm / self._height_mm)


@dataclass(frozen=True)
class Cells:
    """An array and where it lies."""

    values: Array
    first_mm: Floats
    spacing_mm: Floats

    def at(self, points: list[Floats], order: int) -> Array:
        indices = [
            (t - np.float32(a)) / np.float32(b)
            for t, a, b in zip(points, self.first_mm, self.spacing_mm, strict=True)
        ]
        return ndimage.map_coordinates(self.values, indices, np.float32, order, "constant")


def follow(
    usual: Surface, hu: Cells, lung: Cells, slice_mm: float, below: Surface | None
) -> Surface:
    """`lung` is 1 well inside the lung. Evidence counts only above the fissure `below`."""
    surface = usual.refined(_NODE_MM)
    for each in _PASSES:
        margin = round((_RIDGE_MM + slice_mm / 3) / _LAYER_MM)
        reach = round(each.reach_mm / _LAYER_MM)
        offsets_mm = np.arange(-reach - margin, reach + margin + 1, dtype=np.float32) * _LAYER_MM
        points = surface.points(offsets_mm)
        inside = lung.at(points, 0).astype(bool)
        if below:
            inside &= below.above_mm(*points) > 2 * margin * _LAYER_MM
        if not inside.any():
            break
        values = np.zeros(inside.shape, np.float32)
        near = ndimage.maximum_filter1d(inside, 2 * margin + 1, 2)
        values[near] = hu.at([axis[near] for axis in points], 1)
        sheet, band = _evidence(values, inside, margin, each.tilts)
        kept = offsets_mm[margin:-margin]
        cost = _BAND_WEIGHT * band - sheet.clip(0) + each.pull * (kept / each.reach_mm) ** 2
        best = _smoothest(cost).argmin(axis=2)[..., None]
        seen = np.take_along_axis(sheet, best, 2)[..., 0]
        within = np.take_along_axis(inside, best + margin, 2)[..., 0]
        weights = within * (0.02 + seen.clip(0) ** 2 * 10)
        surface = surface.moved(_filled(kept[best[..., 0]], weights, each.smoothing_mm / _NODE_MM))
        surface = replace(surface, visible_share=_visible_share(seen, within))
    return surface


def _visible_share(seen: Floats, within: Mask) -> float:
    """Mottle gives a chosen surface evidence too, but only in scattered patches."""
    around = masked_mean(within, _VISIBLE_OVER_MM / _NODE_MM)(seen)
    return float(np.sum(within & (around > _VISIBLE)) / max(within.sum(), 1))


def _evidence(
    values: Floats, inside: Mask, margin: int, tilts: tuple[float, ...]
) -> tuple[Floats, Floats]:
    """How much of a sheet each place holds, and how many more vessels than its surroundings."""
    middle, inside = values[..., margin:-margin], inside[..., margin:-margin]
    under, over = values[..., : -2 * margin], values[..., 2 * margin :]
    ridge = (middle - 0.75 * np.maximum(under, over) - 0.25 * np.minimum(under, over)) / _RIDGE_HU
    lung_hu = _blurred(
        np.minimum(middle, np.median(middle[inside]) + _VESSEL_HU[0]), inside, _SURROUNDINGS_MM
    )
    vessel = ((middle - lung_hu - _VESSEL_HU[0]) / (_VESSEL_HU[1] - _VESSEL_HU[0])).clip(
        0, 1
    ) * inside
    ridge = ridge.clip(-1, 1) * inside
    sheet = np.full(ridge.shape, -1, np.float32)
    for along in tilts:
        strip = _tilted_mean(ridge, 0, along)
        for across in tilts:
            np.maximum(sheet, _tilted_mean(strip, 1, across), out=sheet)
    if len(tilts) > 1:  # the best of several tilts is above zero by chance alone
        sheet -= max(np.percentile(sheet[inside][::7], 70), 0)
    vessel = np.sqrt(vessel)
    return sheet, (
        _blurred(vessel, inside, _BAND_MM) - _blurred(vessel, inside, _SURROUNDINGS_MM)
    ) * inside


def _blurred(values: Floats, inside: Mask, sigma_mm: float) -> Floats:
    """A box of the same spread, within the lung."""
    size = [2 * round(1.7 * sigma_mm / step) + 1 for step in (_NODE_MM, _NODE_MM, _LAYER_MM)]
    total, weight = (
        ndimage.uniform_filter(a, size, np.float32)
        for a in (values * inside, inside.view(np.uint8))
    )
    return total / (weight + 1e-3)


def _tilted_mean(values: Floats, axis: int, tilt: float) -> Floats:
    half, layers = _PATCH // 2, values.shape[2]
    rise = int(np.ceil(abs(tilt) * half))
    padded = np.pad(np.moveaxis(values, axis, 0), ((half, half), (0, 0), (rise, rise)))
    total = np.zeros_like(padded[2 * half :, :, :layers])
    for step in range(-half, half + 1):
        first = rise + round(step * tilt)
        total += padded[half + step :][: len(total), :, first : first + layers]
    return np.moveaxis(total, 0, axis) / _PATCH


def _smoothest(cost: Floats) -> Floats:
    """Each place's cheapest smooth paths, along and then across (semi-global matching)."""
    for axis in (0, 1):
        lines = np.ascontiguousarray(np.moveaxis(cost, axis, 0))
        both = _swept(lines) + _swept(lines[::-1])[::-1] - lines
        both -= both.min(axis=2, keepdims=True)
        cost = np.moveaxis(both, 0, axis) / (1 if axis else _PATCH)
    return cost


def _swept(lines: Floats) -> Floats:
    totals = lines.astype(np.float32)
    for index in range(1, len(lines)):
        before = totals[index - 1]
        best = before.copy()
        for step, cost in enumerate(_BEND_COSTS, 1):
            np.minimum(best[:, step:], before[:, :-step] + cost, out=best[:, step:])
            np.minimum(best[:, :-step], before[:, step:] + cost, out=best[:, :-step])
        totals[index] += best
    return totals


def _filled(offsets_mm: Floats, weights: Floats, sigma: float) -> Floats:
    """Smooth where there is evidence, and carried on from afar where there is none."""
    total, weight = np.zeros_like(weights), np.full_like(weights, 1e-6)
    for scale, share in ((1, 1), (3, 0.08), (8, 0.01)):
        total += share * ndimage.gaussian_filter(
            offsets_mm * weights, scale * sigma, mode="constant"
        )
        weight += share * ndimage.gaussian_filter(weights, scale * sigma, mode="constant")
    return total / weight
