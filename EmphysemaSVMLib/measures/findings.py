"""What a scan, its anatomy and its labels come to in figures."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from EmphysemaSVMLib.anatomy.anatomy import MIRRORED, Anatomy
from EmphysemaSVMLib.anatomy.borders import Border
from EmphysemaSVMLib.anatomy.sides import SIDES
from EmphysemaSVMLib.core.arrays import Array, Ints, Mask
from EmphysemaSVMLib.core.scan import Scan
from EmphysemaSVMLib.measures.bullae import Bulla, find_bullae
from EmphysemaSVMLib.measures.correction import UserCorrection
from EmphysemaSVMLib.measures.figures import Figures
from EmphysemaSVMLib.measures.flags import Flag, flags_of
from EmphysemaSVMLib.measures.grade import Grade, HoleList, grade
from EmphysemaSVMLib.measures.holes import Holes
from EmphysemaSVMLib.measures.lobes import (
    JOINED_LOBES,
    UPPER_AND_MIDDLE,
    Completeness,
    Difference,
    against,
    completeness,
    difference,
)
from EmphysemaSVMLib.measures.regions import Tally, thirds, whole_parts
from EmphysemaSVMLib.scanner.harmonising import AIR_HU, HarmonisedImage, Measured

SCHEMA_VERSION = 2
"""The version of the format of results.json. Version 1 did not state itself."""


@dataclass(frozen=True, eq=False)
class Findings:
    scan: Scan
    anatomy: Anatomy
    classes: tuple[str, ...]
    """Normal first. Class k has label k + 1."""
    by_side: Tally
    by_lobe: Tally | None
    _labels: Array
    _holes: Mask
    correction: UserCorrection | None = None
    painted: tuple[str, ...] = ()
    """The emphysema classes that the correction added to."""

    @classmethod
    def of(
        cls, scan: Scan, anatomy: Anatomy, labels: Array, holes: Mask,
        classes: tuple[str, ...], harmonised: HarmonisedImage | None,
    ) -> "Findings":  # fmt: skip
        by_side, by_lobe = (
            Tally(scan, anatomy.sides, 2, thirds, harmonised),
            _by_lobe(scan, anatomy, harmonised),
        )
        return cls(scan, anatomy, classes, by_side, by_lobe, labels, holes)

    def with_lobes(self, anatomy: Anatomy, harmonised: HarmonisedImage | None) -> "Findings":
        """A copy with the lobes of another anatomy, which must have the same lungs."""
        return replace(self, anatomy=anatomy, by_lobe=_by_lobe(self.scan, anatomy, harmonised))

    def relabelled(self, labels: Array, holes: Mask) -> "Findings":
        """A copy with other labels and holes. The densitometry is not measured again."""
        return replace(self, _labels=labels, _holes=holes)

    @property
    def measured(self) -> Measured:
        return self.anatomy.measured

    @property
    def synthetic(self) -> bool:
        return self.scan.acquisition.synthetic

    @cached_property
    def flags(self) -> tuple[Flag, ...]:
        return flags_of(self.scan, self.anatomy, self.measured, self.by_side)

    @cached_property
    def emphysema_voxels(self) -> Ints:
        """Voxel counts, indexed by slice, side, emphysema class and whether in a hole."""
        return self.by_side.emphysema_voxels(self._labels, self._holes, len(self.classes))

    @cached_property
    def holes(self) -> Holes:
        return Holes(self.scan, self.anatomy, self._holes)

    @cached_property
    def regions(self) -> dict[str, Figures]:
        """Both lungs, each lung and its thirds."""
        return self._known_regions(bool(self.anatomy.contradiction))

    @cached_property
    def _all_regions(self) -> dict[str, Figures]:
        return self._figures(self.by_side, self.emphysema_voxels)

    @cached_property
    def lobes(self) -> dict[str, Figures]:
        return {name: own for name, own in self.targets.items() if not self._joins(name)}

    @cached_property
    def targets(self) -> dict[str, Figures]:
        """The lobes, and after the right middle one its union with the right upper one."""
        if (tally := self.by_lobe) is None:
            return {}
        found = tally.emphysema_voxels(self._labels, self._holes, len(self.classes))
        figures = self._figures(tally, found)
        names = [name for name in self.anatomy.lobe_names if figures[name].volume_ml]
        if {*JOINED_LOBES} <= {*names}:
            names.insert(names.index(JOINED_LOBES[-1]) + 1, UPPER_AND_MIDDLE)
        return {name: figures[name] for name in names}

    def labels_of(self, target: str) -> list[int]:
        names = JOINED_LOBES if self._joins(target) else (target,)
        return [self.anatomy.lobe_names.index(name) + 1 for name in names]

    def borders_of(self, target: str) -> list[Border]:
        labels = self.labels_of(target)
        return [own for own in self.anatomy.fissures.values() if against(own, labels).any()]

    def is_uncertain(self, target: str) -> bool:
        # The border between the two joined lobes does not bound them.
        name = "right_lower" if self._joins(target) else target
        return name in self.anatomy.uncertain_lobes

    @property
    def differences(self) -> dict[str, Difference]:
        return {name: difference(name, self.targets) for name in self.targets}

    @cached_property
    def fissures(self) -> dict[str, Completeness]:
        return {name: completeness([own]) for name, own in self.anatomy.fissures.items()}

    @cached_property
    def boundaries(self) -> dict[str, Completeness]:
        """The completeness of the boundary of each lobe that borders on another."""
        return {
            name: completeness(borders, self.labels_of(name))
            for name in self.targets
            if (borders := self.borders_of(name))
        }

    @cached_property
    def bullae(self) -> list[Bulla]:
        return find_bullae(self.scan, self.anatomy, self.holes, self.measured.air_hu or AIR_HU)

    @cached_property
    def grade(self) -> Grade:
        holes = self.holes
        classes = np.array(self.classes)[self._labels[tuple(holes.voxels)] - 1]
        listed = HoleList(classes, holes.volumes_ml)
        # The grade names no side, so a mirror image has the same one.
        zones = self._known_regions(self.anatomy.contradiction not in ("", MIRRORED))
        codes = [flag.code for flag in self.flags]
        return grade(zones, listed, codes, self.painted, len(self._labels) == 1)

    def as_json(self) -> dict[str, Any]:
        joined = any(map(self._joins, self.targets))
        return {
            "synthetic": self.synthetic,
            "corrected": self.correction and asdict(self.correction),
            "flags": [asdict(flag) for flag in self.flags],
            "left_out": list(self.anatomy.left_out),
            "grade": asdict(self.grade),
            "regions": {name: asdict(figures) for name, figures in self.regions.items()},
            "lobes": {name: self._lobe_as_json(name) for name in self.lobes},
            UPPER_AND_MIDDLE: self._lobe_as_json(UPPER_AND_MIDDLE) if joined else None,
            "missing_lobes": list(self.anatomy.missing_lobes),
            "why_no_lobes": self.anatomy.why_no_lobes or None,
            "fissures": {name: asdict(own) for name, own in self.fissures.items()},
            "mended_fissures": list(self.anatomy.mended),
            "bronchi": list(self.anatomy.bronchi_found),
            "bullae": [asdict(bulla) for bulla in self.bullae],
        }

    def _joins(self, target: str) -> bool:
        """A user's mask may have the two as one label, which is then an ordinary lobe."""
        return target not in self.anatomy.lobe_names

    def _figures(self, tally: Tally, found: Ints) -> dict[str, Figures]:
        return tally.figures(found, self.classes, self.holes.voxels, self.holes.diameters_mm)

    def _known_regions(self, sides_unknown: bool) -> dict[str, Figures]:
        known = {*self._all_regions}
        if sides_unknown or (self.anatomy.cut_ends and len(self._labels) > 1):
            known = {"both"} if sides_unknown else {"both", *SIDES}
        return {k: own if k in known else own.withheld() for k, own in self._all_regions.items()}

    def _lobe_as_json(self, name: str) -> dict[str, Any]:
        boundary = asdict(self.boundaries[name]) if name in self.boundaries else {}
        boundary = {
            f"boundary_{key}": value for key, value in boundary.items() if key != "estimated"
        }
        figures = asdict(self.targets[name]) | asdict(self.differences[name])
        return figures | {"uncertain": self.is_uncertain(name)} | boundary


def _by_lobe(scan: Scan, anatomy: Anatomy, harmonised: HarmonisedImage | None) -> Tally | None:
    if anatomy.lobes is None or anatomy.contradiction:
        return None
    names = anatomy.lobe_names
    return Tally(scan, anatomy.lobes, len(names), whole_parts(names), harmonised)
