"""Parametric response mapping (Galbán et al., Nature Medicine 18:1711, 2012).

Each place of a breath in is classed by its density there, and by its density on breathing out.
"""

from dataclasses import dataclass

import numpy as np

from EmphysemaSVMLib.core.arrays import Array, Floats, Ints
from EmphysemaSVMLib.core.progress import in_threads
from EmphysemaSVMLib.detection import Detection
from EmphysemaSVMLib.measures.densitometry import mean_hu, percent_below
from EmphysemaSVMLib.measures.regions import Tally
from EmphysemaSVMLib.pairs.lattice import trilinear
from EmphysemaSVMLib.pairs.overlap import Overlap
from EmphysemaSVMLib.pairs.registration import Registration, axes_of, slabs_of
from EmphysemaSVMLib.pairs.warp import is_within

SHARES = (
    "prm_normal_percent",
    "air_trapping_percent",
    "prm_emphysema_percent",
    "prm_unclassified_percent",
)
"""The figures of the labels 1 to 4."""
_IN_HU, _OUT_HU = -950, -856
_LABELS = np.array([[1, 2], [4, 3]], np.uint8)
_MOST_UNSEEN = 0.05


@dataclass(frozen=True, eq=False)
class AirTrapping:
    labels: Array
    """On the first scan's voxels. It is 0 where the fit is poor, or the second shows nothing."""
    counts: Ints
    harmonised_counts: Ints
    """Both arrays of counts are indexed by part and label."""

    @classmethod
    def of(
        cls, first: Detection, second: Detection, found: Registration, overlap: Overlap
    ) -> "AirTrapping":
        labels, fitting = np.zeros_like(found.labels), found.fitting

        def classify(box: tuple[slice, ...]) -> Ints:
            inside = fitting[found.labels[box]]
            at = found.warp.indices_at(axes_of(box, first.anatomy)).reshape(3, -1)
            at = at.compress(inside.ravel(), axis=1)
            own = _classed(first.scan.hu[box][inside], trilinear(second.scan.hu, at))
            labels[box][inside] = own = own * is_within(at, second.scan.hu.shape)
            return _counted(found.labels[box][inside], own)

        counts = np.sum(in_threads(classify, slabs_of(first.anatomy)), axis=0)
        inside = overlap.parts > 0
        harmonised = _classed(overlap.first_hu[inside], overlap.second_hu[inside])
        return cls(labels, counts, _counted(overlap.parts[inside], harmonised))

    def shares(self, parts: list[int]) -> dict[str, float | None]:
        """The shares of these parts together. None unless nearly all of each was classed."""
        counts = self.counts[parts]
        whole = (
            counts[:, 1:].any(axis=1).all() and counts[:, 0].sum() <= _MOST_UNSEEN * counts.sum()
        )
        found = no_shares()
        for prefix, own in (("", counts), ("harmonised_", self.harmonised_counts[parts])):
            if whole and (total := own[:, 1:].sum()):
                percents = (100 * own[:, 1:].sum(axis=0) / total).round(3).tolist()
                found |= {
                    prefix + name: share for name, share in zip(SHARES, percents, strict=True)
                }
        return found


def no_shares() -> dict[str, float | None]:
    return dict.fromkeys(prefix + name for prefix in ("", "harmonised_") for name in SHARES)


def densities(first: Tally, second: Tally, region: str) -> dict[str, float | None]:
    """The figures that need no voxel of one breath to be matched with the other."""
    found: dict[str, float | None] = {}
    for prefix, (before, after) in {
        "": (first.histograms[region], second.histograms[region]),
        "harmonised_": (first.harmonised.get(region), second.harmonised.get(region)),
    }.items():
        known = before is not None and after is not None and before.any() and after.any()
        found[f"{prefix}laa856_percent"] = percent_below(after, _OUT_HU) if known else None
        found[f"{prefix}mean_density_ratio"] = (
            round((mean_hu(after) or 0) / (mean_hu(before) or 1), 4) if known else None
        )
    return found


def _classed(breath_in_hu: Array, breath_out_hu: Floats) -> Array:
    return _LABELS[(breath_in_hu < _IN_HU).view(np.uint8), (breath_out_hu < _OUT_HU).view(np.uint8)]


def _counted(parts: Array, labels: Array) -> Ints:
    return np.bincount(parts.astype(np.intp) * 5 + labels, minlength=256 * 5).reshape(256, 5)
