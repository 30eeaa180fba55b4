"""The whole journey: image → Scan → Anatomy → EmphysemaMap → Findings."""

from collections.abc import Mapping

import SimpleITK as sitk

from EmphysemaSVMLib.anatomy.finding import anatomy_of
from EmphysemaSVMLib.anatomy.lung_mask import AnyMask
from EmphysemaSVMLib.anatomy.mending import FissurePoints
from EmphysemaSVMLib.core import defaults
from EmphysemaSVMLib.core.progress import Progress, checked, part, silent
from EmphysemaSVMLib.core.scan import Scan
from EmphysemaSVMLib.core.segments import Labels
from EmphysemaSVMLib.detection import Detection
from EmphysemaSVMLib.emphysema.model import Model, chosen_model


def detect(
    image: sitk.Image,
    model: Model | None = None,
    lung_mask: AnyMask | None = None,
    *,
    lobe_names: Mapping[int, str] | None = None,
    fissure_points: FissurePoints | None = None,
    sensitivity: float = defaults.SENSITIVITY,
    overlap: float = defaults.OVERLAP,
    progress: Progress = silent,
) -> Detection:
    """Segment emphysema in a chest CT in Hounsfield units, and measure it by region.

    A voxel is emphysema where its probability exceeds 1 - `sensitivity`. `overlap` is the share
    of a tile's width that it has in common with the next. `lung_mask` may lie on any grid, and
    `lobe_names` names its labels. The lobes' borders run through any `fissure_points`.
    """
    sensitivity = defaults.checked_sensitivity(sensitivity)
    overlap, model = defaults.checked_overlap(overlap), chosen_model(model)
    checked(progress)(0, "Finding the lungs")
    scan = Scan.of(image)
    anatomy = anatomy_of(scan, lung_mask, lobe_names, part(progress, 0.05, 0.45))
    # Each plane's tiles and holes make the map, and the map is measured into findings.
    found = Detection.of(scan, anatomy, model, sensitivity, overlap, part(progress, 0.45, 1))
    if fissure_points is not None:
        found = found.with_fissure_points(fissure_points)
    progress(1, f"Found {found.percent:.1f}% emphysema")
    return found


def measure(
    image: sitk.Image,
    labels: sitk.Image | Labels,
    lung_mask: AnyMask | None = None,
    *,
    model: Model | None = None,
    sensitivity: float = defaults.SENSITIVITY,
    overlap: float = defaults.OVERLAP,
    progress: Progress = silent,
) -> Detection:
    """Measure corrected labels. The model draws their holes, and shows how much was changed."""
    found = detect(
        image, model, lung_mask, sensitivity=sensitivity, overlap=overlap, progress=progress
    )
    return found.corrected(labels)
