"""Neighbouring tiles vote: a lesion shows in several of them, and noise in one."""

from functools import partial

import numpy as np
from scipy import ndimage
from scipy.special import expit, logit

from EmphysemaSVMLib.core.arrays import Floats, Mask
from EmphysemaSVMLib.emphysema.method import Method
from EmphysemaSVMLib.scanner.harmonising import Measured

_REACH = np.array([0.4, 1, 1])  # A vote reaches less far across planes than within one.
_SUREST = 0.002  # No tile may outvote its neighbours by more than these odds.


def vote(
    probability: Floats, tiled: Mask, steps_mm: Floats, method: Method, measured: Measured
) -> Floats:
    """Each tile's probability once its log odds are averaged with its neighbours'."""
    log_odds = logit(probability.clip(_SUREST, 1 - _SUREST))
    log_odds = averaged(log_odds, tiled.astype(np.float32), method.vote_mm * _REACH / steps_mm)
    agreed = expit(log_odds + method.noise_lift * _lifted_share(measured))
    # Tiles off the lung take their nearest neighbour's value, so that labels reach the pleura.
    nearest = ndimage.distance_transform_edt(
        ~tiled, sampling=(1.5, 1, 1), return_distances=False, return_indices=True
    )
    return agreed[tuple(nearest)]


def averaged(values: Floats, weights: Floats, reach: Floats) -> Floats:
    """The weighted Gaussian mean around each tile. `reach` is in tiles, along each axis."""
    blur = partial(ndimage.gaussian_filter, sigma=reach, mode="constant")
    return blur(values * weights) / (blur(weights) + 1e-20)


def _lifted_share(measured: Measured) -> float:
    """How much of a method's `noise_lift` applies: more in fine noise, and less in blotches."""
    noisy = np.interp(np.log(measured.noise_hu or 1e-3), np.log((6.5, 10.8)), (0, 1))
    return float(noisy * np.interp(measured.coarse_noise_hu or 0, (7, 20), (1, 0)))
