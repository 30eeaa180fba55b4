"""A grade after the Fleischner Society's visual scale (Lynch et al., Radiology 277:192, 2015).

It is computed from the holes, and has not been validated against readers.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from EmphysemaSVMLib.core.classes import PARASEPTAL
from EmphysemaSVMLib.measures.figures import Figures

NONE = "none"
NOTE = "Computed after the Fleischner scale, and not validated against readers."

# From this percent of the worst zone in holes. The scale has no floor, but healthy scans show
# a few false holes; nor a figure for the last two, which it describes in words.
_CENTRILOBULAR = {
    "trace": 0.4,
    "mild": 0.6,
    "moderate": 5,
    "confluent": 25,
    "advanced_destructive": 50,
}
_PARASEPTAL_FROM_PERCENT = 0.3
_SUBSTANTIAL_FROM_PERCENT = 1.0
_LARGE_CYST_SHARE = 0.5  # of the paraseptal holes' volume, in those over 1 cm
_PREDOMINANT_RATIO, _PREDOMINANT_POINTS = 2.0, 1.0


@dataclass(frozen=True)
class Grade:
    centrilobular: str
    paraseptal: str | None
    """None if the model has no such class."""
    predominance: str | None
    """Upper, lower or diffuse. None with no emphysema, or no thirds."""
    note: str = NOTE


def grade(regions: Mapping[str, Figures], large_cyst_share: float) -> Grade:
    """A zone is a third of a lung, or the smallest region that the scan has figures for."""
    known = {name: own for name, own in regions.items() if own.volume_ml}
    zones = [own for name, own in known.items() if "_" in name] or [known["both"]]
    has_cysts = PARASEPTAL in known["both"].classes
    cysts = [(zone.classes[PARASEPTAL].holes_percent or 0) if has_cysts else 0 for zone in zones]
    worst = max((zone.holes_percent or 0) - own for zone, own in zip(zones, cysts, strict=True))
    centrilobular = [NONE, *(name for name, low in _CENTRILOBULAR.items() if worst >= low)][-1]
    paraseptal = "mild" if max(cysts) >= _PARASEPTAL_FROM_PERCENT else NONE
    if max(cysts) >= _SUBSTANTIAL_FROM_PERCENT and large_cyst_share > _LARGE_CYST_SHARE:
        paraseptal = "substantial"
    upper, lower = (
        [own for name, own in known.items() if name.endswith(end)] for end in ("_upper", "_lower")
    )
    predominance = None
    if upper and lower and {centrilobular, paraseptal} != {NONE}:
        predominance = _predominance(_percent(upper), _percent(lower))
    return Grade(centrilobular, paraseptal if has_cysts else None, predominance)


def _percent(zones: Sequence[Figures]) -> float:
    return 100 * sum(z.emphysema_ml or 0 for z in zones) / sum(z.volume_ml or 0 for z in zones)


def _predominance(upper: float, lower: float) -> str:
    less, more = sorted((upper, lower))
    if more < _PREDOMINANT_RATIO * less or more - less < _PREDOMINANT_POINTS:
        return "diffuse"
    return "upper" if upper > lower else "lower"
