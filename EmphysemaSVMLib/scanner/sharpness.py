"""How sharp a CT kernel is, from the one edge that every chest has and emphysema leaves alone."""

import numpy as np
from scipy import ndimage

from EmphysemaSVMLib.core.arrays import Array, Floats
from EmphysemaSVMLib.core.morphology import bounding_box
from EmphysemaSVMLib.core.progress import in_threads

_FINE_MM, _COARSE_MM = 0.8, 1.6
_REACH_MM = 4.0
_SOFT_TISSUE_HU = (-180, 130)
_AERATED_HU = -650
_MIN_EDGE_MM = 60.0
_SHARPEST_PERCENT = 25  # The rest of the pleura slopes through the slice, which blurs it too.


def blur_mm2(planes: Array, lungs: Array, spacing_mm: tuple[float, ...]) -> float | None:
    """The variance of the Gaussian that would blur a perfect step as the pleura is blurred.

    Seen through a Gaussian of variance v, such a step has a slope of height / √(2π (v + blur)),
    so two values of v give the blur whatever the height. Edge enhancement makes it negative.
    """
    blurs = np.concatenate(
        in_threads(lambda k: _along_pleura(planes[k], lungs[k], spacing_mm), range(len(planes)))
    )
    if len(blurs) * spacing_mm[0] < _MIN_EDGE_MM:
        return None
    return round(float(np.percentile(blurs, _SHARPEST_PERCENT)), 3)


def _along_pleura(plane: Array, lungs: Array, spacing_mm: tuple[float, ...]) -> Floats:
    spacing = np.array(spacing_mm)[:, None]
    if lungs.all() or not lungs.any():
        return np.empty(0)
    box = bounding_box(lungs, tuple(round(3 * _REACH_MM / step) for step in spacing_mm))
    plane, inside = plane[box].astype(np.float32), lungs[box] > 0
    edge = np.array(np.nonzero(inside & ~ndimage.binary_erosion(inside, border_value=1)))

    def gradient(sigma_mm: float) -> list[Floats]:
        sigma = sigma_mm / spacing[:, 0]
        return [
            ndimage.gaussian_filter(plane, sigma, order, truncate=4.5) / step
            for order, step in zip(((1, 0), (0, 1)), spacing_mm, strict=True)
        ]

    fine, coarse = gradient(_FINE_MM), gradient(_COARSE_MM)
    normal = np.array([component[tuple(edge)] for component in coarse])
    normal /= np.hypot(*normal) + 1e-6

    def across(image: Floats, distances_mm: Floats) -> Floats:
        where = edge[..., None] + (normal / spacing)[..., None] * distances_mm
        return ndimage.map_coordinates(image, where, order=1, mode="nearest")

    beyond = across(plane, _REACH_MM * np.array([0.75, 1, 1.25, 1.5])).mean(axis=1)
    within = across(plane, -_REACH_MM * np.array([0.5, 0.75, 1, 1.25])).mean(axis=1)
    step = (_SOFT_TISSUE_HU[0] < beyond) & (beyond < _SOFT_TISSUE_HU[1]) & (within < _AERATED_HU)
    # Interpolating the logarithm finds a Gaussian's peak between pixels without flattening it.
    near = np.linspace(-1, 2, 13)
    peaks = [across(np.log(np.hypot(*g) + 1), near)[step].max(axis=1) for g in (fine, coarse)]
    ratio = np.maximum(np.exp(2 * (peaks[0] - peaks[1])), 1.05)
    return (_COARSE_MM**2 - ratio * _FINE_MM**2) / (ratio - 1)
