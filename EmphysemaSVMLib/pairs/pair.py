"""The public face of two scans of one patient."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import SimpleITK as sitk

from EmphysemaSVMLib.core.arrays import Array, Mask
from EmphysemaSVMLib.core.progress import Progress, in_threads, part, silent
from EmphysemaSVMLib.core.version import __version__
from EmphysemaSVMLib.detection import Detection
from EmphysemaSVMLib.measures.flags import Flag
from EmphysemaSVMLib.pairs import flags
from EmphysemaSVMLib.pairs.air_trapping import AirTrapping, densities, no_shares
from EmphysemaSVMLib.pairs.change import LUNGS, Change, changes, gone, unlike
from EmphysemaSVMLib.pairs.limits import ALIKE, LOBE, LUNG, UNLIKE
from EmphysemaSVMLib.pairs.overlap import Overlap
from EmphysemaSVMLib.pairs.registration import (
    Part,
    Registration,
    axes_of,
    register,
    slabs_of,
    why_not,
)
from EmphysemaSVMLib.pairs.tissue_loss import CLOSED, TissueLoss
from EmphysemaSVMLib.pairs.warp import is_within

_SCHEMA_VERSION = 1
_OF_EACH_SCAN = ("image", "harmonising", "flags", "grade", "synthetic")


@dataclass(frozen=True, eq=False)
class Pair:
    """Its images lie on the first scan's grid, and are None where there is nothing to show."""

    first: Detection
    second: Detection
    """It has the first one's lobes, or none. Both hold only the lung that both have in view."""
    expiration: bool
    registration: Registration | None

    @classmethod
    def of(
        cls, first: Detection, second: Detection, expiration: bool, progress: Progress = silent
    ) -> "Pair":
        anatomies = first.anatomy, second.anatomy
        if why_not(*anatomies):
            return cls(first, _with_lobes(second, first, None), expiration, None)
        found = register((first.scan, second.scan), anatomies, part(progress, 0, 0.6))
        if found.by_chance:
            return cls(first, _with_lobes(second, first, None), expiration, found)
        progress(0.6, "Carrying the lobes")
        carried, seen = found.carried(*anatomies)
        second = _with_lobes(second, first, None if first.anatomy.lobes is None else carried)
        if _is_cut(first):
            second = second.within(seen)
        if _is_cut(second):
            first = first.within(_in_view(first, second, found))
        progress(0.8, "Comparing the scans")
        done = cls(first, second, expiration, found)
        _ = done.results  # The work is done here, where progress is reported.
        return done

    @property
    def inflation(self) -> float:
        """The second scan's lung volume over the first one's."""
        before, after = (
            own.findings.regions["both"].volume_ml or 1 for own in (self.first, self.second)
        )
        return after / before

    @cached_property
    def flags(self) -> tuple[Flag, ...]:
        found = [
            *flags.of_the_fit(self.registration, why_not(self.first.anatomy, self.second.anatomy))
        ]
        if not {"lobe_gone", "different_patients"} & {flag.code for flag in found}:
            found += flags.of_the_breaths(self.inflation, self.expiration)
        return tuple(found)

    @cached_property
    def displacement(self) -> sitk.Image | None:
        """An ITK displacement field in mm, on a grid of its own, from the first to the second."""
        return self.registration and self.registration.warp.as_image()

    @cached_property
    def air_trapping(self) -> sitk.Image | None:
        """1 normal, 2 air trapping without emphysema, 3 emphysema, 4 unclassified."""
        return self.trapping and self.first.scan.grid.to_image(self.trapping.labels)

    @cached_property
    def density_change(self) -> sitk.Image | None:
        """The change in g/L of the first scan's volume. Lost tissue is negative."""
        return self.loss and self.first.scan.grid.to_image(
            self.on_voxels(np.rint(self.loss.change).astype(np.int16))
        )

    @cached_property
    def new_holes(self) -> sitk.Image | None:
        """1 in a new hole, and 2 where a hole has grown."""
        return self.loss and self.first.scan.grid.to_image(self.on_voxels(self.loss.holes % CLOSED))

    @cached_property
    def trapping(self) -> AirTrapping | None:
        no_breath_out = any(flag.code in flags.BREATH_CODES for flag in self.flags)
        if not (self.expiration and self.registration) or no_breath_out or not self._overlap:
            return None
        return AirTrapping.of(self.first, self.second, self.registration, self._overlap)

    @cached_property
    def loss(self) -> TissueLoss | None:
        if self.expiration or not self._overlap:
            return None
        noises = [own.findings.measured.noise_hu or 0 for own in (self.first, self.second)]
        return TissueLoss.of(self._overlap, math.hypot(*noises))

    @cached_property
    def _overlap(self) -> Overlap | None:
        found = self.registration
        return Overlap.of(self.first, self.second, found) if found and found.fitting.any() else None

    def on_voxels(self, pixels: Array) -> Array:
        """A map of the harmonised pixels, on the first scan's voxels in the lobes that fit."""
        assert self._overlap and self.registration
        voxels, tiles, labels = (
            np.zeros(self.first.scan.hu.shape, pixels.dtype),
            self._overlap.tiles,
            self.registration.labels,
        )
        for box in slabs_of(self.first.anatomy):
            voxels[box] = tiles.under(pixels, box) * self.registration.fitting[labels[box]]
        return voxels

    @cached_property
    def changes(self) -> list[Change]:
        """The changes at a follow-up, for each lung and each lobe that fits."""
        found: list[Change] = []
        both = self.first.results, self.second.results
        breath = 1 if any(own.gone for own in self._parts) else self.inflation
        for kind, region, labels in () if self.expiration else self._regions():
            lost = [own.gone for own in self._parts if own.label in labels]
            doubt = "part of it is collapsed or gone" if any(lost) else ""
            if self.registration and self.registration.by_chance:
                doubt = "the scans may be of different patients"
            elif self.registration is None and any(map(_is_cut, (self.first, self.second))):
                doubt = "the scans may show different parts of the lungs"
            elif any(flag.code == "breaths_differ" for flag in self.flags):
                doubt = "the two breaths differ too much"
            if lost and all(lost):
                found += gone(*both, kind, region)
            else:
                by_voxel = self.loss.figures(labels) if self.loss else {}
                found += changes(*both, kind, region, by_voxel, doubt, breath)
        return found

    @cached_property
    def results(self) -> dict[str, Any]:
        """The content of pair.json."""
        first, second = self.first.results, self.second.results
        figures: dict[str, dict[str, Any]] = {LUNG: {}, LOBE: {}}
        for change in self.changes:
            figures[change.kind].setdefault(change.region, {})[change.figure] = change.as_json()
        for kind, region, labels in self._regions() if self.expiration else ():
            figures[kind][region] = self._breaths(kind, region, labels)
        scans = [{key: own[key] for key in _OF_EACH_SCAN} for own in (first, second)]
        if any(flag.code == "breaths_swapped" for flag in self.flags):
            scans[0]["grade"] = second["grade"]
        parts = self.registration.parts if self.registration else {}
        return {
            "schema_version": _SCHEMA_VERSION,
            "version": __version__,
            "kind": "expiration" if self.expiration else "follow_up",
            "model": first["model"],
            "settings": first["settings"],
            "first": scans[0],
            "second": scans[1],
            "images": UNLIKE if unlike(first, second) else ALIKE,
            "flags": [asdict(flag) for flag in self.flags],
            "fit": {n: {"match": own.match, "good": own.fits} for n, own in parts.items()},
            "gone": [name for name, own in parts.items() if own.gone],
            "uncertain_lobes": list(self.first.anatomy.uncertain_lobes),
            "regions": figures[LUNG],
            "lobes": figures[LOBE],
        }

    @property
    def _parts(self) -> list[Part]:
        return list(self.registration.parts.values()) if self.registration else []

    def _regions(self) -> Iterator[tuple[str, str, list[int]]]:
        """Each region's kind, name and part labels. A lobe counts if it fits or is gone."""
        found = self.registration
        for name in (name for name in LUNGS if self.first.findings.regions[name].volume_ml):
            yield LUNG, name, found.labels_of(name) if found else []
        for name in self.first.findings.lobes if found else ():
            if found and (own := found.parts.get(name)) and (own.fits or own.gone):
                yield LOBE, name, [own.label]

    def _breaths(self, kind: str, region: str, labels: list[int]) -> dict[str, float | None]:
        findings = self.first.findings, self.second.findings
        before, after = (own.by_lobe if kind == LOBE else own.by_side for own in findings)
        assert before and after
        in_ml, out_ml = (
            float(own.histograms[region].sum() * of.scan.grid.voxel_ml)
            for own, of in zip((before, after), findings, strict=True)
        )
        by_density = densities(before, after, region)
        if any(flag.code in (*flags.BREATH_CODES, "different_patients") for flag in self.flags):
            by_density = dict.fromkeys(by_density)
        return {
            **(self.trapping.shares(labels) if self.trapping and labels else no_shares()),
            **by_density,
            "volume_ml": round(in_ml, 3),
            "expiration_volume_ml": round(out_ml, 3),
            "volume_change_ml": round(out_ml - in_ml, 3),
            "volume_change_percent": round(100 * (out_ml / in_ml - 1), 2),
        }


def _is_cut(found: Detection) -> bool:
    return found.anatomy.cut_ends or found.anatomy.cut_sides


def _with_lobes(found: Detection, first: Detection, lobes: Array | None) -> Detection:
    names = () if lobes is None else first.anatomy.lobe_names
    anatomy = replace(
        found.anatomy, lobes=lobes, lobe_names=names, fissures={}, chest=None, missing_lobes=()
    )
    findings = found.findings.with_lobes(anatomy, found.emphysema.tiles.harmonised)
    return replace(found, anatomy=anatomy, findings=findings)


def _in_view(first: Detection, second: Detection, found: Registration) -> Mask:
    seen = np.zeros(first.scan.hu.shape, bool)

    def mark(box: tuple[slice, ...]) -> None:
        seen[box] = is_within(
            found.warp.indices_at(axes_of(box, first.anatomy)), second.scan.hu.shape
        )

    in_threads(mark, slabs_of(first.anatomy))
    return seen
