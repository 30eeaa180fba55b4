"""The public face of a scan, its anatomy, its map and its findings."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import SimpleITK as sitk

from EmphysemaSVMLib.anatomy.anatomy import Anatomy
from EmphysemaSVMLib.anatomy.mending import FissurePoints, mended
from EmphysemaSVMLib.core import defaults
from EmphysemaSVMLib.core.arrays import Mask
from EmphysemaSVMLib.core.progress import Progress, part, silent
from EmphysemaSVMLib.core.scan import Scan
from EmphysemaSVMLib.core.segments import Labels
from EmphysemaSVMLib.core.version import __version__
from EmphysemaSVMLib.emphysema.edits import Edits
from EmphysemaSVMLib.emphysema.map import EmphysemaMap
from EmphysemaSVMLib.emphysema.meaning import Cover
from EmphysemaSVMLib.emphysema.model import Model
from EmphysemaSVMLib.measures.correction import UserCorrection
from EmphysemaSVMLib.measures.findings import SCHEMA_VERSION, Findings


@dataclass(frozen=True, eq=False)
class Detection:
    """Its images lie on the CT's own grid, and are made on first use."""

    scan: Scan
    anatomy: Anatomy
    emphysema: EmphysemaMap
    findings: Findings
    uncorrected: "Detection | None" = None

    @classmethod
    def of(
        cls, scan: Scan, anatomy: Anatomy, model: Model,
        sensitivity: float, overlap: float, progress: Progress,
    ) -> "Detection":  # fmt: skip
        emphysema = EmphysemaMap.of(
            scan, anatomy, model, sensitivity, overlap, part(progress, 0, 0.8)
        )
        progress(0.8, "Measuring regions")
        found = emphysema.labels, emphysema.holes, model.classes, emphysema.tiles.harmonised
        return cls(scan, anatomy, emphysema, Findings.of(scan, anatomy, *found))

    @property
    def percent(self) -> float:
        """Of both lungs that is emphysema."""
        return self.findings.regions["both"].emphysema_percent or 0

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
    def bronchi(self) -> sitk.Image | None:
        """The airways by name, numbered as in bronchi.seg.nrrd. None if they could not be named."""
        labels = self.anatomy.bronchi if self.anatomy.bronchi_found else None
        return None if labels is None else self.scan.grid.to_image(labels)

    @cached_property
    def probability(self) -> sitk.Image:
        """Of emphysema of any class; 0 outside the lungs."""
        return self.scan.grid.to_image(self.emphysema.probability())

    def laa(self, threshold_hu: float = -950) -> sitk.Image:
        """1 where the lung is below the threshold, in the original image."""
        below = (self.scan.hu < threshold_hu) & (self.anatomy.sides > 0)
        return self.scan.grid.to_image(below.view("u1"))

    @cached_property
    def results(self) -> dict[str, Any]:
        """The content of results.json."""
        stamp = {"schema_version": SCHEMA_VERSION, "version": __version__, "id": None}
        image = {"image": self.scan.as_json()}
        return stamp | self.emphysema.as_json() | image | self.findings.as_json()

    def with_sensitivity(self, sensitivity: float) -> "Detection":
        """The same tiles under another threshold. No feature is computed again."""
        if self.uncorrected:
            return self.uncorrected.with_sensitivity(sensitivity)
        emphysema = replace(self.emphysema, sensitivity=defaults.checked_sensitivity(sensitivity))
        findings = self.findings.relabelled(emphysema.labels, emphysema.holes)
        return replace(self, emphysema=emphysema, findings=findings)

    def with_model(self, model: Model, progress: Progress = silent) -> "Detection":
        """The same scan and anatomy under another model."""
        found = self.uncorrected or self
        choices = found.emphysema.sensitivity, found.emphysema.overlap
        return Detection.of(found.scan, found.anatomy, model, *choices, progress)

    def with_fissure_points(self, points: FissurePoints) -> "Detection":
        """The lobes and their figures, with borders through a user's points in LPS millimetres.

        They replace any points that were given before. The emphysema stays as it is.
        """
        if self.uncorrected:
            found = self.uncorrected.with_fissure_points(points)
            anatomy = found.anatomy.within(self.anatomy.sides > 0)
        elif (anatomy := mended(self.anatomy, points)) is self.anatomy:
            return self
        findings = self.findings.with_lobes(anatomy, self.emphysema.tiles.harmonised)
        return replace(
            self, anatomy=anatomy, findings=findings, uncorrected=self.uncorrected and found
        )

    def breathed_out(self) -> "Detection":
        """The same, known to be a breath out. It then has a flag, and no grade."""
        scan = replace(self.scan, expiration=True)
        return replace(self, scan=scan, findings=replace(self.findings, scan=scan))

    def within(self, lungs: Mask) -> "Detection":
        """The figures of the part of the lungs that another scan shows too."""
        anatomy, emphysema = self.anatomy.within(lungs, "other scan"), self.emphysema
        emphysema = replace(emphysema, edited=emphysema.labels * lungs)
        marked = emphysema.labels, emphysema.holes, self.model.classes, emphysema.tiles.harmonised
        findings = Findings.of(self.scan, anatomy, *marked)
        return replace(self, anatomy=anatomy, emphysema=emphysema, findings=findings)

    def corrected(self, labels: sitk.Image | Labels) -> "Detection":
        """Every figure, measured on a user's labels in place of the model's."""
        found, classes = self.uncorrected or self, self.model.classes
        before = found.emphysema.labels
        edits = Edits.of(labels, Cover(found.scan, found.anatomy, lambda: before), classes)
        after, outside = edits.over(before, found.anatomy.sides)
        percent, voxel_ml = found.percent, found.scan.grid.voxel_ml
        correction = UserCorrection.between(
            before, after, percent, outside, edits.ignored, voxel_ml
        )
        anatomy, emphysema = found.anatomy, replace(found.emphysema, edited=after)
        findings = found.findings.relabelled(after, emphysema.holes)
        if correction.lung_removed_ml:
            anatomy, marked = anatomy.within(after > 0), (after, emphysema.holes, classes)
            findings = Findings.of(found.scan, anatomy, *marked, emphysema.tiles.harmonised)
        added = np.unique(after[after != before]).tolist()
        painted = tuple(classes[label - 1] for label in added if label > 1)
        findings = replace(findings, correction=correction, painted=painted)
        return Detection(found.scan, anatomy, emphysema, findings, found)
