"""Spatial grey level dependence method (SGLDM): measures of the co-occurrence matrix."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from EmphysemaSVMLib.texture import pair_statistics
from EmphysemaSVMLib.texture.counting import (
    Counts,
    Floats,
    first_bins,
    histograms,
    interleave,
    map_chunks,
)
from EmphysemaSVMLib.texture.directions import ANGLES, pairs

MEASURES: tuple[str, ...] = pair_statistics.MEASURES
DISTANCES = (1, 2)

_EXACT_IN_FLOAT32 = 2**24
_BASE = 2**12
_PLACES = float(_BASE) ** -np.arange(1, 5)


def compute(tiles: NDArray[np.uint8], n_levels: int) -> Floats:
    """Measure the co-occurrence matrices of each tile.

    Parameters
    ----------
    tiles : (n, height, width) ndarray of uint8
        Grey levels 1 to `n_levels`, and 0 outside the mask. Sides of 1 to 128 pixels.
    n_levels : int
        Number of grey levels, 2 to 128.

    Returns
    -------
    (n, len(DISTANCES), len(ANGLES), len(MEASURES)) ndarray of float64

    Notes
    -----
    With p(i, j) the symmetric, normalised matrix [1]_ of the pairs inside the mask, and μ its mean
    grey level, the measures are [2]_:

    - angular second moment: Σ p²
    - entropy: −Σ p log2 p
    - inverse difference moment: Σ p / (1 + (i − j)²)
    - correlation: Σ p (i − μ)(j − μ) / variance, or 1 where the variance is 0
    - variance: Σ p (i − μ)²
    - contrast: Σ p (i − j)²

    An offset without pairs gets the values of a constant tile.

    References
    ----------
    .. [1] Haralick, Shanmugam and Dinstein, "Textural features for image classification",
           IEEE Trans. Syst. Man Cybern. 3(6):610–621, 1973.
    .. [2] Zwanenburg et al., "The Image Biomarker Standardization Initiative",
           Radiology 295(2):328–338, 2020.
    """
    shape = (len(DISTANCES), len(ANGLES), len(MEASURES))
    return map_chunks(_measure, tiles, n_levels, n_bins=_n_bins(n_levels), shape=shape)


def _n_bins(n_levels: int) -> int:
    """Cells in the lower triangle of the matrix, which is all that a symmetric one needs."""
    return (int(n_levels) + 1) * (int(n_levels) + 2) // 2


@cache
def _triangle(n_levels: int) -> tuple[NDArray[np.intp], NDArray[np.intp], Counts]:
    """The bins of masked pairs, those of equal pairs, and each bin's weight in several totals.

    The weights are whole numbers, so that a matrix product adds them up without rounding.
    1 / (1 + (i − j)²) is therefore given digit by digit.
    """
    high, low = np.tril_indices(n_levels + 1)
    total, difference = high + low, high - low
    digits = np.floor(1 / (_PLACES[:, None] * (1 + difference**2)))
    digits[1:] %= _BASE
    weights = np.column_stack([low > 0, total, total**2, difference**2, *digits])
    return np.flatnonzero(low == 0), np.flatnonzero(difference == 0), weights.astype(np.float32)


def _measure(tiles: NDArray[np.uint8], n_levels: int) -> Floats:
    chunk = interleave(tiles)
    n_bins = _n_bins(n_levels)
    masked, diagonal, weights = _triangle(n_levels)
    levels = chunk.astype(np.uint16)
    # Row starts grow with the level, so the larger of a pair's two is its higher level's.
    row_starts = first_bins(chunk, n_bins) + (levels * (levels + 1) >> 1)

    bins = [
        np.maximum(*pairs(row_starts, distance, angle))
        + np.minimum(*pairs(levels, distance, angle))
        for distance in DISTANCES
        for angle in ANGLES
    ]
    counts = histograms(bins, n_bins)
    counts[..., masked] = 0

    largest_total = tiles[0].size * max(tiles[0].size, int(weights.max()))
    cells = counts if largest_total <= _EXACT_IN_FLOAT32 else counts.astype(np.float64)
    # One small product for each tile, which keeps BLAS from starting threads.
    totals = (cells.swapaxes(0, 1) @ weights).T.astype(np.float64, order="C")
    n_pairs, sums, squared_sums, contrast = totals[:4]
    closeness = (totals[4:] * _PLACES[:, None, None]).sum(axis=0)
    squares = np.vecdot(cells, cells).astype(np.float64)
    equal = counts.take(diagonal, axis=-1).astype(np.float64)
    unequal = n_pairs - equal.sum(axis=-1)

    has_pairs = n_pairs > 0
    n_pairs = np.maximum(n_pairs, 1)
    variance, correlation = pair_statistics.variance_and_correlation(
        n_pairs, sums, squared_sums, contrast
    )
    # The full matrix splits each unequal pair over two cells: half its square, one bit more.
    return pair_statistics.stack_measures(
        has_pairs,
        angular_second_moment=(squares + np.vecdot(equal, equal)) / (2 * n_pairs**2),
        entropy=pair_statistics.entropy(counts, n_pairs) + unequal / n_pairs,
        inverse_difference_moment=closeness / n_pairs,
        correlation=correlation,
        variance=variance,
        contrast=contrast / n_pairs,
    )
