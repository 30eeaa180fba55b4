"""Physical variations of a training example: what other chests and scanners would show."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy import fft, ndimage

from EmphysemaSVMLib.core.arrays import Array, Floats
from EmphysemaSVMLib.scanner.noise import noise_hu
from EmphysemaSVMLib.training.regions import Crop, Region

_GRAIN_SHARE = 0.75
_RIM_MM = 10.0
_QUIET_HU = 3.0  # A patch has no soft tissue to measure its noise in.


def _changed(region: Region, change: Callable[[Crop], Array]) -> Region:
    crops = (replace(crop, slab=change(crop).astype(np.float32)) for crop in region.crops)
    return replace(region, crops=tuple(crops))


def _scaled(hu: Array, factor: float, up_to_hu: float) -> Floats:
    """Scale the density of parenchyma, and only shift that of vessels."""
    return hu + (factor - 1) * np.minimum(hu + 1000.0, up_to_hu + 1000)


def deflated(region: Region, rng: Generator) -> Region:
    """A shallower breath, or dependent lung."""
    return _changed(region, lambda crop: _scaled(crop.slab, rng.uniform(1.15, 1.7), -850))


def inflated(region: Region, to_hu: float) -> Region:
    """A deeper breath."""
    factor = _inflation(region, to_hu)
    return _changed(region, lambda c: np.where(c.lungs, _scaled(c.slab, factor, -750), c.slab))


def thinned(region: Region, kept: float) -> Region:
    """Tissue is lost evenly, and the small vessels fade with it."""
    return _changed(region, lambda c: np.where(c.lungs, _scaled(c.slab, kept, -700), c.slab))


def median_hu(region: Region) -> float:
    return float(np.median(np.concatenate([crop.slab[crop.lungs] for crop in region.crops])))


def mottled(region: Region, to_hu: float) -> Region:
    """A deeper breath that only darkens the background: the scanner's mottle does not shrink."""
    factor = _inflation(region, to_hu)

    def darken(crop: Crop) -> Floats:
        inside = (crop.lungs & (crop.slab < -700)).astype(np.float32)
        blur = partial(ndimage.gaussian_filter, sigma=np.divide(6, region.spacing_mm))
        tissue = blur((crop.slab + 1000) * inside) / (blur(inside) + 1e-4)
        return crop.slab + (factor - 1) * tissue * crop.lungs

    return _changed(region, darken)


def _inflation(region: Region, to_hu: float) -> float:
    """The factor on density that gives this median. A breath at most halves the density."""
    return float(np.clip((to_hu + 1000) / (median_hu(region) + 1000), 0.5, 1))


def shaded(region: Region, rng: Generator) -> Region:
    """The broad streaks of beam hardening and breathing."""

    def shade(crop: Crop) -> Floats:
        sigma_px = np.divide((5.5, 15), region.spacing_mm)
        field = ndimage.gaussian_filter(rng.standard_normal(crop.slab.shape, np.float32), sigma_px)
        return crop.slab + 15 / field.std() * field * crop.lungs

    return _changed(region, shade)


def moved(region: Region, rng: Generator) -> Region:
    """A heartbeat or a breath: vessels and the heart's border throw light and dark flares."""

    def flare(crop: Crop) -> Floats:
        spacing = np.array(region.spacing_mm)
        bright = ndimage.gaussian_filter(np.clip(crop.slab + 700.0, 0, 700), 1.2 / spacing)
        way = np.exp(2j * np.pi * rng.random()) * rng.uniform(2.5, 10)
        shift = np.rint(np.array([way.real, way.imag]) / spacing).astype(int)
        doubled = 2 * bright - np.roll(bright, shift, (0, 1)) - np.roll(bright, -shift, (0, 1))
        where = ndimage.gaussian_filter(rng.standard_normal(bright[::8, ::8].shape), 3 / spacing)
        where = np.kron(where / where.std(), np.ones((8, 8)))[: len(bright), : bright.shape[1]]
        return crop.slab + rng.uniform(0.1, 0.3) * where.clip(0, 1) * doubled * crop.lungs

    return _changed(region, flare)


def noisy(region: Region, rng: Generator) -> Region:
    """The fine grain of back-projection, or streaks."""
    shape = np.max([(128, 128), *(crop.slab.shape for crop in region.crops)], 0)
    row_mm, column_mm = region.spacing_mm
    down, across = fft.fftfreq(shape[0], row_mm)[:, None], fft.rfftfreq(shape[1], column_mm)
    cycles, kind = np.hypot(down, across), rng.random()
    if kind < _GRAIN_SHARE:
        gain = cycles ** rng.uniform(0, 0.6) * np.exp(-((cycles / rng.uniform(0.4, 0.8)) ** 2))
        sd_hu = rng.uniform(20, 65)
    else:
        angle = rng.normal(0, 0.4)
        along = (across * np.cos(angle) + down * np.sin(angle)) * rng.uniform(5, 35)
        gain = np.exp(-2 * np.pi**2 * ((cycles * rng.uniform(0.6, 1.5)) ** 2 + along**2))
        sd_hu = rng.uniform(12, 35)
    field = fft.irfft2(fft.rfft2(rng.standard_normal(shape)) * gain, shape)
    field *= sd_hu / field.std()
    added_hu = noise_hu(field[None], region.spacing_mm, region.measured) or 0
    total_hu = math.hypot(region.measured.noise_hu or _QUIET_HU, added_hu)
    region = _changed(region, lambda c: c.slab + field[: c.slab.shape[0], : c.slab.shape[1]])
    return replace(
        region, measured=replace(region.measured, noise_hu=total_hu, coarse_noise_hu=None)
    )


def miscalibrated(region: Region, rng: Generator, range_hu: tuple[float, float]) -> Region:
    """Air inside the body is not quite what was measured. So the SVM leans on contrast."""
    return _changed(region, lambda crop: crop.slab + rng.uniform(*range_hu))


def walled(region: Region, rng: Generator) -> Region:
    """A patch beside the chest wall, so that the wall alone does not mean paraseptal."""

    def wall(crop: Crop) -> Floats:
        return crop.slab * (1 - _step(_along_mm(crop, region, rng) - rng.uniform(2, 9)))

    return _changed(region, wall)


def at_the_pleura(region: Region, rng: Generator) -> Region:
    """A chest wall runs through what is painted, and only the lung beside it stays painted."""
    (crop,) = region.crops
    beyond_mm = _along_mm(crop, region, rng)
    beyond_mm -= np.quantile(beyond_mm[crop.painted], 0.7)
    slab = (crop.slab * (1 - _step(beyond_mm))).astype(np.float32)
    lungs = crop.lungs & (beyond_mm < 0)
    painted = crop.painted & (beyond_mm < 0) & (beyond_mm > -_RIM_MM)
    return replace(region, crops=(Crop(crop.hu, slab, lungs, painted),))


def _along_mm(crop: Crop, region: Region, rng: Generator) -> Floats:
    """How far each pixel lies from the crop's middle, in a random direction."""
    shape, angle = crop.slab.shape, rng.uniform(0, 2 * np.pi)
    y, x = ((np.indices(shape).T - (np.array(shape) - 1) / 2) * region.spacing_mm).T
    return y * np.cos(angle) + x * np.sin(angle)


def _step(distance_mm: Floats) -> Floats:
    """An edge, as a medium CT kernel blurs it."""
    return (1 + np.tanh(distance_mm / 0.9)) / 2
