"""The pixels of a lung whose texture tells of emphysema."""

from EmphysemaSVMLib.arrays import Floats, Mask

_DENSE_HU = -600


def parenchyma(hu: Floats, lungs: Mask) -> Mask:
    """The lung without its vessels and without the chest wall."""
    return lungs & (hu < _DENSE_HU)
