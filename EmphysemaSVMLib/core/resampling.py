"""One-dimensional resampling as sparse matrices, so that a plane takes two quick products."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy.sparse import csr_array

from EmphysemaSVMLib.core.arrays import Array, Floats, Mask


def centred(start: float, stop: float, step: float) -> Floats:
    """Points `step` apart that cover start…stop evenly, so a mirror image gets mirrored points."""
    count = int(np.ceil((stop - start) / step - 1e-6)) + 1
    return (start + stop) / 2 + (np.arange(count) - (count - 1) / 2) * step


def linear(source: Floats, target: Floats) -> csr_array:
    """Interpolates values at the ascending `source` points to `target`, holding the end values."""
    position = np.interp(target, source, np.arange(len(source)))
    return _normalised(np.maximum(1 - np.abs(position[:, None] - np.arange(len(source))), 0))


def gaussian(length: int, target: Floats, sigma_px: float) -> csr_array:
    """Samples `length` pixels at the `target` positions through a Gaussian."""
    distance = np.clip(target, 0, length - 1)[:, None] - np.arange(length)
    weights = np.exp(-0.5 * (distance / sigma_px) ** 2)
    return _normalised(np.where(weights > 2e-3 * weights.max(axis=1, keepdims=True), weights, 0))


def apply(rows: csr_array, columns: csr_array, plane: Array) -> Floats:
    return rows @ np.ascontiguousarray((columns @ plane.T.astype(np.float32, order="C")).T)


def along(axis: int, weights: csr_array, values: Floats) -> Floats:
    first = np.moveaxis(values, axis, 0)
    result = weights @ np.ascontiguousarray(first).reshape(len(first), -1)
    return np.moveaxis(result.reshape(-1, *first.shape[1:]), 0, axis)


def masked_mean(mask: Mask, sigma_px: float) -> Callable[[Floats], Floats]:
    """Gives the Gaussian mean of a plane over the masked pixels only."""
    weight = blurred(mask, sigma_px) + 1e-6
    return lambda plane: blurred(plane * mask, sigma_px) / weight


def blurred(plane: Array, sigma_px: float) -> Floats:
    rows, columns = (_in_place(length, sigma_px) for length in plane.shape)
    return apply(rows, columns, plane)


@lru_cache(32)
def _in_place(length: int, sigma_px: float) -> csr_array:
    return gaussian(length, np.arange(length, dtype=float), sigma_px)


def _normalised(weights: Floats) -> csr_array:
    return csr_array((weights / weights.sum(axis=1, keepdims=True)).astype(np.float32))
