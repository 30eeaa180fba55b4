"""Whether the lungs have an adult's size. If not, the patient is a child or the spacing wrong."""

import numpy as np

from EmphysemaSVMLib.anatomy.coarse import Coarse
from EmphysemaSVMLib.anatomy.sides import LEFT, RIGHT
from EmphysemaSVMLib.core.arrays import Array
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.morphology import bounding_box

# These lie well beyond the least and the most of 337 adults, in mm.
_ADULT_MM = {"high": (125, 390), "deep": (105, 320), "wide": (185, 375)}
_INFANT_BELOW_MM = 140
_SLIVER_SHARE = 0.1  # A field around one lung shows a little of the other.


def odd_size(cells: Array, coarse: Coarse, is_cut: bool, from_user: bool) -> str:
    """What is odd about the size, or empty. Raises for an infant's lungs, found unreliably."""
    if not cells.any():
        return ""
    box = bounding_box(cells, (0, 0, 0))
    sizes_mm = np.multiply([span.stop - span.start for span in box], coarse.spacing_mm)
    if not (is_cut or from_user) and sizes_mm[1:].max() < _INFANT_BELOW_MM:
        raise EmphysemaSVMError(
            f"The lungs are only {sizes_mm[2]:.0f} mm wide, and EmphysemaSVM is made for adults. "
            "If the patient is one, correct the image's spacing."
        )
    counts = [np.count_nonzero(cells[box] == side) for side in (RIGHT, LEFT)]
    both = min(counts) > _SLIVER_SHARE * sum(counts)
    odd = [
        f"{mm:.0f} mm {way}"
        for mm, (way, (least, most)) in zip(sizes_mm, _ADULT_MM.items(), strict=True)
        if mm > most or (mm < least and both and not is_cut)
    ]
    return " and ".join(odd)
