"""The pixels of a lung whose texture tells of emphysema."""

from EmphysemaSVMLib.core.arrays import Floats, Mask
from EmphysemaSVMLib.texture.texture import Tissue


def parenchyma(hu: Floats, lungs: Mask, tissue: Tissue) -> Mask:
    """Without vessels, chest wall and the pixels beside them, where small airways lie too."""
    kept, clear = lungs & (hu <= tissue.dense_hu), hu <= tissue.wall_hu
    kept[1:] &= clear[:-1]
    kept[:-1] &= clear[1:]
    kept[:, 1:] &= clear[:, :-1]
    kept[:, :-1] &= clear[:, 1:]
    return kept
