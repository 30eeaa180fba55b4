"""A scan's anatomy, from the user's mask or else from the image alone."""

from collections.abc import Mapping

import SimpleITK as sitk

from EmphysemaSVMLib.anatomy.anatomy import Anatomy
from EmphysemaSVMLib.anatomy.lung_mask import LungMask
from EmphysemaSVMLib.anatomy.lungs import find_lungs
from EmphysemaSVMLib.anatomy.user_segments import anatomy_from
from EmphysemaSVMLib.core.errors import require_type
from EmphysemaSVMLib.core.progress import Progress, silent
from EmphysemaSVMLib.core.scan import Scan


def anatomy_of(
    scan: Scan,
    mask: sitk.Image | LungMask | None = None,
    lobe_names: Mapping[int, str] | None = None,
    progress: Progress = silent,
) -> Anatomy:
    if mask is None:
        return Anatomy(scan.grid, find_lungs(scan.hu, scan.grid.spacing_mm, progress))
    wanted = "a SimpleITK.Image, or what read_lung_mask() returns"
    require_type("The lung mask", mask, sitk.Image | LungMask, wanted)
    require_type("lobe_names", lobe_names, Mapping | None, "a dictionary from labels to names")
    names = {label: str(name) for label, name in (lobe_names or {}).items()}
    return anatomy_from(mask if isinstance(mask, LungMask) else LungMask(mask, {}), names, scan)
