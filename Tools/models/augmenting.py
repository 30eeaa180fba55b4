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

_QUIET_HU = 3.5  # the noise of a patch, which has no soft tissue to measure it in
_PATCH_MM = 22.3


def _changed(region: Region, change: Callable[[Crop], Array]) -> Region:
    crops = (replace(crop, slab=change(crop).astype(np.float32)) for crop in region.crops)
    return replace(region, crops=tuple(crops))


def _scaled(hu: Array, factor: float, up_to_hu: float) -> Floats:
    """Scale the density of parenchyma, and only shift that of vessels."""
    return hu + (factor - 1) * np.minimum(hu + 1000.0, up_to_hu + 1000)


def deflated(region: Region, rng: Generator) -> Region:
    """A shallower breath, or dependent lung."""
    return _changed(region, lambda crop: _scaled(crop.slab, rng.uniform(1.15, 1.7), -850))


def inflated(region: Region, median_hu: float) -> Region:
    """A deeper breath."""
    factor = _inflation(region, median_hu)
    return _changed(region, lambda c: np.where(c.lungs, _scaled(c.slab, factor, -750), c.slab))


def mottled(region: Region, median_hu: float) -> Region:
    """A deeper breath that only darkens the background: the scanner's mottle does not shrink."""
    factor = _inflation(region, median_hu)

    def darken(crop: Crop) -> Floats:
        inside = (crop.lungs & (crop.slab < -700)).astype(np.float32)
        blur = partial(ndimage.gaussian_filter, sigma=np.divide(6, region.spacing_mm))
        tissue = blur((crop.slab + 1000) * inside) / (blur(inside) + 1e-4)
        return crop.slab + (factor - 1) * tissue * crop.lungs

    return _changed(region, darken)


def _inflation(region: Region, median_hu: float) -> float:
    """The factor on density that gives this median. A breath at most halves the density."""
    median = np.median(np.concatenate([crop.slab[crop.lungs] for crop in region.crops]))
    return float(np.clip((median_hu + 1000) / (median + 1000), 0.5, 1))


def shaded(region: Region, rng: Generator) -> Region:
    """The broad streaks of beam hardening and breathing."""

    def shade(crop: Crop) -> Floats:
        sigma_px = np.divide((5.5, 15), region.spacing_mm)
        field = ndimage.gaussian_filter(rng.standard_normal(crop.slab.shape, np.float32), sigma_px)
        return crop.slab + 15 / field.std() * field * crop.lungs

    return _changed(region, shade)


def noisy(region: Region, rng: Generator) -> Region:
    """20 to 50 HU of noise, from the fine grain of back-projection to a coarse mottle."""
    shape, (row_mm, column_mm) = (
        np.max([(80, 80), *(c.slab.shape for c in region.crops)], 0),
        region.spacing_mm,
    )
    cycles = np.hypot(fft.fftfreq(shape[0], row_mm)[:, None], fft.rfftfreq(shape[1], column_mm))
    gain = cycles ** rng.uniform(0, 0.6) * np.exp(-((cycles / rng.uniform(0.4, 0.8)) ** 2))
    field = fft.irfft2(fft.rfft2(rng.standard_normal(shape)) * gain, shape)
    field *= rng.uniform(20, 50) / field.std()
    added = noise_hu(field[None], region.spacing_mm, region.measured) or 0
    total = math.hypot(region.measured.noise_hu or _QUIET_HU, added)
    region = _changed(region, lambda c: c.slab + field[: c.slab.shape[0], : c.slab.shape[1]])
    return replace(region, measured=replace(region.measured, noise_hu=total))


def walled(region: Region, rng: Generator) -> Region:
    """A patch beside the chest wall, so that the wall alone does not mean paraseptal."""

    def wall(crop: Crop) -> Floats:
        (y, x), angle = _offsets_mm(crop.slab.shape, region), rng.uniform(0, 2 * np.pi)
        beyond = y * np.cos(angle) + x * np.sin(angle) - rng.uniform(2, 9)
        return crop.slab * (1 - _step(beyond))

    return _changed(region, wall)


def with_holes(region: Region, rng: Generator) -> Region:
    """A patch from a random place in healthy lung, with a simulated lesion at its centre."""
    while True:
        crop = region.crops[rng.integers(len(region.crops))]
        size = np.rint(_PATCH_MM / np.array(region.spacing_mm)).astype(int)
        corner = rng.integers(np.array(crop.slab.shape) - size + 1)
        box = tuple(map(slice, corner, corner + size))
        hu, lungs = crop.slab[box], crop.lungs[box]
        middle = tuple(slice(n // 2 - 2, n // 2 + 3) for n in size)
        if lungs[middle].all() and hu[middle].mean() < -780:
            break
    y, x = _offsets_mm(hu.shape, region)
    loss = holes(y, x, rng) * lungs
    destroyed = hu - loss * np.clip(hu + rng.uniform(965, 1000), 0, 250)
    return replace(region, crops=(Crop(hu, destroyed, lungs, np.ones_like(lungs)),))


def holes(y: Floats, x: Floats, rng: Generator) -> Floats:
    """The share of tissue lost to one to five holes of 4 to 14 mm, the first near the origin."""
    loss = np.zeros(y.shape)
    for reach_mm in (3, *[11] * rng.binomial(4, 0.4)):
        dy, dx = y - rng.uniform(-reach_mm, reach_mm), x - rng.uniform(-reach_mm, reach_mm)
        turned = (dy + 1j * dx) * np.exp(1j * rng.uniform(0, np.pi))
        stretch, radius_mm = rng.uniform(0.75, 1.3), 2.2 * (7 / 2.2) ** rng.random()
        inside_mm = radius_mm - np.hypot(turned.real * stretch, turned.imag / stretch)
        loss = np.maximum(loss, rng.uniform(0.65, 1) * _step(inside_mm))
    return loss


def _offsets_mm(shape: tuple[int, ...], region: Region) -> Floats:
    return ((np.indices(shape).T - (np.array(shape) - 1) / 2) * region.spacing_mm).T


def _step(distance_mm: Floats) -> Floats:
    """An edge, as a medium CT kernel blurs it."""
    return (1 + np.tanh(distance_mm / 0.9)) / 2
