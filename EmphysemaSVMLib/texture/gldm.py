"""Grey level difference method (GLDM): measures of the histogram of absolute differences.

This is not the grey level dependence matrix, which pyradiomics also calls GLDM.
"""

import numpy as np
from numpy.typing import NDArray

from EmphysemaSVMLib.texture import pair_statistics
from EmphysemaSVMLib.texture.counting import Floats, first_bins, histograms, interleave, map_chunks
from EmphysemaSVMLib.texture.directions import ANGLES, pairs

MEASURES: tuple[str, ...] = pair_statistics.MEASURES
DISTANCES = (1, 2, 3, 4)


def compute(tiles: NDArray[np.uint8], n_levels: int) -> Floats:
    """Measure the grey level difference histograms of each tile.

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
    With p(k) the share of the pairs inside the mask whose levels differ by k [1]_, and μ the mean
    of k, the measures are:

    - angular second moment: Σ p²
    - entropy: −Σ p log2 p
    - inverse difference moment: Σ p / (1 + k²)
    - correlation: that of the pairs' grey levels, as in SGLDM, since a histogram has none
    - variance: Σ p (k − μ)²
    - contrast: Σ p k²

    An offset without pairs gets the values of a constant tile.

    References
    ----------
    .. [1] Weszka, Dyer and Rosenfeld, "A comparative study of texture measures for terrain
           classification", IEEE Trans. Syst. Man Cybern. 6(4):269–285, 1976.
    """
    shape = (len(DISTANCES), len(ANGLES), len(MEASURES))
    return map_chunks(_measure, tiles, n_levels, n_bins=int(n_levels) + 1, shape=shape)


def _measure(tiles: NDArray[np.uint8], n_levels: int) -> Floats:
    chunk = interleave(tiles)
    n_bins = n_levels + 1  # Bin 0 takes the masked pairs, and bin k + 1 takes the difference k.
    starts = first_bins(chunk, n_bins)
    in_mask = (chunk > 0).view(np.uint8)

    shape = (len(DISTANCES), len(ANGLES), chunk.shape[-1])
    counts = np.empty((*shape, n_levels), np.float32)
    sums, squared_sums = np.empty((2, *shape))
    for d, distance in enumerate(DISTANCES):
        for a, angle in enumerate(ANGLES):
            first, second = pairs(chunk, distance, angle)
            paired = np.bitwise_and(*pairs(in_mask, distance, angle))
            difference = np.maximum(first, second) - np.minimum(first, second)
            bins = pairs(starts, distance, angle)[0] + (difference + 1) * paired
            counts[d, a] = histograms([bins], n_bins)[0, :, 1:]
            # Levels counted from 0 correlate the same, and their squared sum fits 16 bits.
            total = ((first + second - 2) * paired).astype(np.uint16)
            sums[d, a] = total.sum(axis=0, dtype=np.uint16).sum(axis=0)
            squared_sums[d, a] = (total * total).sum(axis=0, dtype=np.uint32).sum(axis=0)

    k = np.arange(n_levels)
    cells = counts.astype(np.float64)
    n_pairs, differences, contrast, closeness = (
        np.vecdot(cells, weights) for weights in (np.ones(n_levels), k, k**2, 1 / (1 + k**2))
    )
    has_pairs = n_pairs > 0
    n_pairs = np.maximum(n_pairs, 1)
    _, correlation = pair_statistics.variance_and_correlation(n_pairs, sums, squared_sums, contrast)
    return pair_statistics.stack_measures(
        has_pairs,
        angular_second_moment=np.vecdot(cells, cells) / n_pairs**2,
        entropy=pair_statistics.entropy(counts, n_pairs),
        inverse_difference_moment=closeness / n_pairs,
        correlation=correlation,
        variance=(n_pairs * contrast - differences**2) / n_pairs**2,
        contrast=contrast / n_pairs,
    )
