"""The pixels of a lung whose texture tells of emphysema."""

from EmphysemaSVMLib.arrays import Floats, Mask

_DENSE_HU = -700
_WALL_HU = -550


def parenchyma(hu: Floats, lungs: Mask) -> Mask:
    """Without vessels, chest wall and the pixels beside them, where small airways lie too."""
    kept, clear = lungs & (hu <= _DENSE_HU), hu <= _WALL_HU
    kept[1:] &= clear[:-1]
    kept[:-1] &= clear[1:]
    kept[:, 1:] &= clear[:, :-1]
    kept[:, :-1] &= clear[:, 1:]
    return kept
