"""What is measured of lobes beyond any region's figures."""

from collections.abc import Mapping
from dataclasses import dataclass

from EmphysemaSVMLib.core.scan import Scan
from EmphysemaSVMLib.measures.figures import Figures

# As in planning valves, where the small middle lobe is no one's neighbour.
_NEIGHBOURS = {
    "right_upper": "right_lower",
    "right_middle": "right_upper",
    "right_lower": "right_upper",
    "left_upper": "left_lower",
    "left_lower": "left_upper",
}
_THIN_MM = 1.5


@dataclass(frozen=True)
class Difference:
    """This lobe's figure less its neighbour's, in percentage points."""

    neighbour: str | None = None
    emphysema_difference: float | None = None
    laa950_difference: float | None = None


@dataclass(frozen=True)
class Border:
    visible_percent: float
    """Of the border that rests on a fissure seen in the image."""
    completeness_percent: float | None
    """The same, where the slices are thin enough for a gap to mean that the fissure has one."""
    estimated: bool


def difference(name: str, lobes: Mapping[str, Figures]) -> Difference:
    own, other = lobes[name], lobes.get(neighbour := _NEIGHBOURS.get(name, ""))
    if other is None:
        return Difference()
    pairs = (
        (own.emphysema_percent, other.emphysema_percent),
        (own.laa950_percent, other.laa950_percent),
    )
    return Difference(neighbour, *(round((a or 0) - (b or 0), 3) for a, b in pairs))


def border(visible_share: float, guessed: bool, scan: Scan) -> Border:
    thin = max(scan.grid.spacing_mm[0], scan.acquisition.thickness_mm or 0) <= _THIN_MM + 1e-3
    percent = round(100 * visible_share, 1)
    return Border(percent, percent if thin else None, not thin or guessed)
