"""Bringing a slice from any scanner to one pixel size, air value, sharpness and noise level."""

import math
from dataclasses import asdict, dataclass, field

import numpy as np
from scipy.sparse import csr_array

from EmphysemaSVMLib.core import resampling
from EmphysemaSVMLib.core.arrays import Array, Floats, Ints, Mask
from EmphysemaSVMLib.scanner.contrast import equalise_contrast
from EmphysemaSVMLib.scanner.slabs import SLAB_MM

AIR_HU = -1000.0

# These are for lung density in HU, blur in mm², and the logarithms of noise and thickness.
_ALIKE_WITHIN = (8.0, 0.05, 0.12, 0.3)
_USUAL_BLUR_MM2 = 0.25  # A medium CT kernel stands in where an image is too small to measure.
_MAX_BLUR_MM2 = 0.9  # More than this is the dome of the diaphragm, not the CT kernel.
_ENHANCED_BELOW_MM2 = 0.4
_SEVERE_NOISE_HU, _GRAIN_KEPT = 7.5, 0.55
_PADDING_HU = -1100  # Padding is raised to this, so that it does not darken its neighbours.


@dataclass(frozen=True)
class Harmonising:
    """The one scanner that every image is brought to."""

    reference_noise_hu: float
    thickness_exponent: float
    floor_hu: float = AIR_HU
    """Nothing is emptier than air, and an SVM must not meet what it never saw."""
    measured_noise_share: float = 0.4
    """The share of the true noise variance that `noise_hu` reports."""
    blotch_weight: float = 0
    """`noise_hu` misses much of a blotchy noise. This is the variance to add for each HU of it."""
    target_blur_mm2: float = 1.3
    """This is softer than any chest CT kernel, since smoothing is safe and sharpening is not."""


HARMONISINGS = {
    1: Harmonising(5, 0.22, -np.inf),
    2: Harmonising(5, 0.17),
    3: Harmonising(3, 0.17, measured_noise_share=0.32, blotch_weight=150),
}
"""A model names the one that it learnt from, so a released one never changes."""


@dataclass(frozen=True)
class Measured:
    """What the scanner did to an image. None where the image gives no way to tell."""

    air_hu: float | None = None
    blur_mm2: float | None = None
    noise_hu: float | None = None
    thickness_mm: float | None = None
    lung_hu: float | None = None
    """The lungs' median. Nothing is corrected for it; it tells which scans are alike."""
    coarse_noise_hu: float | None = None
    air_from: str | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        limits = (-1200, -500), (-1, 100), (0, 5000), (0, 100), (-5000, 5000), (0, 5000)
        pairs = zip(self.numbers().values(), limits, strict=True)
        if not all(value is None or low <= value <= high for value, (low, high) in pairs):
            raise ValueError("a measurement is out of range")

    def smoothing_to(self, blur_mm2: float) -> float:
        """The σ in mm of the Gaussian that brings the image to this blur."""
        blur = _USUAL_BLUR_MM2 if self.blur_mm2 is None else self.blur_mm2
        # Edge enhancement overshoots further from the edge than the measure looks.
        blur = min(blur, _MAX_BLUR_MM2) - max(_ENHANCED_BELOW_MM2 - blur, 0)
        return math.sqrt(max(blur_mm2 - blur, 0))

    def likeness(self) -> Floats:
        """A vector within about 1 of another scan's, if lung density and protocol are alike."""
        lung_hu = (self.lung_hu or 0) - (self.air_hu or AIR_HU)
        logs = np.log([self.noise_hu or 1, self.thickness_mm or 1])
        return np.array([lung_hu, self.blur_mm2 or 0, *logs]) / _ALIKE_WITHIN

    def numbers(self) -> dict[str, float | None]:
        return {name: value for name, value in asdict(self).items() if name != "air_from"}


