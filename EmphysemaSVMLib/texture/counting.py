"""Histograms of many tiles at once.

Sums that round are always taken tile by tile, never in one matrix product over a chunk, whose
last bits would depend on a tile's place in the batch.
"""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from EmphysemaSVMLib.core.arrays import Array

MAX_LEVELS = 128
MAX_SIDE = 128  # A tile's pixels are counted in int16.

_CHUNK_BINS = 2**16  # Bins are numbered in uint16.
_CHUNK_PIXELS = 2**19

# Counts are whole numbers, but float32 is the quickest type to multiply.
Counts = NDArray[np.float32]
Floats = NDArray[np.float64]


def map_chunks(
    measure: Callable[[NDArray[np.uint8], int], Floats],
    tiles: NDArray[np.uint8],
    n_levels: int,
    *,
    n_bins: int,
    shape: tuple[int, ...],
) -> Floats:
    """Check the tiles and measure them in chunks whose bins fit in 16 bits.

    Parameters
    ----------
    measure : callable
        Takes an (m, height, width) chunk and `n_levels`; returns an (m, *shape) array.
    tiles : (n, height, width) ndarray of uint8
    n_levels : int
    n_bins : int
        Length of the histogram that `measure` keeps for one tile.
    shape : tuple of int
        Shape of one tile's result.

    Returns
    -------
    (n, *shape) ndarray of float64
    """
    _check(tiles, n_levels)
    n, height, width = tiles.shape
    size = min(_CHUNK_BINS // n_bins, _CHUNK_PIXELS // (height * width))
    result = np.empty((n, *shape))
    for start in range(0, n, size):
        result[start : start + size] = measure(tiles[start : start + size], int(n_levels))
    return result


def interleave(tiles: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Copy (m, height, width) tiles to (height, width, m).

    Shifted views then keep long contiguous rows without any padding, and consecutive pixels fall
    into different histograms, so that counting a flat region never waits on one counter.
    """
    return np.ascontiguousarray(tiles.transpose(1, 2, 0))


def first_bins(chunk: NDArray[np.uint8], n_bins: int) -> NDArray[np.uint16]:
    """For each interleaved pixel, where its tile's histogram starts when all lie end to end."""
    height, width, n = chunk.shape
    return np.tile((np.arange(n) * n_bins).astype(np.uint16), (height, width, 1))


def histograms(images: Sequence[NDArray[np.uint16]], n_bins: int) -> Counts:
    """Count k interleaved images of bin numbers, offset by `first_bins`, into (k, m, n_bins)."""
    k, n = len(images), images[0].shape[-1]
    # A sparse row adds up its duplicates when made dense. That beats np.bincount, which widens
    # the numbers to 64 bits and searches them for their range before it counts.
    columns = np.concatenate(images, axis=None, dtype=np.int32)
    row_ends = np.cumsum([0] + [image.size for image in images], dtype=np.int32)
    rows = csr_array((_ones(len(columns), np.int16), columns, row_ends), (k, n * n_bins))
    return rows.toarray().reshape(k, n, n_bins).astype(np.float32)


def sum_looked_up(table: NDArray[np.int64], counts: Counts) -> NDArray[np.int64]:
    """`table[counts].sum(axis=-1)` in one pass, as a sparse product."""
    columns = counts.astype(np.int32).ravel()
    row_ends = np.arange(0, counts.size + 1, counts.shape[-1], dtype=np.int32)
    shape = len(row_ends) - 1, len(table)
    rows = csr_array((_ones(counts.size, np.int64), columns, row_ends), shape)
    return (rows @ table).reshape(counts.shape[:-1])


def _ones(length: int, dtype: type) -> Array:
    return _shared_ones(1 << length.bit_length(), dtype)[:length]


@cache
def _shared_ones(length: int, dtype: type) -> Array:
    return np.ones(length, dtype)


def _check(tiles: NDArray[np.uint8], n_levels: int) -> None:
    # Beyond these limits the narrow integers would wrap into another tile's histogram unnoticed.
    if tiles.ndim != 3 or tiles.dtype != np.uint8:
        raise ValueError(f"tiles must be uint8 (n, height, width), not {tiles.dtype} {tiles.shape}")
    if not all(1 <= side <= MAX_SIDE for side in tiles.shape[1:]):
        raise ValueError(f"tile sides must be 1 to {MAX_SIDE} pixels, not {tiles.shape[1:]}")
    if not 2 <= n_levels <= MAX_LEVELS:
        raise ValueError(f"n_levels must be 2 to {MAX_LEVELS}, not {n_levels}")
    if (highest := tiles.max(initial=0)) > n_levels:
        raise ValueError(f"grey level {highest} is above n_levels = {n_levels}")
