"""The chest in a scan."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from EmphysemaSVMLib.anatomy.sides import LEFT, RIGHT
from EmphysemaSVMLib.core.arrays import Array, Box, Mask
from EmphysemaSVMLib.core.grid import Grid
from EmphysemaSVMLib.core.morphology import bounding_box

LOBES = {RIGHT: ("right_upper", "right_middle", "right_lower"), LEFT: ("left_upper", "left_lower")}
FIVE_LOBES = (*LOBES[RIGHT], *LOBES[LEFT])

_MOSTLY_GUESSED = 0.3
_MARGIN_MM = 5  # of chest wall around the lungs, for pictures and for smoothing


@dataclass(frozen=True, eq=False)
class Anatomy:
    """Arrays are oriented like `Scan.hu`."""

    grid: Grid
    sides: Array
    """0, RIGHT or LEFT."""
    airways: Mask
    """Their lumens, which are not part of the lungs."""
    lobes: Array | None = None
    """0, or the place in `lobe_names` counted from 1."""
    lobe_names: tuple[str, ...] = ()
    fissures: dict[str, float] = field(default_factory=dict)
    """For each that we placed, the share of it that rests on a fissure in the image."""
    why_no_lobes: str = ""
    from_user: bool = False
    left_out: tuple[str, ...] = ()
    """The labels of a user's mask that are not lung."""
    pleural_gas_ml: float = 0
    cut_ends: bool = False
    """An apex or a base lies beyond the scan."""
    cut_sides: bool = False
    contradiction: str = ""
    """How the chest contradicts the header's orientation. The sides are then unknown."""

    def within(self, lungs: Mask) -> "Anatomy":
        lobes = None if self.lobes is None else self.lobes * lungs
        return replace(self, sides=self.sides * lungs, lobes=lobes)

    @property
    def guessed_fissures(self) -> set[str]:
        return {name for name, share in self.fissures.items() if share < _MOSTLY_GUESSED}

    @cached_property
    def box(self) -> Box:
        """Around the lungs, with a margin within each slice."""
        margins = (round(_MARGIN_MM / step) for step in self.grid.spacing_mm[1:])
        return bounding_box(self.sides, (0, *margins))
