"""How a region's figures changed between two scans, and whether by more than chance would."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from EmphysemaSVMLib.measures.densitometry import g_per_l
from EmphysemaSVMLib.pairs.limits import ALIKE, FITTED_BREATHS, FITTED_FOR, LOBE, UNLIKE, limit_of

Results = Mapping[str, Any]
"""The content of results.json."""

INCREASE, DECREASE, WITHIN, GONE = "increase", "decrease", "within_limit", "collapsed_or_gone"
LUNGS = ("both", "right", "left")

# These are beyond what a breath or a tilt does to the measures, and less than a protocol does.
_ALIKE_RATIOS = {"noise_hu": 1.3, "thickness_mm": 1.05}
_ALIKE_DIFFERENCES = {"blur_mm2": 0.2, "air_hu": 5}
_ALIKE_GRAIN_HU, _GAPS_FROM = 11, 1.5
_LIKE_BREATHS, _WEIGHTLESS = (0.8, 1.25), 0.02
_PLAIN = ("emphysema_percent", "holes_percent", "laa950_percent", "mass_g", "volume_ml")
_ADJUSTED = {
    "adjusted_perc15_g_per_l": "perc15_hu",
    "adjusted_harmonised_perc15_g_per_l": "harmonised_perc15_hu",
    "adjusted_density_g_per_l": "mean_hu",
}
_OF_THE_MODEL = ("emphysema", "holes", "harmonised")
_OF_A_BREATH_IN = ("emphysema", "holes", "laa950")


@dataclass(frozen=True)
class Change:
    kind: str
    region: str
    figure: str
    baseline: float
    value: float
    images: str
    """Whether the two are `ALIKE` or `UNLIKE`, which decides the limit."""
    why_no_verdict: str | None = None
    gone: bool = False

    @property
    def change(self) -> float:
        return round(self.value - self.baseline, 3)

    @property
    def change_percent(self) -> float | None:
        """The change in percent of the baseline. None for a figure that is a percentage."""
        relative = self.baseline > 0 and not self.figure.endswith("_percent")
        return round(100 * self.change / self.baseline, 2) if relative else None

    @property
    def level(self) -> float:
        """The lower figure, so that new disease does not widen its own limit."""
        return max(min(self.baseline, self.value), 0)

    @property
    def limit(self) -> float | None:
        """The change that a verdict must exceed. Volumes follow the breath, and have none."""
        if self.why_no_verdict or self.gone:
            return None
        return limit_of(self.images, self.kind, self.figure, self.level)

    @property
    def verdict(self) -> str | None:
        if self.limit is None:
            return GONE if self.gone else None
        if abs(self.change) <= self.limit:
            return WITHIN
        return INCREASE if self.change > 0 else DECREASE

    def as_json(self) -> dict[str, Any]:
        names = (
            "baseline",
            "value",
            "change",
            "change_percent",
            "limit",
            "verdict",
            "why_no_verdict",
        )
        return {name: getattr(self, name) for name in names}


def changes(
    first: Results, later: Results, kind: str, region: str,
    by_voxel: Mapping[str, float] | None = None, doubt: str = "", breath: float = 1,
) -> Iterator[Change]:  # fmt: skip
    """Of every figure that a region has in both scans, and of those found `by_voxel`.

    A `doubt` says why the two are not the same lung. They then get no verdict, and no adjustment.
    `breath` is the later volume of both lungs over the first, if that tells the breath's depth.
    """
    before, after = (
        own["lobes" if kind == LOBE else "regions"].get(region) for own in (first, later)
    )
    if not (before and after and before["volume_ml"] and after["volume_ml"]):
        return
    inflated = after["volume_ml"] / before["volume_ml"]
    air = g_per_l((first["harmonising"] or {}).get("measured", {}).get("air_hu")) or 0
    was, now = (
        _figures(own, None if doubt else by, air) for own, by in ((before, 1), (after, inflated))
    )
    air_g = abs(air * (after["volume_ml"] - before["volume_ml"]) / 1000)
    values = {name: (was[name], now[name]) for name in was if name in now}
    values |= {name: (0.0, value) for name, value in (by_voxel or {}).items()}
    if not _LIKE_BREATHS[0] <= inflated <= _LIKE_BREATHS[1]:
        doubt = doubt or "its volume changed too much"
    images = UNLIKE if unlike(first, later) else ALIKE
    breathed_out = any(flag["code"] == "expiration" for flag in first.get("flags", ()))
    is_fitted_breath = FITTED_BREATHS[0] <= breath <= FITTED_BREATHS[1]
    for name, (baseline, value) in values.items():
        if breathed_out and any(word in name for word in _OF_A_BREATH_IN):
            continue
        why = doubt
        if any(word in name for word in _OF_THE_MODEL) and not all(map(_is_usual, (first, later))):
            why = why or "the limits were fitted for another model or other settings"
        if any(word in name for word in _OF_A_BREATH_IN) and not is_fitted_breath:
            why = why or "it follows the breath, which differs more than its limit allows for"
        if name == "mass_g" and air_g > _WEIGHTLESS * baseline:
            why = why or "air is not -1000 HU on this scanner, so the breath changes the mass"
        yield Change(kind, region, name, baseline, value, images, why or None)


def gone(first: Results, later: Results, kind: str, region: str) -> Iterator[Change]:
    before = first["lobes" if kind == LOBE else "regions"][region]
    images = UNLIKE if unlike(first, later) else ALIKE
    for name in ("mass_g", "volume_ml"):
        yield Change(kind, region, name, before[name], 0.0, images, gone=True)


def unlike(first: Results, later: Results) -> list[str]:
    """What differs of the noise, thickness, blur, air value, grain and gaps of the two images."""
    a, b = ((scan["harmonising"] or {}).get("measured", {}) for scan in (first, later))
    known = {name for name in a if a[name] is not None and b.get(name) is not None}
    found = [
        f"measured_{name}"
        for name, ratio in _ALIKE_RATIOS.items()
        if name in known and max(a[name], b[name]) > ratio * min(a[name], b[name])
    ]
    found += [
        f"measured_{name}"
        for name, most in _ALIKE_DIFFERENCES.items()
        if name in known and abs(a[name] - b[name]) > most
    ]
    if abs(grain_hu(first) - grain_hu(later)) > _ALIKE_GRAIN_HU:
        found.append("measured_grain_hu")
    # Slices with gaps sample other lung each time, so they are like no other scan.
    return found + ["slice_interval_mm"] * any(map(_has_gaps, (first, later)))


def grain_hu(results: Results) -> float:
    """How far the noise of single pixels lowers Perc15. The measured noise is coarser than that."""
    both = results["regions"].get("both", {})
    values = both.get("harmonised_perc15_hu"), both.get("perc15_hu")
    return 0 if None in values else float(values[0] - values[1])


def _has_gaps(results: Results) -> bool:
    image = results.get("image", {})
    return bool(
        (image.get("slice_interval_mm") or 0) > _GAPS_FROM * (image.get("thickness_mm") or 1e9)
    )


def _is_usual(results: Results) -> bool:
    settings = results["settings"]
    return (
        results["model"]["fingerprint"],
        settings["sensitivity"],
        settings["overlap"],
    ) == FITTED_FOR


def _figures(own: Mapping[str, Any], inflated: float | None, air: float) -> dict[str, float]:
    """`air` is the density that the scanner gives to air, which no breath thins."""
    figures = {name: own[name] for name in _PLAIN if own.get(name) is not None}
    for name in [name for name in figures if name.endswith("_percent")]:
        figures[name.replace("_percent", "_ml")] = round(own[name] * own["volume_ml"] / 100, 2)
    for name, source in _ADJUSTED.items() if inflated else ():
        # This is the sponge model: a breath adds only air, so density falls as volume rises.
        if (density := g_per_l(own.get(source))) is not None:
            floor = 0 if "harmonised" in name else air
            figures[name] = round(floor + (density - floor) * (inflated or 1), 1)
    return figures
