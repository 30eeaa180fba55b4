"""Bringing a slice from any scanner to the pixel size, sharpness and air value of a model."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from EmphysemaSVMLib.arrays import Array, Floats, Mask
from EmphysemaSVMLib.ct import resampling
from EmphysemaSVMLib.ct.measuring import Measured

AIR_HU = -1000.0
_SMOOTHING_MM = 0.8
_PADDING_HU = -1024


@dataclass(frozen=True)
class _Axis:
    positions: Floats
    """Of the new pixels, in the old ones."""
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
    ) -> None:
        self.smoothing_mm = _SMOOTHING_MM if measured else 0.0
        self._air_hu = (measured and measured.air_hu) or AIR_HU
        self.rows, self.columns = (
            self._axis(length, step_mm, pixel_mm)
            for length, step_mm in zip(shape, spacing_mm, strict=True)
        )

    def _axis(self, length: int, step_mm: float, pixel_mm: float) -> _Axis:
        step = pixel_mm / step_mm
        count = max(round(length / step), 1)
        positions = (length - 1) / 2 + (np.arange(count) - (count - 1) / 2) * step
        linear = resampling.linear(np.arange(length, dtype=float), positions)
        if not self.smoothing_mm:
            return _Axis(positions, linear, linear)
        smooth = resampling.gaussian(length, positions, self.smoothing_mm / step_mm)
        return _Axis(positions, smooth, linear)

    def image(self, hu: Array) -> Floats:
        plane = resampling.apply(self.rows.image, self.columns.image, np.maximum(hu, _PADDING_HU))
        plane *= AIR_HU / self._air_hu
        return plane

    def mask(self, mask: Mask, keep_specks: bool = False) -> Mask:
        """With `keep_specks`, a mask too small for the new pixels still gets one."""
        resampled = resampling.apply(self.rows.mask, self.columns.mask, mask) > 0.499
        if keep_specks and not resampled.any():
            row, column = np.argwhere(mask)[0]
            rows, columns = abs(self.rows.positions - row), abs(self.columns.positions - column)
            resampled[rows.argmin(), columns.argmin()] = True
        return resampled
