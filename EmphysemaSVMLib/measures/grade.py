"""A grade after the Fleischner Society's visual scale (Lynch et al., Radiology 277:192, 2015).

It is computed from the labels and their holes, whether a model or a user made them.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from EmphysemaSVMLib.core.arrays import Array, Floats
from EmphysemaSVMLib.core.classes import PANLOBULAR, PARASEPTAL
from EmphysemaSVMLib.measures.figures import Figures

NONE = "none"
NOTE = "Computed Fleischner grade, not validated against readers."

# Each grade begins at this percent of the worst zone in holes, or of the lungs for panlobular
# disease. The scale gives figures only for the first three.
_CENTRILOBULAR = {
    "trace": 0, "mild": 0.5, "moderate": 5, "confluent": 25, "advanced_destructive": 50,
}  # fmt: skip
CENTRILOBULAR_GRADES = (NONE, *_CENTRILOBULAR)
_PANLOBULAR = {"mild": 0, "moderate": 25, "severe": 50}
_HOLE_SHARE = 1 / 3  # Marked lung is at least this much holes, even where none could be outlined.

# Healthy lung stays under these: the percent of a zone that is marked, and the number of holes.
_FLOOR_PERCENT, _FLOOR_BY_THE_HEART_PERCENT = 3.0, 6.0
_FEW_HOLES, _FEW_CYSTS = 120, 8
_CYSTS_BY_CHANCE = 0.2  # Up to this share of the holes of any disease reaches the pleura.

_NO_GRADE = {
    "expiration": "the scan is a breath out",
    "spacing": "the spacing may be wrong",
    "noisy": "the image is too noisy",
    "air_uncertain": "the scanner's calibration cannot be checked",
}
_NO_SLIGHT_GRADE = {
    "thick_slices": "the slices are too thick to show or rule out slight disease",
    "shallow_breath": "the breath is too shallow to show or rule out slight disease",
    "possible_pneumothorax": "the gas beside the lung may be a bulla",
}


@dataclass(frozen=True)
class Grade:
    centrilobular: str | None = None
    paraseptal: str | None = None
    panlobular: str | None = None
    """Each is None if there is no grade, and the last two also if the model has no such class."""
    predominance: str | None = None
    """Upper, lower or diffuse. None with too little emphysema to tell, or with no thirds."""
    why_no_grade: str | None = None
    note: str = NOTE


@dataclass(frozen=True)
class HoleList:
    """Each array has a value for each hole."""

    classes: Array
    volumes_ml: Floats


def grade(
    regions: Mapping[str, Figures],
    holes: HoleList,
    flags: Collection[str],
    painted: Collection[str] = (),
    one_slice: bool = False,
) -> Grade:
    """A zone is a third of a lung or, without thirds, all that is in view.

    A class that a user has `painted` is present, however little there is of it.
    """
    known = {name: own for name, own in regions.items() if own.volume_ml}
    zones = {name: own for name, own in known.items() if "_" in name} or {"both": known["both"]}
    classes = known["both"].classes
    paraseptal = _paraseptal(zones, holes, PARASEPTAL in painted) if PARASEPTAL in classes else None
    panlobular = None
    if PANLOBULAR in classes:
        percent = classes[PANLOBULAR].emphysema_percent or 0
        present = _stands_out(zones, [PANLOBULAR]) or PANLOBULAR in painted
        panlobular = _level(_PANLOBULAR, percent) if present else NONE
    own_grades = {PARASEPTAL: paraseptal, PANLOBULAR: panlobular}
    others = [name for name in classes if name not in own_grades]
    ungraded = sum(own_grades.get(name, NONE) == NONE for name in holes.classes.tolist())
    centrilobular = NONE
    if _stands_out(zones, others) or ungraded >= _FEW_HOLES or {*others} & {*painted}:
        centrilobular = _level(_CENTRILOBULAR, max(_extent(z, others) for z in zones.values()))
    grades = centrilobular, paraseptal, panlobular
    slight = {*grades} <= {None, NONE, "trace", "mild"}
    reasons = _NO_GRADE | (_NO_SLIGHT_GRADE if slight else {})
    if why := next((why for flag, why in reasons.items() if flag in flags), None):
        return Grade(why_no_grade=why)
    if {*grades} <= {None, NONE}:
        return Grade(*grades)
    if one_slice and not painted:
        return Grade(why_no_grade="one slice cannot show what kind of air space is marked")
    return Grade(*grades, _predominance(known))


def _level(levels: Mapping[str, float], percent: float) -> str:
    return [NONE, *(name for name, low in levels.items() if percent > low)][-1]


def _marked(zone: Figures, names: Sequence[str]) -> float:
    return sum(zone.classes[name].emphysema_percent or 0 for name in names)


def _extent(zone: Figures, names: Sequence[str]) -> float:
    """The percent of a zone that is holes of these classes."""
    outlined = sum(zone.classes[name].holes_percent or 0 for name in names)
    return max(outlined, _HOLE_SHARE * _marked(zone, names))


def _stands_out(zones: Mapping[str, Figures], names: Sequence[str]) -> bool:
    """Whether any zone has more of these classes than motion and streaks give a healthy one."""
    return any(
        _marked(zone, names)
        >= (_FLOOR_BY_THE_HEART_PERCENT if name.endswith(("middle", "lower")) else _FLOOR_PERCENT)
        for name, zone in zones.items()
    )


def _paraseptal(zones: Mapping[str, Figures], holes: HoleList, painted: bool) -> str:
    cysts = holes.classes == PARASEPTAL
    cysts_ml = holes.volumes_ml[cysts].sum()
    beyond_chance = {
        name: zone
        for name, zone in zones.items()
        if _marked(zone, [PARASEPTAL]) > _CYSTS_BY_CHANCE * (zone.emphysema_percent or 0)
    }
    many = cysts.sum() >= _FEW_CYSTS and cysts_ml > _CYSTS_BY_CHANCE * holes.volumes_ml.sum()
    if _stands_out(beyond_chance, [PARASEPTAL]):
        return "substantial"
    return "mild" if many or painted else NONE


def _predominance(regions: Mapping[str, Figures]) -> str | None:
    percents = {}
    for end in ("upper", "lower"):
        if not (zones := [own for name, own in regions.items() if name.endswith(end)]):
            return None
        marked_ml, all_ml = (
            sum(z.emphysema_ml or 0 for z in zones),
            sum(z.volume_ml or 0 for z in zones),
        )
        percents[end] = 100 * marked_ml / all_ml
    less, more = sorted(percents.values())
    if more >= max(2 * less, less + 1):
        return max(percents, key=lambda end: percents[end])
    return "diffuse" if less >= _FLOOR_PERCENT else None
