"""Grey level run length method (GLRLM): measures of the run length matrix."""

import numpy as np
from numpy.typing import NDArray

from EmphysemaSVMLib.texture.counting import Floats, first_bins, histograms, map_chunks
from EmphysemaSVMLib.texture.directions import ANGLES, pairs

MEASURES: tuple[str, ...] = (
    "short_run_emphasis",
    "long_run_emphasis",
    "grey_level_non_uniformity",
    "run_length_non_uniformity",
    "run_percentage",
    "low_grey_level_run_emphasis",
    "high_grey_level_run_emphasis",
    "short_run_low_grey_level_emphasis",
    "short_run_high_grey_level_emphasis",
    "long_run_low_grey_level_emphasis",
    "long_run_high_grey_level_emphasis",
)
DISTANCES = (1,)

_ANY, _SMALL, _LARGE = range(3)  # the rows of _emphases


def compute(tiles: NDArray[np.uint8], n_levels: int) -> Floats:
    """Measure the run length matrices of each tile.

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
    With r(i, j) the number of runs of grey level i and length j [1]_, and N the number of all
    runs, the measures are [2]_:

    - the emphases: Σ r w / N, where w has a factor 1/j² for short runs, j² for long runs, 1/i² for
      low grey levels and i² for high ones
    - grey level non-uniformity: Σ_i (Σ_j r)² / N
    - run length non-uniformity: Σ_j (Σ_i r)² / N
    - run percentage: N / pixels inside the mask

    A pixel outside the mask ends a run. An empty tile gets zeros.

    References
    ----------
    .. [1] Galloway, "Texture analysis using gray level run lengths",
           Comput. Graph. Image Process. 4(2):172–179, 1975.
    .. [2] Zwanenburg et al., "The Image Biomarker Standardization Initiative",
           Radiology 295(2):328–338, 2020.
    """
    n_bins = (int(n_levels) + 1) * max(tiles.shape[1:], default=0)
    shape = (len(DISTANCES), len(ANGLES), len(MEASURES))
    return map_chunks(_measure, tiles, n_levels, n_bins=n_bins, shape=shape)


def _emphases(n: int) -> Floats:
    """Weights 1, 1/x² and x² for x = 1 to n, as three rows."""
    squares = np.arange(1.0, n + 1) ** 2
    return np.stack([np.ones(n), 1 / squares, squares])


def _pixels_ahead(chunk: NDArray[np.uint8], angle: int) -> NDArray[np.uint8]:
    """For each pixel, how many more follow it in its run; 0 outside the mask."""
    ahead = np.zeros_like(chunk)
    first, second = pairs(chunk, 1, angle)
    pairs(ahead, 1, angle)[0][...] = ((first == second) & (first > 0)).view(np.uint8)
    # A pixel that sees its run go on for all of `reach` adds what the pixel there sees, which
    # doubles the reach: a run of length j takes log2(j) passes.
    reach = 1
    while ahead.max() == reach:
        here, there = pairs(ahead, reach, angle)
        here += (here == reach).view(np.uint8) * there
        reach *= 2
    return ahead


def _measure(chunk: NDArray[np.uint8], n_levels: int) -> Floats:
    height, width, n = chunk.shape
    longest = max(height, width)
    n_bins = (n_levels + 1) * longest
    row_starts = first_bins(chunk, n_bins) + chunk * np.uint16(longest)
    level_weights = _emphases(n_levels)

    by_level = np.empty((n, len(ANGLES), n_levels))
    by_length = np.empty((n, len(ANGLES), len(level_weights), longest))
    for a, angle in enumerate(ANGLES):
        counts = histograms(row_starts + _pixels_ahead(chunk, angle), n_bins)
        # Each run longer than j has one pixel with j more ahead, so these are the runs of at least
        # each length, and no run's end has to be found.
        at_least = counts.reshape(n, n_levels + 1, longest)[:, 1:].astype(np.float64)
        by_level[:, a] = at_least[..., 0]
        by_length[:, a] = level_weights @ at_least

    n_pixels = by_length[:, :, _ANY].sum(axis=-1)
    by_length[..., :-1] -= by_length[..., 1:]
    emphasis = by_length @ _emphases(longest).T
    n_runs = emphasis[..., _ANY, _ANY]
    totals = {
        "short_run_emphasis": emphasis[..., _ANY, _SMALL],
        "long_run_emphasis": emphasis[..., _ANY, _LARGE],
        "grey_level_non_uniformity": np.vecdot(by_level, by_level),
        "run_length_non_uniformity": np.vecdot(by_length[:, :, _ANY], by_length[:, :, _ANY]),
        "run_percentage": n_runs**2 / np.maximum(n_pixels, 1),
        "low_grey_level_run_emphasis": emphasis[..., _SMALL, _ANY],
        "high_grey_level_run_emphasis": emphasis[..., _LARGE, _ANY],
        "short_run_low_grey_level_emphasis": emphasis[..., _SMALL, _SMALL],
        "short_run_high_grey_level_emphasis": emphasis[..., _LARGE, _SMALL],
        "long_run_low_grey_level_emphasis": emphasis[..., _SMALL, _LARGE],
        "long_run_high_grey_level_emphasis": emphasis[..., _LARGE, _LARGE],
    }
    stacked = np.stack([totals[name] for name in MEASURES], axis=-1)
    return (stacked / np.maximum(n_runs, 1)[..., None])[:, None]
