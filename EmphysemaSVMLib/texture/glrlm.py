"""Grey level run length method (GLRLM): measures of the run length matrix."""

import numpy as np
from numpy.typing import NDArray

from EmphysemaSVMLib.texture.counting import (
    Floats,
    first_bins,
    histograms,
    interleave,
    map_chunks,
)
from EmphysemaSVMLib.texture.directions import ANGLES, STEPS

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

_Indices = NDArray[np.intp]

_ANY, _SMALL, _LARGE = range(3)  # These name the rows of `_emphases`.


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
    shape = (len(DISTANCES), len(ANGLES), len(MEASURES))
    return map_chunks(_measure, tiles, n_levels, n_bins=int(n_levels) + 1, shape=shape)


def _emphases(n: int) -> Floats:
    """Weights 1, 1/x² and x² for x = 1 to n, as three rows."""
    squares = np.arange(1.0, n + 1) ** 2
    return np.stack([np.ones(n), 1 / squares, squares])


def _scans(tiles: NDArray[np.uint8], angle: int) -> NDArray[np.uint8]:
    """Lay each tile's lines along `angle` end to end, each between masked pixels: (m, steps)."""
    n, height, width = tiles.shape
    # In a flattened tile, every line is a walk with one fixed stride. The margin is wide enough
    # for each walk to begin and end in it, even after the ragged last step is dropped.
    padded = np.zeros((n, height + 5, width + 2), np.uint8)
    padded[:, 2 : height + 2, :width] = tiles
    rows, columns = STEPS[angle]
    stride = abs(rows * (width + 2) + columns)
    flat = padded.reshape(n, -1)
    walks = flat[:, : flat.shape[1] // stride * stride].reshape(n, -1, stride)
    return walks.transpose(0, 2, 1).reshape(n, -1)


def _long_runs(scans: NDArray[np.uint8]) -> tuple[_Indices, NDArray[np.uint8], _Indices]:
    """The tile, grey level and length less one of each run of two pixels or more."""
    levels = scans.ravel()
    goes_on = (levels[1:] == levels[:-1]) & (levels[1:] > 0)
    # Scans begin and end outside the mask, so changes alternate between a run's start and its end.
    changes = np.flatnonzero(goes_on[1:] != goes_on[:-1])
    inside = changes[1::2].copy()
    return inside // scans.shape[1], levels.take(inside), inside - changes[::2]


def _tally(bins: _Indices, shape: tuple[int, int], weights: Floats | None = None) -> Floats:
    """Add up `weights` by flat bin number into an array of `shape`."""
    return np.bincount(bins, weights, shape[0] * shape[1]).reshape(shape).astype(float, copy=False)


def _measure(tiles: NDArray[np.uint8], n_levels: int) -> Floats:
    n, longest, n_bins = len(tiles), max(tiles.shape[1:]), n_levels + 1
    chunk = interleave(tiles)
    pixels = histograms([first_bins(chunk, n_bins) + chunk], n_bins)[0].astype(float)
    n_pixels = pixels[:, 1:].sum(axis=-1, keepdims=True)
    beyond_single = _emphases(longest) - 1

    # Most runs in lung are single pixels. So every pixel is first taken for a run, and only the
    # longer runs are visited, to correct that.
    by_level = np.empty((n, len(ANGLES), len(beyond_single), n_bins))
    by_length = np.empty((n, len(ANGLES), longest))
    for a, angle in enumerate(ANGLES):
        tile, level, extra = _long_runs(_scans(tiles, angle))
        by_length[:, a] = _tally(tile * longest + extra, (n, longest))
        bins = tile * n_bins + level
        runs = by_level[:, a, _ANY] = pixels - _tally(bins, pixels.shape, extra.astype(float))
        for length in (_SMALL, _LARGE):
            weights = beyond_single[length].take(extra)
            by_level[:, a, length] = runs + _tally(bins, pixels.shape, weights)

    in_mask = by_level[..., 1:]
    # The axes of the result are (tile, angle, length weight, level weight).
    emphasis = in_mask @ _emphases(n_levels).T
    n_runs = emphasis[..., _ANY, _ANY]
    by_length[..., 0] = n_runs - by_length.sum(axis=-1)
    totals = {
        "short_run_emphasis": emphasis[..., _SMALL, _ANY],
        "long_run_emphasis": emphasis[..., _LARGE, _ANY],
        "grey_level_non_uniformity": np.vecdot(in_mask[:, :, _ANY], in_mask[:, :, _ANY]),
        "run_length_non_uniformity": np.vecdot(by_length, by_length),
        "run_percentage": n_runs**2 / np.maximum(n_pixels, 1),
        "low_grey_level_run_emphasis": emphasis[..., _ANY, _SMALL],
        "high_grey_level_run_emphasis": emphasis[..., _ANY, _LARGE],
        "short_run_low_grey_level_emphasis": emphasis[..., _SMALL, _SMALL],
        "short_run_high_grey_level_emphasis": emphasis[..., _SMALL, _LARGE],
        "long_run_low_grey_level_emphasis": emphasis[..., _LARGE, _SMALL],
        "long_run_high_grey_level_emphasis": emphasis[..., _LARGE, _LARGE],
    }
    stacked = np.stack([totals[name] for name in MEASURES], axis=-1)
    return (stacked / np.maximum(n_runs, 1)[..., None])[:, None]
