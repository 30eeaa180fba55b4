"""The body and the air in it, roughly: enough to judge an image before its anatomy is known."""

import numpy as np

from EmphysemaSVMLib.core.arrays import Array, Mask

PADDING_CEILING_HU = -1500
LUNG_CEILING_HU = -400


def in_body(hu: Array) -> Mask:
    """Where a slice has tissue to the left, to the right, in front and behind."""
    tissue = hu > LUNG_CEILING_HU
    inside = np.ones(hu.shape, bool)
    for axis in (-1, -2):
        inside &= np.logical_or.accumulate(tissue, axis)
        inside &= np.flip(np.logical_or.accumulate(np.flip(tissue, axis), axis), axis)
    return inside


def aerated(hu: Array) -> Mask:
    """The voxels that are as dark as lung or air, but are not padding."""
    return (hu > PADDING_CEILING_HU) & (hu <= LUNG_CEILING_HU)
