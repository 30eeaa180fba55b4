"""How a region's figures changed between two scans, and whether by more than chance would."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from EmphysemaSVMLib.measures.densitometry import g_per_l
from EmphysemaSVMLib.measures.limits import ALIKE, LIMITS, LOBE, LUNG, UNLIKE

Results = Mapping[str, Any]
"""The content of results.json."""

INCREASE, DECREASE, WITHIN = "increase", "decrease", "within_limit"
# Beyond what a breath or a tilt does to the measures, and less than another protocol does.
_ALIKE_RATIOS, _ALIKE_BLUR_MM2 = {"noise_hu": 1.3, "thickness_mm": 1.05}, 0.2
_LUNGS = ("both", "right", "left")
_PLAIN = ("emphysema_percent", "holes_percent", "mass_g", "volume_ml")
_ADJUSTED = {
    "adjusted_perc15_g_per_l": "perc15_hu",
    "adjusted_harmonised_perc15_g_per_l": "harmonised_perc15_hu",
}


@dataclass(frozen=True)
class Change:
    kind: str
    region: str
    figure: str
    baseline: float
    value: float
    images: str
    """Whether the two are `ALIKE` or `UNLIKE`, which decides the limit."""

    @property
    def change(self) -> float:
        return round(self.value - self.baseline, 3)

    @property
    def level(self) -> float:
        """The lower figure, so that new disease does not widen its own limit."""
        return max(min(self.baseline, self.value), 0)

    @property
    def limit(self) -> float | None:
        """None for the volume, which follows the breath."""
        limit = LIMITS.get((self.images, self.kind, self.figure))
        return None if limit is None else round(limit.at(self.level), 3)

    @property
    def verdict(self) -> str | None:
        if self.limit is None:
            return None
        if abs(self.change) <= self.limit:
            return WITHIN
        return INCREASE if self.change > 0 else DECREASE


def changes(first: Results, later: Results) -> list[Change]:
    """For each lung and lobe, of every figure that both scans have."""
    before, after = (dict(_figures(scan, inflation(first, scan))) for scan in (first, later))
    images = UNLIKE if unlike(first, later) else ALIKE
    return [Change(*key, was, after[key], images) for key, was in before.items() if key in after]


def unlike(first: Results, later: Results) -> list[str]:
    """What differs of the noise, thickness and blur that were measured in the two images."""
    a, b = ((scan["harmonising"] or {}).get("measured", {}) for scan in (first, later))
    known = {name for name in a if a[name] is not None and b.get(name) is not None}
    found = [
        name
        for name, ratio in _ALIKE_RATIOS.items()
        if name in known and max(a[name], b[name]) > ratio * min(a[name], b[name])
    ]
    if "blur_mm2" in known and abs(a["blur_mm2"] - b["blur_mm2"]) > _ALIKE_BLUR_MM2:
        found.append("blur_mm2")
    return found


def inflation(first: Results, later: Results) -> float:
    """Of both lungs, since a lobe's own volume also moves with where its border was drawn."""
    return float(later["regions"]["both"]["volume_ml"] / first["regions"]["both"]["volume_ml"])


def _figures(results: Results, inflated: float) -> Iterator[tuple[tuple[str, str, str], float]]:
    lungs = {name: results["regions"][name] for name in _LUNGS}
    for kind, regions in ((LUNG, lungs), (LOBE, results["lobes"])):
        for region, own in regions.items():
            if not own["volume_ml"]:
                continue
            figures = {name: own.get(name) for name in _PLAIN}
            for name, source in _ADJUSTED.items():
                # The sponge model: a breath adds only air, so density falls as volume rises.
                if (density := g_per_l(own.get(source))) is not None:
                    figures[name] = round(density * inflated, 1)
            yield from (((kind, region, n), v) for n, v in figures.items() if v is not None)
