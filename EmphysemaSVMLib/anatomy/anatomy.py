"""The chest in a scan."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from EmphysemaSVMLib.anatomy.borders import Border
from EmphysemaSVMLib.anatomy.lobes import Chest
from EmphysemaSVMLib.anatomy.sides import LEFT, RIGHT
from EmphysemaSVMLib.anatomy.solid import Solid
from EmphysemaSVMLib.core.arrays import Array, Box, Floats, Mask
from EmphysemaSVMLib.core.grid import Grid
from EmphysemaSVMLib.core.morphology import bounding_box
from EmphysemaSVMLib.scanner.harmonising import Measured

LOBES = {RIGHT: ("right_upper", "right_middle", "right_lower"), LEFT: ("left_upper", "left_lower")}
FIVE_LOBES = (*LOBES[RIGHT], *LOBES[LEFT])
MIRRORED = "right and left are swapped"

_MARGIN_MM = 5  # This much of the chest wall is kept around the lungs, to draw and to smooth.


@dataclass(frozen=True, eq=False)
class Anatomy:
    """Arrays are oriented like `Scan.hu`."""

    grid: Grid
    sides: Array
    """0, RIGHT or LEFT."""
    measured: Measured = field(default_factory=Measured)
    """What the scanner did. Finding the chest needs that, and measuring it needs the lungs."""
    bronchi: Array | None = None
    """0, or the place in `bronchi.NAMES` of an airway's lumen, which is not part of the lungs."""
    bronchi_found: tuple[str, ...] = ()
    """Empty where the tree could not be followed far enough to name any."""
    lobes: Array | None = None
    """0, or the place in `lobe_names` counted from 1."""
    lobe_names: tuple[str, ...] = ()
    missing_lobes: tuple[str, ...] = ()
    """Those that are airless or resected."""
    fissures: dict[str, Border] = field(default_factory=dict)
    chest: Chest | None = None
    """What we found the lobes from. None if there are none, or if they are a user's."""
    mended: dict[str, Floats] = field(default_factory=dict)
    """A user's points, by the fissure that runs through them."""
    why_no_lobes: str = ""
    from_user: bool = False
    left_out: tuple[str, ...] = ()
    """The labels of a user's mask that are not lung."""
    pleural_gas_ml: float = 0
    solid: Solid | None = None
    cut_ends: bool = False
    """An apex or a base lies beyond the scan."""
    cut_sides: bool = False
    odd_size: str = ""
    """How the lungs are unlike any adult's in size."""
    contradiction: str = ""
    """How the chest contradicts the header's orientation. The sides are then unknown."""

    @property
    def airways(self) -> Mask:
        return np.zeros(self.sides.shape, bool) if self.bronchi is None else self.bronchi > 0

    def within(self, lungs: Mask) -> "Anatomy":
        lobes = None if self.lobes is None else self.lobes * lungs
        return replace(self, sides=self.sides * lungs, lobes=lobes)

    @cached_property
    def uncertain_lobes(self) -> tuple[str, ...]:
        """Those that have a border which is mostly a guess."""
        guessed = {k for own in self.fissures.values() if own.guessed for k in own.lobes}
        return tuple(self.lobe_names[k - 1] for k in sorted(guessed))

    @cached_property
    def box(self) -> Box:
        """Around the lungs, with a margin within each slice."""
        margins = (round(_MARGIN_MM / step) for step in self.grid.spacing_mm[1:])
        return bounding_box(self.sides, (0, *margins))
