"""The whole journey: image → Scan → Anatomy → EmphysemaMap → Findings."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import SimpleITK as sitk

from EmphysemaSVMLib.anatomy.anatomy import Anatomy
from EmphysemaSVMLib.anatomy.finding import anatomy_of
from EmphysemaSVMLib.anatomy.lung_mask import LungMask
from EmphysemaSVMLib.core import defaults
from EmphysemaSVMLib.core.progress import Progress, checked, part, silent
from EmphysemaSVMLib.core.scan import Scan
from EmphysemaSVMLib.core.version import __version__
from EmphysemaSVMLib.emphysema.map import EmphysemaMap
from EmphysemaSVMLib.emphysema.model import Model, chosen_model
from EmphysemaSVMLib.measures.findings import SCHEMA_VERSION, Findings
from EmphysemaSVMLib.scanner.measuring import measure


def detect(
    image: sitk.Image,
    model: Model | None = None,
    lung_mask: sitk.Image | LungMask | None = None,
    *,
    lobe_names: Mapping[int, str] | None = None,
    sensitivity: float = defaults.SENSITIVITY,
    overlap: float = defaults.OVERLAP,
    progress: Progress = silent,
) -> "Detection":
    """Segment emphysema in a chest CT in Hounsfield units, and measure it by region.

    A voxel is emphysema where its probability exceeds 1 - `sensitivity`. `overlap` is the share
    of a tile's width that it has in common with the next. `lung_mask` may lie on any grid, and
    `lobe_names` names its labels.
    """
    sensitivity = defaults.checked_sensitivity(sensitivity)
    overlap, model = defaults.checked_overlap(overlap), chosen_model(model)
    checked(progress)(0, "Finding the lungs")
    scan = Scan.of(image)
    anatomy = anatomy_of(scan, lung_mask, lobe_names, part(progress, 0.05, 0.3))
    progress(0.3, "Harmonising")
    measured = measure(scan, anatomy.sides, anatomy.airways)
    emphysema = EmphysemaMap.of(
        scan, anatomy, measured, model, sensitivity, overlap, part(progress, 0.35, 0.85)
    )
    progress(0.85, "Measuring regions")
    found = emphysema.labels, emphysema.holes, model.classes, emphysema.tiles.harmonised
    findings = Findings.of(scan, anatomy, measured, *found)
    progress(1, f"Found {findings.regions['both'].emphysema_percent:.1f}% emphysema")
    return Detection(scan, anatomy, emphysema, findings)


@dataclass(frozen=True, eq=False)
class Detection:
    """Its images lie on the CT's own grid, and are made on first use."""

    scan: Scan
    anatomy: Anatomy
    emphysema: EmphysemaMap
    findings: Findings

    @property
    def model(self) -> Model:
        return self.emphysema.model

    @cached_property
    def labels(self) -> sitk.Image:
        """0 outside the lungs, 1 normal, 2 and up the model's emphysema classes."""
        return self.scan.grid.to_image(self.emphysema.labels)

    @cached_property
    def lungs(self) -> sitk.Image:
        """1 right, 2 left."""
        return self.scan.grid.to_image(self.anatomy.sides)

    @cached_property
    def lobes(self) -> sitk.Image | None:
        """1 to 5: right upper, middle and lower, left upper and lower. None if there are none."""
        return None if self.anatomy.lobes is None else self.scan.grid.to_image(self.anatomy.lobes)

    @cached_property
    def holes(self) -> sitk.Image:
        """1 where lung is destroyed: the holes within the emphysema, without the tissue between."""
        return self.scan.grid.to_image(self.emphysema.holes.view("u1"))

    @cached_property
    def airways(self) -> sitk.Image:
        """1 in the lumen of the trachea and bronchi, which is not part of the lungs."""
        return self.scan.grid.to_image(self.anatomy.airways.view("u1"))

    @cached_property
    def probability(self) -> sitk.Image:
        """Of emphysema of any class; 0 outside the lungs."""
        return self.scan.grid.to_image(self.emphysema.probability())

    @cached_property
    def results(self) -> dict[str, Any]:
        """The content of results.json."""
        stamp = {"schema_version": SCHEMA_VERSION, "version": __version__}
        image = {"image": self.scan.as_json()}
        return stamp | self.emphysema.as_json() | image | self.findings.as_json()

    def with_sensitivity(self, sensitivity: float) -> "Detection":
        """The same tiles under another threshold. No feature is computed again."""
        emphysema = replace(self.emphysema, sensitivity=defaults.checked_sensitivity(sensitivity))
        findings = self.findings.relabelled(emphysema.labels, emphysema.holes)
        return replace(self, emphysema=emphysema, findings=findings)
