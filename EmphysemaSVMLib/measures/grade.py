"""A grade after the Fleischner Society's visual scale (Lynch et al., Radiology 277:192, 2015).

It is computed from the holes, and has not been validated against readers.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from EmphysemaSVMLib.core.classes import PARASEPTAL
from EmphysemaSVMLib.measures.figures import Figures

NONE = "none"
NOTE = "Computed after the Fleischner scale, and not validated against readers."

# From this percent of the worst zone in holes. The scale describes the last two only in words.
_CENTRILOBULAR = {
    "trace": 0,
    "mild": 0.5,
    "moderate": 5,
    "confluent": 25,
    "advanced_destructive": 50,
}
# What healthy scans show in false holes: in an upper zone, and lower down, where the heart moves.
_CENTRILOBULAR_FLOORS, _PARASEPTAL_FLOORS = (0.35, 1.0), (0.15, 0.75)
_PARASEPTAL_SHARE = 0.1  # of a zone's holes: by chance, some of any kind reach the pleura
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
    zones = {name: own for name, own in known.items() if "_" in name} or {"both": known["both"]}
    has_cysts = PARASEPTAL in known["both"].classes
    worst, worst_cysts = 0.0, 0.0
    for name, zone in zones.items():
        moving, holes = name.endswith(("_middle", "_lower")), zone.holes_percent or 0
        cysts = (zone.classes[PARASEPTAL].holes_percent or 0) if has_cysts else 0
        if holes - cysts >= _CENTRILOBULAR_FLOORS[moving]:
            worst = max(worst, holes - cysts)
        if cysts >= max(_PARASEPTAL_FLOORS[moving], _PARASEPTAL_SHARE * holes):
            worst_cysts = max(worst_cysts, cysts)
    centrilobular = [NONE, *(name for name, low in _CENTRILOBULAR.items() if worst > low)][-1]
    paraseptal = "mild" if worst_cysts else NONE
    if worst_cysts >= _SUBSTANTIAL_FROM_PERCENT and large_cyst_share > _LARGE_CYST_SHARE:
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
