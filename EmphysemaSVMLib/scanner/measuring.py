"""What the scanner did to an image, measured from its pixels. Only thickness needs a header."""

from dataclasses import replace
from functools import partial

import numpy as np

from EmphysemaSVMLib.core.arrays import Array
from EmphysemaSVMLib.core.progress import in_threads
from EmphysemaSVMLib.core.scan import Scan
from EmphysemaSVMLib.scanner.air import AirValue, measure_air
from EmphysemaSVMLib.scanner.harmonising import Measured
from EmphysemaSVMLib.scanner.noise import noise_hu
from EmphysemaSVMLib.scanner.sharpness import blur_mm2
from EmphysemaSVMLib.scanner.slabs import slab, through_lungs

_SAMPLED_SLICES = 6
_CONTIGUOUS_MM = 8.5  # Slices that lie further apart are usually thin ones with gaps.


def measure(scan: Scan, lungs: Array, air: AirValue | None = None) -> Measured:
    """`air` is the value that the lungs were found with, if they were."""
    hu, (slice_mm, *pixels_mm) = scan.hu, scan.grid.spacing_mm
    pixel_mm = tuple(pixels_mm)
    areas = np.count_nonzero(lungs[:, ::3, ::3], axis=(1, 2))
    sampled = through_lungs(areas, _SAMPLED_SLICES)
    slabs, masks = np.array(in_threads(lambda k: slab(hu, k, slice_mm), sampled)), lungs[sampled]
    air = air or measure_air(hu, pixel_mm, areas, lambda index: lungs[index] > 0)
    measured = Measured(
        air_hu=air.hu,
        blur_mm2=blur_mm2(slabs, masks, pixel_mm),
        thickness_mm=_thickness_mm(scan),
        lung_hu=round(float(np.median(slabs[masks > 0]))),
        air_from=air.source,
    )
    fine, coarse = in_threads(partial(noise_hu, slabs, pixel_mm, measured), (False, True))
    return replace(measured, noise_hu=fine, coarse_noise_hu=coarse)


def _thickness_mm(scan: Scan) -> float | None:
    """The header's thickness. Without one, slices that are close together are taken to touch."""
    slice_mm = scan.grid.spacing_mm[0]
    touching = len(scan.hu) > 1 and slice_mm <= _CONTIGUOUS_MM
    return scan.acquisition.thickness_mm or (round(slice_mm, 3) if touching else None)
