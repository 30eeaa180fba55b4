"""Where lung was lost between two visits. Tissue is in g/L, which is HU above air."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from EmphysemaSVMLib.core import resampling
from EmphysemaSVMLib.core.arrays import Array, Floats, Mask, Spacing
from EmphysemaSVMLib.core.morphology import dilate, erode
from EmphysemaSVMLib.core.progress import together
from EmphysemaSVMLib.pairs.lattice import mapped
from EmphysemaSVMLib.pairs.overlap import Overlap
from EmphysemaSVMLib.scanner.harmonising import AIR_HU

NEW, ENLARGED, CLOSED = 1, 2, 3
_PARENCHYMA = 350  # Anything denser is mostly vessel, which a breath does not thin.
_MAP_MM, _AROUND_MM, _WIDE_MM = 2.5, 6.0, 15.0
_MOST_BLOOD = 0.2
_LOST_SHARE, _LEAST_LOSS, _OVER_NOISE = 0.3, 18.0, 3.0
_HOLE_SHARE = 0.65  # A hole has less than this share of the tissue around it.


@dataclass(frozen=True, eq=False)
class TissueLoss:
    """Each array has a value for each pixel of the `overlap`."""

    overlap: Overlap
    change: Floats
    """In the tissue of each place, per litre of the first scan. A breath leaves that the same."""
    holes: Array
    """0, NEW, ENLARGED or CLOSED."""

    @classmethod
    def of(cls, overlap: Overlap, noise_hu: float) -> "TissueLoss":
        """`noise_hu` is that of the difference between the two images."""
        before = overlap.first_hu - np.float32(AIR_HU)
        curvature = ndimage.convolve1d(before, [0.5, -1, 0.5], axis=0, mode="nearest")
        before += curvature * overlap.second_blur.clip(max=0.5)
        after = (overlap.second_hu - np.float32(AIR_HU)) * overlap.growth
        shared = (overlap.parts > 0) & overlap.on_lung
        # At the pleura a pixel is part chest wall, by a share that differs from scan to scan.
        shared[1:-1] &= shared[:-2] & shared[2:]
        counted = erode(shared, 2) & (np.maximum(before, after) < _PARENCHYMA)

        def mean(values: Floats, sigma_mm: float) -> Floats:
            """A local mean, taken at a few places and interpolated between them."""
            to, back = zip(*map(_blur, values.shape, sigma_mm / overlap.steps_mm), strict=True)
            return mapped(mapped(values * counted, to) / (mapped(counted, to) + 1e-4), back)

        change, wide, around = together(
            lambda: mean(after - before, _MAP_MM),
            lambda: mean(after - before, _WIDE_MM),
            lambda: mean(np.maximum(before, after), _AROUND_MM),
        )
        # A slight change over a wide area is blood or calibration, and makes no hole.
        after -= (common := np.median((after - before)[counted]) if counted.any() else 0)
        after -= np.clip(wide - common, -_MOST_BLOOD * around, _MOST_BLOOD * around)
        least = np.maximum(_LOST_SHARE * around, max(_LEAST_LOSS, _OVER_NOISE * noise_hu))
        opened, closed = together(
            lambda: counted & _emptied(before, after, around, least),
            lambda: counted & _emptied(after, before, around, least),
        )
        pieces, count = ndimage.label(opened)
        was_hole = dilate(overlap.tiles.holes & (before < _HOLE_SHARE * around))
        grew = np.bincount(pieces[was_hole & opened], minlength=count + 1) > 0
        holes = opened * (NEW + grew[pieces]).astype(np.uint8) + closed * np.uint8(CLOSED)
        return cls(overlap, change * (overlap.parts > 0), holes)

    def at(self, pixels: Array, axes_mm: list[Floats], spacing_mm: Spacing) -> Array:
        """One of its arrays at the places of a grid in the first scan."""
        axes = zip(self.overlap.tiles.pixel_of_voxel, axes_mm, spacing_mm, strict=True)
        index = np.ix_(
            *(own.take(np.rint(at / mm).astype(int), mode="clip") for own, at, mm in axes)
        )
        return pixels[index] * (self.overlap.parts[index] > 0)

    def figures(self, parts: list[int]) -> dict[str, float]:
        """The figures of these parts together, or none unless each was compared."""
        if not (parts and (sizes := self._counts[0, parts]).all()):
            return {}
        _, new, enlarged, closed = self._counts[:, parts].sum(axis=1).tolist()
        pixel_ml = float(self.overlap.steps_mm.prod()) / 1000
        return {
            "new_holes_ml": round(new * pixel_ml, 3),
            "enlarged_holes_ml": round(enlarged * pixel_ml, 3),
            "new_holes_percent": round(100 * (new + enlarged - closed) / int(sizes.sum()), 3),
        }

    @cached_property
    def _counts(self) -> Array:
        kinds = (self.holes == kind for kind in (NEW, ENLARGED, CLOSED))
        return np.array([self.overlap.counts(), *map(self.overlap.counts, kinds)])


def _blur(length: int, sigma_px: float) -> tuple[Floats, Floats]:
    at = resampling.centred(0, length - 1, max(sigma_px, 1))
    to, back = (
        resampling.gaussian(length, at, sigma_px),
        resampling.linear(at, np.arange(length + 0.0)),
    )
    return to.toarray(), back.toarray()


def _emptied(before: Floats, after: Floats, around: Floats, least: Floats) -> Mask:
    """It is judged against the darker of the neighbours too, in case the fit is a little off."""
    darkest = before.copy()
    for axis in (1, 2):
        own, shifted = np.moveaxis(darkest, axis, 0), np.moveaxis(before, axis, 0)
        np.minimum(own[1:], shifted[:-1], out=own[1:])
        np.minimum(own[:-1], shifted[1:], out=own[:-1])
    return ((before + darkest) / 2 - after > least) & (after < _HOLE_SHARE * around)
