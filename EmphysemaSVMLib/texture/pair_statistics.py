"""What the two feature sets built on pixel pairs, SGLDM and GLDM, have in common."""

import numpy as np
from numpy.typing import NDArray

from EmphysemaSVMLib.texture.counting import MAX_SIDE, Counts, Floats

MEASURES = (
    "angular_second_moment",
    "entropy",
    "inverse_difference_moment",
    "correlation",
    "variance",
    "contrast",
)

_CONSTANT_TILE = np.array([1.0, 0.0, 1.0, 1.0, 0.0, 0.0])

_COUNTS = np.arange(MAX_SIDE**2 + 1)
_COUNT_LOG_COUNT = _COUNTS * np.log2(np.maximum(_COUNTS, 1))


def sum_count_log_count(counts: Counts) -> Floats:
    """Σ c·log2(c) over the last axis, with 0·log2(0) = 0."""
    # No count exceeds the table; "clip" only selects NumPy's cheaper bounds check.
    return np.vecdot(_COUNT_LOG_COUNT.take(counts, mode="clip"), np.ones(counts.shape[-1]))


def entropy(n_pairs: Floats, count_log_count: Floats) -> Floats:
    """−Σ p·log2(p) for p = c / `n_pairs`, from Σ c·log2(c)."""
    return (_COUNT_LOG_COUNT[n_pairs.astype(np.intp)] - count_log_count) / n_pairs


def variance_and_correlation(
    n_pairs: Floats, sums: Floats, squared_sums: Floats, squared_differences: Floats
) -> tuple[Floats, Floats]:
    """Variance and correlation of the grey levels of unordered pairs (i, j).

    Takes the totals of i + j, (i + j)² and (i − j)² over the pairs. These are whole numbers that
    float64 holds exactly, so no variance is exactly 0; the correlation is then 1.
    """
    along = n_pairs * squared_sums - sums**2
    across = n_pairs * squared_differences
    spread = along + across
    correlation = np.divide(along - across, spread, out=np.ones_like(spread), where=spread > 0)
    return spread / (2 * n_pairs) ** 2, correlation


def stack_measures(has_pairs: NDArray[np.bool_], **measures: Floats) -> Floats:
    """Stack (distances, angles, m) measures into (m, distances, angles, len(MEASURES)).

    An offset without pairs gets the values of a constant tile.
    """
    stacked = np.stack([measures[name] for name in MEASURES], axis=-1)
    stacked[~has_pairs] = _CONSTANT_TILE
    return stacked.transpose(2, 0, 1, 3)
