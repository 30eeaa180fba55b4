"""The whole journey of two scans: images → two detections → Pair."""

import SimpleITK as sitk

from EmphysemaSVMLib.analysis import detect
from EmphysemaSVMLib.anatomy.finding import anatomy_of
from EmphysemaSVMLib.anatomy.lung_mask import AnyMask
from EmphysemaSVMLib.core import defaults
from EmphysemaSVMLib.core.errors import require_type
from EmphysemaSVMLib.core.progress import Progress, checked, part, silent
from EmphysemaSVMLib.core.scan import Scan
from EmphysemaSVMLib.detection import Detection
from EmphysemaSVMLib.emphysema.model import Model
from EmphysemaSVMLib.pairs.pair import Pair


def pair(
    first: sitk.Image | Detection,
    second: sitk.Image | Detection,
    expiration: bool = False,
    *,
    model: Model | None = None,
    lung_mask: AnyMask | None = None,
    second_lung_mask: AnyMask | None = None,
    sensitivity: float = defaults.SENSITIVITY,
    overlap: float = defaults.OVERLAP,
    progress: Progress = silent,
) -> Pair:
    """Register a CT with a later one of the same patient or, with `expiration`, a breath out.

    Either may be a `Detection` that was made before. A second image takes the first's settings.
    """
    for name, value in (("The first scan", first), ("The second scan", second)):
        require_type(name, value, sitk.Image | Detection, "a SimpleITK.Image or a Detection")
    checked(progress)(0, "Finding the lungs")
    if not isinstance(first, Detection):
        first = detect(
            first, model, lung_mask, sensitivity=sensitivity, overlap=overlap,
            progress=part(progress, 0, 0.3),
        )  # fmt: skip
    if isinstance(second, Detection):
        second = second.breathed_out() if expiration else second
    else:
        # Its lobes will be the first one's, so none are looked for.
        scan = Scan.of(second, bool(expiration))
        anatomy = anatomy_of(scan, second_lung_mask, None, part(progress, 0.3, 0.4), lobes=False)
        choices = first.model, first.emphysema.sensitivity, first.emphysema.overlap
        second = Detection.of(scan, anatomy, *choices, part(progress, 0.4, 0.55))
    found = Pair.of(first, second, bool(expiration), part(progress, 0.55, 1))
    progress(1, "Compared the scans")
    return found