@dataclass(frozen=True)
class Adjustments:
    """The corrections that harmonising makes for what was measured."""

    hu_scale: float = 1.0
    smoothing_mm: float = 0.0
    noise_removed_hu: float = 0.0
    contrast_gain: float = 1.0

    @classmethod
    def of(cls, measured: Measured | None, how: Harmonising) -> "Adjustments":
        if measured is None:
            return cls()
        excess = max((measured.noise_hu or 0) ** 2 - how.reference_noise_hu**2, 0)
        # Fine grain keeps about half its strength at twice the scale. Any more is blotches.
        # Anatomy can pass for those, so they count only where the fine noise is severe.
        fine, coarse = measured.noise_hu or 0, measured.coarse_noise_hu or 0
        blotches = max(min(coarse - _GRAIN_KEPT * fine, fine - _SEVERE_NOISE_HU), 0)
        excess = excess / how.measured_noise_share + how.blotch_weight * blotches
        return cls(
            hu_scale=AIR_HU / (measured.air_hu or AIR_HU),
            smoothing_mm=measured.smoothing_to(how.target_blur_mm2),
            noise_removed_hu=math.sqrt(excess),
            contrast_gain=max((measured.thickness_mm or 0) / SLAB_MM, 1) ** how.thickness_exponent,
        )


@dataclass(frozen=True)
class HarmonisedImage:
    hu: Array
    """The harmonised values, as (plane, row, column)."""
    voxels: tuple[Ints, Ints, Ints]
    """The nearest voxel of the CT along each axis."""


@dataclass(frozen=True)
class _Axis:
    positions: Floats
    """Where the new pixels lie among the old ones."""
    image: csr_array
    mask: csr_array


class Harmoniser:
    """Maps planes of one shape onto square pixels. With no `measured` it only resamples."""

    def __init__(
        self,
        shape: tuple[int, ...],
        spacing_mm: tuple[float, ...],
        pixel_mm: float,
        measured: Measured | None,
        how: Harmonising,
    ) -> None:
        self._adjustments, self.pixel_mm, self._how = Adjustments.of(measured, how), pixel_mm, how
        self.measured = measured or Measured()
        self.rows, self.columns = map(self._axis, shape, spacing_mm)

    def _axis(self, length: int, step_mm: float) -> _Axis:
        step = self.pixel_mm / step_mm
        count = max(round(length / step), 1)
        positions = (length - 1) / 2 + (np.arange(count) - (count - 1) / 2) * step
        linear = resampling.linear(np.arange(length, dtype=float), positions)
        sigma_px = self._adjustments.smoothing_mm / step_mm
        smooth = resampling.gaussian(length, positions, sigma_px) if sigma_px else linear
        return _Axis(positions, smooth, linear)

    def smoothed(self, hu: Array) -> Floats:
        """The plane on the new pixels, with air and sharpness corrected."""
        floored = np.maximum(hu, np.float32(_PADDING_HU))
        plane = resampling.apply(self.rows.image, self.columns.image, floored)
        plane *= self._adjustments.hu_scale
        return plane

    def image(self, hu: Array, lungs: Mask) -> Floats:
        """The plane with noise and thickness corrected too. `lungs` is on the new pixels."""
        noise_hu, gain = self._adjustments.noise_removed_hu, self._adjustments.contrast_gain
        equalised = equalise_contrast(self.smoothed(hu), lungs, self.pixel_mm, noise_hu, gain)
        return np.maximum(equalised, np.float32(self._how.floor_hu))

    def mask(self, mask: Mask, keep_specks: bool = False) -> Mask:
        """With `keep_specks`, a mask too small for the new pixels still gets one."""
        resampled = resampling.apply(self.rows.mask, self.columns.mask, mask) > 0.499
        if keep_specks and not resampled.any():
            row, column = np.argwhere(mask)[0]
            rows, columns = abs(self.rows.positions - row), abs(self.columns.positions - column)
            resampled[rows.argmin(), columns.argmin()] = True
        return resampled
