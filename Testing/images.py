"""Arrays as scans, for tests of single steps."""

import numpy as np
import SimpleITK as sitk

from EmphysemaSVMLib.anatomy.finding import anatomy_of
from EmphysemaSVMLib.core.grid import Grid
from EmphysemaSVMLib.core.scan import Scan


def scan_of(hu, spacing_mm):
    image = sitk.GetImageFromArray(hu)
    image.SetSpacing([float(step) for step in spacing_mm[::-1]])
    return Scan(np.rint(hu).astype(np.int16), Grid.of(image))


def find_lungs(hu, spacing_mm, **options):
    return anatomy_of(scan_of(hu, spacing_mm), lobes=False, **options).sides
