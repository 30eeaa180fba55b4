"""What the scanner did to an image, measured from the image itself."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from EmphysemaSVMLib.arrays import Array
from EmphysemaSVMLib.ct.volume import Spacing


@dataclass(frozen=True)
class Measured:
    """None stands for what the image gives no way to measure."""

    air_hu: float | None = None


def measure(hu: Array, lungs: Array, spacing_mm: Spacing) -> Measured:
    index = int(np.argmax(np.count_nonzero(lungs[:, ::4, ::4], axis=(1, 2))))
    smooth = ndimage.uniform_filter(hu[index].astype(np.float32), 5)
    air = smooth[(lungs[index] == 0) & (smooth < -850) & (smooth > -1020)]
    return Measured(float(np.median(air)) if air.size > 200 else None)
