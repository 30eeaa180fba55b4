"""What the two feature sets built on pixel pairs, SGLDM and GLDM, have in common."""

import numpy as np
from numpy.typing import NDArray

from EmphysemaSVMLib.texture.counting import MAX_SIDE, Counts, Floats, sum_looked_up
from EmphysemaSVMLib.texture.directions import ANGLES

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
_UNIT = 2**45  # In fixed point, sums are quicker and no less precise.
_COUNT_LOG_COUNT = np.rint(_UNIT * _COUNTS * np.log2(np.maximum(_COUNTS, 1))).astype(np.int64)


def entropy(counts: Counts, n_pairs: Floats) -> Floats:
    """−Σ p·log2(p) over the last axis, for p = `counts` / `n_pairs`."""
    whole = _COUNT_LOG_COUNT[n_pairs.astype(np.intp)]
    return (whole - sum_looked_up(_COUNT_LOG_COUNT, counts)) / (_UNIT * n_pairs)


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
    """Stack (offsets…, m) measures into (m, distances, angles, len(MEASURES)).

    An offset without pairs gets the values of a constant tile.
    """
    stacked = np.stack([measures[name] for name in MEASURES], axis=-1)
    stacked[~has_pairs] = _CONSTANT_TILE
    return stacked.reshape(-1, len(ANGLES), *stacked.shape[-2:]).transpose(2, 0, 1, 3)
