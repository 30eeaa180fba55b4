"""What is measured of lobes beyond any region's figures."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from EmphysemaSVMLib.anatomy.borders import ABSENT, SEEN, UNTOLD, Border
from EmphysemaSVMLib.core.arrays import Mask
from EmphysemaSVMLib.measures.figures import Figures

NOT_VALIDATED = "Completeness is not validated against readers."

UPPER_AND_MIDDLE, JOINED_LOBES = "right_upper_and_middle", ("right_upper", "right_middle")
"""The two are treated as one where the fissure between them is incomplete."""

# These follow the planning of valves, in which the small middle lobe is no one's neighbour.
_NEIGHBOURS = {
    UPPER_AND_MIDDLE: "right_lower",
    "right_upper": "right_lower",
    "right_middle": "right_upper",
    "right_lower": "right_upper",
    "left_upper": "left_lower",
    "left_lower": "left_upper",
}
_MAX_UNTOLD_PERCENT = 25


@dataclass(frozen=True)
class Difference:
    """This lobe's figure less its neighbour's, in percentage points."""

    neighbour: str | None = None
    emphysema_difference: float | None = None
    laa950_difference: float | None = None
    laa920_difference: float | None = None
    laa910_difference: float | None = None


@dataclass(frozen=True)
class Completeness:
    """How complete a fissure or a lobe's boundary is. The first three fields add up to 100."""

    visible_percent: float
    absent_percent: float
    """Vessels cross the border there."""
    cannot_tell_percent: float
    completeness_percent: float | None
    """The visible share of what can be told."""
    why_no_completeness: str | None
    estimated: bool
    """Whether a border of it is mostly a guess."""
    note: str = NOT_VALIDATED


def difference(name: str, lobes: Mapping[str, Figures]) -> Difference:
    own, other = lobes[name], lobes.get(neighbour := _NEIGHBOURS.get(name, ""))
    if other is None:
        return Difference()
    pairs = (
        (own.emphysema_percent, other.emphysema_percent),
        (own.laa950_percent, other.laa950_percent),
        (own.laa920_percent, other.laa920_percent),
        (own.laa910_percent, other.laa910_percent),
    )
    return Difference(neighbour, *(round((a or 0) - (b or 0), 3) for a, b in pairs))


def against(border: Border, lobes: Sequence[int]) -> Mask:
    """The nodes of a border that have one of these lobes on just one side."""
    return np.isin(border.above, lobes) != np.isin(border.below, lobes)


def completeness(borders: Collection[Border], lobes: Sequence[int] = ()) -> Completeness:
    """The completeness of the borders together, or only where they bound `lobes`."""
    areas_mm2 = np.zeros(3)
    for each in borders:
        own = against(each, lobes) if lobes else each.states > 0
        areas_mm2 += [each.area_mm2(own & (each.states == s)) for s in (SEEN, ABSENT, UNTOLD)]
    shares = areas_mm2 / areas_mm2.sum() if areas_mm2.any() else np.array([0, 0, 1.0])
    seen, absent, untold = (100 * shares).round(1).tolist()
    why = next((each.illegible for each in borders if each.illegible), None)
    why = why or ("too much of it cannot be told" if untold > _MAX_UNTOLD_PERCENT else None)
    whole = None if why else round(100 * seen / (seen + absent), 1)
    return Completeness(seen, absent, untold, whole, why, any(each.guessed for each in borders))
