"""What a scan, its anatomy and its labels come to in figures."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from EmphysemaSVMLib.anatomy.anatomy import Anatomy
from EmphysemaSVMLib.core.arrays import Array, Ints
from EmphysemaSVMLib.core.scan import Scan
from EmphysemaSVMLib.measures.figures import Figures
from EmphysemaSVMLib.measures.flags import Flag, flags_of
from EmphysemaSVMLib.measures.regions import SIDES, Tally, thirds, whole_parts
from EmphysemaSVMLib.scanner.harmonising import HarmonisedImage, Measured

SCHEMA_VERSION = 2
"""Of results.json. Version 1 did not state itself."""


@dataclass(frozen=True, eq=False)
class Findings:
    classes: tuple[str, ...]
    """Normal first. Class k has label k + 1."""
    synthetic: bool
    flags: tuple[Flag, ...]
    anatomy: Anatomy
    by_side: Tally
    _by_lobe: Tally | None
    _labels: Array

    @classmethod
    def of(
        cls, scan: Scan, anatomy: Anatomy, measured: Measured, labels: Array,
        classes: tuple[str, ...], harmonised: HarmonisedImage | None,
    ) -> "Findings":  # fmt: skip
        by_side, by_lobe = Tally(scan, anatomy.sides, 2, thirds, harmonised), None
        if anatomy.lobes is not None:
            names = anatomy.lobe_names
            by_lobe = Tally(scan, anatomy.lobes, len(names), whole_parts(names), harmonised)
        flags = flags_of(scan, anatomy, measured, by_side)
        return cls(classes, scan.acquisition.synthetic, flags, anatomy, by_side, by_lobe, labels)

    def relabelled(self, labels: Array) -> "Findings":
        """The densitometry is not measured again."""
        return replace(self, _labels=labels)

    @cached_property
    def emphysema_voxels(self) -> Ints:
        """(slice, side, emphysema class)"""
        return self.by_side.emphysema_voxels(self._labels, len(self.classes))

    @cached_property
    def regions(self) -> dict[str, Figures]:
        """Both lungs, each lung and its thirds."""
        figures = self.by_side.figures(self.emphysema_voxels, self.classes)
        return {
            name: own if self._is_known(name) else own.withheld() for name, own in figures.items()
        }

    def _is_known(self, region: str) -> bool:
        if self.anatomy.contradiction:
            return region == "both"
        is_third = region not in ("both", *SIDES)
        return not (is_third and self.anatomy.cut_ends and len(self._labels) > 1)

    @cached_property
    def lobes(self) -> dict[str, Figures]:
        if self._by_lobe is None or self.anatomy.contradiction:
            return {}
        found = self._by_lobe.emphysema_voxels(self._labels, len(self.classes))
        return self._by_lobe.figures(found, self.classes)

    def as_json(self) -> dict[str, Any]:
        return {
            "synthetic": self.synthetic,
            "flags": [asdict(flag) for flag in self.flags],
            "left_out": list(self.anatomy.left_out),
            "regions": {name: asdict(figures) for name, figures in self.regions.items()},
            "lobes": {name: asdict(figures) for name, figures in self.lobes.items()},
        }
