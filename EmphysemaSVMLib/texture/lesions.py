"""The "lesions" feature set: what the spots around a tile's centre add up to.

Version 1 also told both SVMs how noisy the scan was. Version 2 sees the lung alone, and looks
further: disease makes many holes, and an artefact few.
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from EmphysemaSVMLib.core.arrays import Floats
from EmphysemaSVMLib.texture import spots as spot_features
from EmphysemaSVMLib.texture.spots import Spots
from EmphysemaSVMLib.texture.texture import Texture
from EmphysemaSVMLib.texture.tiles import Tiles

_SHARED = (
    "best_central", "best_near", "central", "near", "emptied", "faint_central", "faint_near",
    "vessels",
)  # fmt: skip
NAMES = {1: (*_SHARED, "noise", "coarse_noise"), 2: (*_SHARED, "wide", "faint_wide")}
QUIETEST_HU = (3.5, 3.15)
"""Version 1 takes no scan to have less fine or coarse noise than this."""

_LIMIT_LOG_ODDS = 4.0  # A spot is ignored below minus this, and counts no more above it.
_CENTRAL_MM, _NEAR_MM, _WIDE_MM = 3.5, 7.0, 14.0


def compute(tiles: Tiles, texture: Texture) -> Floats:
    assert tiles.lesions is not None, "only a plane can cut these tiles"
    return tiles.lesions


def around(
    spots: Spots, log_odds: Floats, rows: Floats, columns: Floats, pixel_mm: float,
    noise_hu: Floats | None,
) -> Floats:  # fmt: skip
    """The features of the tiles with these centres. With `noise_hu`, those of version 1."""
    likely = log_odds > -_LIMIT_LOG_ODDS
    log_odds = np.minimum(log_odds[likely], _LIMIT_LOG_ODDS)
    sure, faint = expit(log_odds), expit(log_odds / 2 + 0.5)
    down, across = rows[:, None] - spots.rows[likely], columns[:, None] - spots.columns[likely]
    apart = (down**2 + across**2).astype(np.float32) * np.float32(-0.5 * pixel_mm**2)
    central, near, wide = (
        np.exp(np.maximum(apart / np.float32(mm**2), -30))
        for mm in (_CENTRAL_MM, _NEAR_MM, _WIDE_MM)
    )
    emptied = sure * spots.loss[likely] * spots.radius_mm[likely]
    best = [(w * (log_odds + _LIMIT_LOG_ODDS)).max(axis=1, initial=0) for w in (central, near)]
    pairs = (central, sure), (near, sure), (near, emptied), (central, faint), (near, faint)
    sums = [(weights * values).sum(axis=1) for weights, values in pairs]
    at = (
        np.rint(centres).astype(int).clip(0, length - 1)
        for centres, length in zip((rows, columns), spots.vessels.shape, strict=True)
    )
    if noise_hu is None:
        last = np.sqrt([(wide * values).sum(axis=1) for values in (sure, faint)])
    else:
        last = np.outer(np.log(noise_hu), np.ones(len(rows)))
    return np.column_stack([*best, *np.sqrt(sums), spots.vessels[tuple(at)], *last])


def with_noise(spots: Spots, noise_hu: Floats) -> Spots:
    """The spots with the three further features that version 1 gave each."""
    at = spot_features.NAMES.index("over_mottle")
    over_noise = np.log1p(np.maximum(spots.background - spots.floor, 0) / noise_hu[1])
    features = np.insert(spots.features.astype(float), [at + 1] * 2, np.log(noise_hu), axis=1)
    return replace(spots, features=np.insert(features, at, over_noise, axis=1))
