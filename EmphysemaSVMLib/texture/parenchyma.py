"""The pixels of a lung whose texture tells of emphysema."""

from EmphysemaSVMLib.core.arrays import Floats, Mask

PARENCHYMA_BELOW_HU = -700
MIN_SHARE = 0.15
"""A tile with less parenchyma than this has no texture to speak of."""

_WALL_ABOVE_HU = -550


def parenchyma(hu: Floats, lungs: Mask) -> Mask:
    """The lung without vessels, chest wall and the pixels beside them, where small airways lie."""
    kept, clear = lungs & (hu <= PARENCHYMA_BELOW_HU), hu <= _WALL_ABOVE_HU
    kept[1:] &= clear[:-1]
    kept[:-1] &= clear[1:]
    kept[:, 1:] &= clear[:, :-1]
    kept[:, :-1] &= clear[:, 1:]
    return kept
