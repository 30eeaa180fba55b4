"""What the scanner did to an image, measured from its pixels and never from vendor tags."""

from dataclasses import replace

import numpy as np

from EmphysemaSVMLib.core.arrays import Array, Ints, Spacing
from EmphysemaSVMLib.core.progress import in_threads
from EmphysemaSVMLib.scanner.air import air_hu
from EmphysemaSVMLib.scanner.harmonising import Measured
from EmphysemaSVMLib.scanner.noise import noise_hu
from EmphysemaSVMLib.scanner.sharpness import blur_mm2
from EmphysemaSVMLib.scanner.slabs import slab

_SAMPLED_SLICES = 6
_CONTIGUOUS_MM = 6.5  # slices further apart are usually thin ones with gaps


def measure(hu: Array, lungs: Array, spacing_mm: Spacing) -> Measured:
    slice_mm, pixel_mm = spacing_mm[0], spacing_mm[1:]
    sampled = through_lungs(np.count_nonzero(lungs[:, ::3, ::3], axis=(1, 2)), _SAMPLED_SLICES)
    slabs, masks = np.array(in_threads(lambda k: slab(hu, k, slice_mm), sampled)), lungs[sampled]
    measured = Measured(
        air_hu=air_hu(hu[sampled], masks, pixel_mm),
        blur_mm2=blur_mm2(slabs, masks, pixel_mm),
        thickness_mm=round(slice_mm, 3) if len(hu) > 1 and slice_mm <= _CONTIGUOUS_MM else None,
    )
    return replace(measured, noise_hu=noise_hu(slabs, pixel_mm, measured))


def through_lungs(areas: Ints, count: int) -> Ints:
    """Up to `count` slices, evenly spread through the lungs' volume, given their area in each."""
    below = areas.cumsum()
    return np.unique(np.searchsorted(below, (np.arange(count) + 0.5) / count * below[-1]))
