"""One lung as registration sees it: its outline and its vessels, and nothing of the chest wall."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from EmphysemaSVMLib.core import resampling
from EmphysemaSVMLib.core.arrays import Floats, Mask
from EmphysemaSVMLib.core.morphology import bounding_box
from EmphysemaSVMLib.core.scan import Scan
from EmphysemaSVMLib.pairs.lattice import Lattice, mapped

_MARGIN_MM = 14.0
_BLUR_STEPS, _LEAST_BLUR_PX = 0.55, 0.45
_OFFSET_HU, _RANGE_HU = 1060, (-1010, 100)
_AROUND_STEPS, _FLAT = 2.0, 0.04
_ENDS = 0.02  # This share of a lung lies beyond each of its ends, which steadies them.
_CUT_SHARE = 0.1


@dataclass(frozen=True)
class Level:
    """A lung at one resolution."""

    lattice: Lattice
    pattern: Floats
    """Vessels and holes, in units of the contrast around them. So density has no say."""
    inside: Floats
    """The share of each cell that is lung."""


class LungImage:
    def __init__(self, scan: Scan, lung: Mask, step_mm: float, thickness_mm: float) -> None:
        """`lung` is at every second row and column. The slices are blurred to `thickness_mm`."""
        spacing_mm = np.array(scan.grid.spacing_mm)
        box, steps = bounding_box(lung, (0, 0, 0)), np.array([1, 2, 2])
        ends_mm = np.array([(s.start, s.stop - 1) for s in box]).T * steps * spacing_mm
        self.lattice = Lattice.over(ends_mm[0] - _MARGIN_MM, ends_mm[1] + _MARGIN_MM, step_mm)
        self.view_mm = np.array([np.full(3, -0.5), np.subtract(scan.hu.shape, 0.5)]) * spacing_mm
        """The corners of the scan."""
        sigmas_mm = np.full(3, _BLUR_STEPS * step_mm)
        sigmas_mm[0] = np.sqrt(sigmas_mm[0] ** 2 + (thickness_mm**2 - spacing_mm[0] ** 2) / 12)
        hu = _sampled(scan.hu, spacing_mm, self.lattice, sigmas_mm).clip(*_RANGE_HU)
        self._inside = _sampled(lung, spacing_mm * steps, self.lattice, sigmas_mm)
        # A logarithm turns a breath's change of density into an offset, and tames wide vessels.
        self._values = np.log(hu + _OFFSET_HU)
        self._core = ((self._inside - 0.85) / 0.13).clip(0, 1)
        self.ends_mm = np.transpose(
            [_ends_mm(lung, k, mm) for k, mm in enumerate(spacing_mm * steps)]
        )
        """Along each axis, where the lung begins and ends. It is NaN where the scan ends first."""
        self.middle_mm = ends_mm.mean(axis=0)
        self.level = cache(self._level)

    def _level(self, step_mm: float) -> Level:
        own, lattice = self.lattice, self.lattice.spaced(step_mm)
        values, core, inside = self._values, self._core, self._inside
        if step_mm > own.step_mm:
            blur = own.blur_to(lattice, _BLUR_STEPS * step_mm)
            values, core, inside = (mapped(each, blur) for each in (values * core, core, inside))
            values /= core + 1e-4
        else:
            lattice = own
        wide = lattice.spaced(2 * step_mm)
        blur, back = lattice.blur_to(wide, _AROUND_STEPS * step_mm), wide.linear_to(lattice.axes_mm)
        weight = mapped(core, blur) + 1e-4
        detail = values - mapped(mapped(values * core, blur) / weight, back)
        contrast = np.sqrt(mapped(detail**2 * core, blur) / weight + _FLAT**2)
        return Level(lattice, detail * core / mapped(contrast, back), inside)


def _sampled(
    voxels: Floats | Mask, spacing_mm: Floats, lattice: Lattice, sigmas_mm: Floats
) -> Floats:
    matrices, spans = [], []
    for length, mm, to, sigma_mm in zip(
        voxels.shape, spacing_mm, lattice.axes_mm, sigmas_mm, strict=True
    ):
        weights = resampling.gaussian(length, to / mm, max(sigma_mm / mm, _LEAST_BLUR_PX))
        spans.append(slice(weights.indices.min(), weights.indices.max() + 1))
        matrices.append(weights[:, spans[-1]])
    planes = np.array(
        [resampling.apply(matrices[1], matrices[2], plane) for plane in voxels[*spans]]
    )
    return np.ascontiguousarray(resampling.along(0, matrices[0], planes))


def _ends_mm(lung: Mask, axis: int, step_mm: float) -> Floats:
    areas = np.count_nonzero(lung, axis=tuple({0, 1, 2} - {axis}))
    ends = np.interp((_ENDS, 1 - _ENDS), areas.cumsum() / areas.sum(), np.arange(len(areas)) + 0.5)
    return np.where(areas[[0, -1]] > _CUT_SHARE * areas.max(), np.nan, ends * step_mm)
