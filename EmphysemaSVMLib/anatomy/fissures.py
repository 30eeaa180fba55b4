"""Moving a fissure from its usual place to where the image shows it.

A fissure is a faint bright sheet in a band without vessels, and no bronchus crosses it. The
cheapest smooth surface through the layers around the present guess is the next guess.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import ndimage

from EmphysemaSVMLib.anatomy.layers import FULL, Layers
from EmphysemaSVMLib.anatomy.surface import NODE_MM, Surface
from EmphysemaSVMLib.core import resampling
from EmphysemaSVMLib.core.arrays import Array, Floats, Mask

PATCH = 7
"""A sheet must hold together over this many nodes."""

_CRISP, _CRISP_MM2, _CRISP_REWARD = 0.17, 900.0, 1.5
_BAND_MM, _SURROUNDINGS_MM, _BAND_WEIGHT = 10.0, 40.0, 3.0
# The two costs weigh a surface's slope and the square of that slope.
_BEND_COSTS, _STEEPEST = (0.2, 0.3), 1.6
_SPREAD = 0.15  # Sheets spread about this far in the lung of a thin slice.
_CUT_COST, _CLEAR_MM = 1.0, 7
_FORBIDDEN = 3.0  # This is the cost of crossing a bronchus, or of missing a user's point.
_BEND_MM, _NUDGE_MM, _PINNED_MM = 30.0, 6.0, 1.5


@dataclass(frozen=True)
class _Pass:
    reach_mm: int
    stride: int
    """The pass looks at one node in this many."""
    tilts: tuple[float, ...]
    """The slopes at which to look for a sheet, in layers per node."""
    pull: float
    pull_mm: float
    """Straying this far from the present guess costs `pull`."""
    smoothing_mm: float
    cut_cost: float = 0
    """The cost of passing through lung at all, or of shaving a sliver off it."""


_EVERYWHERE = _Pass(120, 3, (-2.1, -1.4, -0.7, 0, 0.7, 1.4, 2.1), 0.25, 48, 7)
_NEARBY = _Pass(24, 3, (-1.4, -0.7, 0, 0.7, 1.4), 0.12, 24, 5)
_CLOSE = _Pass(7, 1, (0,), 0.1, 7, 3.5)


@dataclass(frozen=True)
class Landmarks:
    """Points (point, axis) that a fissure must pass under, over and through."""

    above: Floats = field(default_factory=lambda: np.empty((0, 3)))
    below: Floats = field(default_factory=lambda: np.empty((0, 3)))
    on: Floats = field(default_factory=lambda: np.empty((0, 3)))


def follow(surface: Surface, layers: Layers, marks: Landmarks, has_gap: bool = False) -> Surface:
    """Move the surface to the fissure. If the lung `has_gap` for a lobe, it favours that gap."""
    pinned = len(marks.on) > 0
    if pinned:
        surface = surface.through(marks.on, _BEND_MM, tilting=True)
    for each in (_NEARBY if pinned else _EVERYWHERE, _NEARBY, _CLOSE):
        how = replace(each, cut_cost=_CUT_COST) if has_gap else each
        surface = _improved(surface, layers.around(surface, how.reach_mm), marks, how)
        if pinned:
            surface = surface.through(marks.on, _NUDGE_MM)
    return surface


def snapped(surface: Surface, layers: Layers) -> Surface:
    """The surface, moved onto a fissure that lies within a few mm."""
    return _improved(surface, layers.around(surface, _CLOSE.reach_mm), Landmarks(), _CLOSE)


def _improved(surface: Surface, layers: Layers, marks: Landmarks, how: _Pass) -> Surface:
    nodes = np.s_[:: how.stride, :: how.stride]
    if not (inside := layers.inside[nodes]).any():
        return surface
    sheet = sheets(layers.ridge, how.stride, how.tilts)
    if len(how.tilts) > 1:  # The best of several tilts is above zero by chance, most so in mottle.
        usual, common, rare = np.percentile(sheet[inside][::7], (30, 70, 85))
        sheet = (sheet - max(common, 0)) * min(_SPREAD / (rare - usual + 1e-6), 1)
    sheet, step_mm = sheet.clip(0), how.stride * NODE_MM
    offsets_mm = np.arange(-how.reach_mm, how.reach_mm + 1, dtype=np.float32)
    cost = _BAND_WEIGHT * _band(layers, how.stride) * inside - sheet
    if how.cut_cost:
        cost += how.cut_cost * ndimage.maximum_filter1d(inside, 2 * _CLEAR_MM + 1, axis=2)
    cost += how.pull * np.minimum((offsets_mm / how.pull_mm) ** 2, 2)
    cost -= _CRISP_REWARD * _crisp(sheet, step_mm)
    for points, least_mm, most_mm in (
        (marks.above, -np.inf, 0), (marks.below, 0, np.inf), (marks.on, -_PINNED_MM, _PINNED_MM),
    ):  # fmt: skip
        at, above_mm = surface.locate(points)
        over_mm = offsets_mm - above_mm[:, None]
        wrong = (over_mm < least_mm) | (over_mm > most_mm)
        np.add.at(cost, tuple((at / how.stride).astype(int)), _FORBIDDEN * wrong)

    best = _smoothest(cost, step_mm).argmin(axis=2)[..., None]
    seen, within = np.take_along_axis(sheet, best, 2), np.take_along_axis(inside, best, 2)
    weights = np.where(within, 0.02 + 10 * seen**2, how.cut_cost + 1e-6)[..., 0]
    along, across = (
        resampling.linear(np.arange(0.0, n, how.stride), np.arange(0.0, n))
        for n in surface.heights_mm.shape
    )
    moved = resampling.apply(along, across, offsets_mm[best[..., 0]] * weights)
    weights = resampling.apply(along, across, weights)
    return surface.moved(moved / weights, weights, how.smoothing_mm)


def sheets(ridge: Array, stride: int = 1, tilts: tuple[float, ...] = (0,)) -> Floats:
    """The mean ridge of the best patch around each place, as a share of the most there can be."""
    strips = (_tilted_sum(ridge, 0, tilt, stride) for tilt in tilts)
    patches = (_tilted_sum(strip, 1, tilt, stride) for strip in strips for tilt in tilts)
    best = next(patches)
    for patch in patches:
        np.maximum(best, patch, out=best)
    return best / np.float32(FULL * PATCH**2)


def _tilted_sum(values: Array, axis: int, tilt: float, stride: int) -> Array:
    values, layers = np.moveaxis(values, axis, 0), values.shape[2]
    total = np.zeros(values[::stride].shape, np.int16)
    for step in range(-(PATCH // 2), PATCH // 2 + 1):
        rise, skipped = round(step * tilt), max(-(step // stride), 0)
        part = values[step + skipped * stride :: stride, :, max(rise, 0) : layers + min(rise, 0)]
        own = total[skipped:, :, max(-rise, 0) : layers - max(rise, 0)]
        own[: len(part)] += part[: len(own)]
    return np.moveaxis(total, 0, axis)


def _band(layers: Layers, stride: int) -> Floats:
    """How many more vessels each place has than its surroundings."""
    vessel, inside = (sheets(a, stride) for a in (layers.vessel, layers.inside.view(np.int8)))

    def density(width_mm: float) -> Floats:
        nodes = 2 * round((width_mm - _BAND_MM) / 2 / stride / NODE_MM) + 1
        size = nodes, nodes, round(width_mm) + 1
        total, weight = (ndimage.uniform_filter(a, size) for a in (vessel, inside))
        return total / (FULL * weight + 1e-3)

    return density(_BAND_MM) - density(_SURROUNDINGS_MM)


def _crisp(sheet: Floats, step_mm: float) -> Mask:
    """The places in a sheet that is too wide to be chance, or vessels that lie in one plane."""
    strong = sheet > _CRISP
    pieces, count = ndimage.label(ndimage.maximum_filter1d(strong, round(step_mm), axis=2))
    peaks = strong & (sheet == ndimage.maximum_filter1d(sheet, 5, axis=2))
    wide = np.bincount(pieces[peaks], minlength=count + 1) * step_mm**2 > _CRISP_MM2
    return strong & wide[pieces]


def _smoothest(cost: Floats, step_mm: float) -> Floats:
    """Each place's cheapest smooth paths, along and then across (semi-global matching)."""
    slopes = np.arange(1, _STEEPEST * step_mm + 1) / step_mm
    bends = (_BEND_COSTS[0] * slopes + _BEND_COSTS[1] * slopes**2).tolist()
    for axis in (0, 1):
        lines = np.moveaxis(cost, axis, 0)
        both = _swept(np.concatenate([lines, lines[::-1]], axis=1), bends)
        both = both[:, : lines.shape[1]] + both[::-1, lines.shape[1] :] - lines
        both -= both.min(axis=2, keepdims=True)
        cost = np.moveaxis(both, 0, axis) / (1 if axis else 5)
    return cost


def _swept(totals: Floats, bends: list[float]) -> Floats:
    for index in range(1, len(totals)):
        before = totals[index - 1]
        best = before.copy()
        for step, cost in enumerate(bends, 1):
            dearer = before + cost
            np.minimum(best[:, step:], dearer[:, :-step], out=best[:, step:])
            np.minimum(best[:, :-step], dearer[:, step:], out=best[:, :-step])
        totals[index] += best
    return totals
