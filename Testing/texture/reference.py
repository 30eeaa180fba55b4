"""The three feature sets, slowly and straight from their definitions, and tiles to compare on."""

from collections import Counter
from math import log2

import numpy as np
from hypothesis import strategies as st

STEPS = [(0, 1), (-1, 1), (-1, 0), (-1, -1)]  # 0°, 45°, 90°, 135° as (row, column)


def sgldm(tile):
    return [[_sgldm(_pairs(tile, d * dy, d * dx)) for dy, dx in STEPS] for d in (1, 2)]


def gldm(tile):
    return [[_gldm(_pairs(tile, d * dy, d * dx)) for dy, dx in STEPS] for d in (1, 2, 3, 4)]


def glrlm(tile):
    return [[_glrlm(_runs(tile, dy, dx)) for dy, dx in STEPS]]


def _table(feature_set, tiles, measures):
    """One of the functions above on every tile, laid out as the library returns it."""
    return np.array(
        [
            [[[values[name] for name in measures] for values in row] for row in feature_set(tile)]
            for tile in tiles
        ],
        dtype=float,
    )


def _inside(tile):
    return {position: int(level) for position, level in np.ndenumerate(tile) if level}


def _pairs(tile, dy, dx):
    """Every pair in both orders; one pair of a constant tile if there is none."""
    levels = _inside(tile)
    found = [
        (i, levels[y + dy, x + dx]) for (y, x), i in levels.items() if (y + dy, x + dx) in levels
    ]
    return found + [(j, i) for i, j in found] or [(1, 1)]


def _runs(tile, dy, dx):
    levels = _inside(tile)
    runs = []
    for (y, x), level in levels.items():
        if levels.get((y - dy, x - dx)) != level:
            length = 1
            while levels.get((y + length * dy, x + length * dx)) == level:
                length += 1
            runs.append((level, length))
    return runs


def _mean(values):
    values = list(values)
    return sum(values) / len(values) if values else 0


def _shares(values):
    return [count / len(values) for count in Counter(values).values()]


def _sgldm(pairs):
    mean = _mean(i for i, _ in pairs)
    variance = _mean((i - mean) ** 2 for i, _ in pairs)
    covariance = _mean((i - mean) * (j - mean) for i, j in pairs)
    return {
        "angular_second_moment": sum(p**2 for p in _shares(pairs)),
        "entropy": -sum(p * log2(p) for p in _shares(pairs)),
        "inverse_difference_moment": _mean(1 / (1 + (i - j) ** 2) for i, j in pairs),
        "correlation": covariance / variance if variance else 1,
        "variance": variance,
        "contrast": _mean((i - j) ** 2 for i, j in pairs),
    }


def _gldm(pairs):
    differences = [abs(i - j) for i, j in pairs]
    mean = _mean(differences)
    return {
        "angular_second_moment": sum(p**2 for p in _shares(differences)),
        "entropy": -sum(p * log2(p) for p in _shares(differences)),
        "inverse_difference_moment": _mean(1 / (1 + k**2) for k in differences),
        "correlation": _sgldm(pairs)["correlation"],
        "variance": _mean((k - mean) ** 2 for k in differences),
        "contrast": _mean(k**2 for k in differences),
    }


def _glrlm(runs):
    levels, lengths = Counter(i for i, _ in runs), Counter(j for _, j in runs)
    return {
        "short_run_emphasis": _mean(1 / j**2 for _, j in runs),
        "long_run_emphasis": _mean(j**2 for _, j in runs),
        "grey_level_non_uniformity": sum(count**2 / len(runs) for count in levels.values()),
        "run_length_non_uniformity": sum(count**2 / len(runs) for count in lengths.values()),
        "run_percentage": len(runs) / sum(j for _, j in runs) if runs else 0,
        "low_grey_level_run_emphasis": _mean(1 / i**2 for i, _ in runs),
        "high_grey_level_run_emphasis": _mean(i**2 for i, _ in runs),
        "short_run_low_grey_level_emphasis": _mean(1 / (i * j) ** 2 for i, j in runs),
        "short_run_high_grey_level_emphasis": _mean((i / j) ** 2 for i, j in runs),
        "long_run_low_grey_level_emphasis": _mean((j / i) ** 2 for i, j in runs),
        "long_run_high_grey_level_emphasis": _mean((i * j) ** 2 for i, j in runs),
    }


@st.composite
def batches(draw):
    """A few tiles and their `n_levels`: any shape, from flat to noisy, from whole to empty."""
    n_levels = draw(st.sampled_from([2, 3, 16, 32, 127, 128]))
    shape = draw(st.tuples(st.integers(1, 3), st.integers(1, 12), st.integers(1, 12)))
    random = np.random.default_rng(draw(st.integers(0, 2**16)))
    palette = random.integers(1, n_levels + 1, draw(st.sampled_from([2, 3, 50, 1])))
    inside = random.random(shape) < draw(st.sampled_from([1, 0.9, 0.6, 0.1]))
    return (random.choice(palette, shape) * inside).astype(np.uint8), n_levels


def assert_matches(module, feature_set, tiles, n_levels):
    expected = _table(feature_set, tiles, module.MEASURES)
    np.testing.assert_allclose(module.compute(tiles, n_levels), expected, 1e-9, 1e-12, strict=True)
