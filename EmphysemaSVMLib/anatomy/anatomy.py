"""The chest in a scan."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from EmphysemaSVMLib.anatomy.borders import Border
from EmphysemaSVMLib.anatomy.lobes import Chest
from EmphysemaSVMLib.anatomy.posture import uncovered
from EmphysemaSVMLib.anatomy.sides import LEFT, RIGHT
from EmphysemaSVMLib.anatomy.solid import Solid
from EmphysemaSVMLib.core.arrays import Array, Box, Floats, Mask, Spacing
from EmphysemaSVMLib.core.grid import Grid
from EmphysemaSVMLib.core.morphology import bounding_box
from EmphysemaSVMLib.scanner.harmonising import Measured

LOBES = {RIGHT: ("right_upper", "right_middle", "right_lower"), LEFT: ("left_upper", "left_lower")}
FIVE_LOBES = (*LOBES[RIGHT], *LOBES[LEFT])
MIRRORED, CUT_OFF = "right and left are swapped", "the lungs are cut off"
NARROW = "a few slices in a narrow field cannot tell right from left"

_CELL_MM = 2.0
_MARGIN_MM = 5  # This much of the chest wall is kept around the lungs, to draw and to smooth.


@dataclass(frozen=True, eq=False)
class Anatomy:
    """Arrays are oriented like `Scan.hu`."""

    grid: Grid
    sides: Array
    """For each voxel: 0, RIGHT or LEFT."""
    measured: Measured = field(default_factory=Measured)
    """What the scanner did. Finding the chest needs that, and measuring it needs the lungs."""
    bronchi: Array | None = None
    """0, or the place in `bronchi.NAMES` of an airway's lumen, which is not part of the lungs."""
    bronchi_found: tuple[str, ...] = ()
    """The names of the bronchi. Empty if the tree could not be followed far enough."""
    lobes: Array | None = None
    """0, or the place in `lobe_names` counted from 1."""
    lobe_names: tuple[str, ...] = ()
    missing_lobes: tuple[str, ...] = ()
    """The lobes that are airless or resected."""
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
    """An apex or a base is lacking."""
    cut_sides: bool = False
    cut_by: str = "scan"
    """What the lungs go on beyond: the scan, the mask or the labels."""
    odd_size: str = ""
    """How the lungs are unlike any adult's in size."""
    contradiction: str = ""
    """How the chest contradicts the header, or why it cannot confirm it. Sides are then unknown."""

    @property
    def airways(self) -> Mask:
        airways = np.zeros(self.sides.shape, bool)
        for index, labels in enumerate(() if self.bronchi is None else self.bronchi):
            # Writing only the airways spares the memory of pages that have none.
            airways[index].flat[np.flatnonzero(labels > 0)] = True
        return airways

    def within(self, lungs: Mask, by: str = "labels") -> "Anatomy":
        """The anatomy cut down to `lungs`. It loses our lobes if much of the lungs is gone."""
        lobes = None if self.lobes is None else self.lobes * lungs
        kept = replace(self, sides=self.sides * lungs, lobes=lobes)
        steps = np.ceil(_CELL_MM / np.array(self.grid.spacing_mm)).astype(int)
        cells = tuple(slice(s.start, s.stop, n) for s, n in zip(self.box, steps, strict=True))
        spacing_mm = tuple(steps * self.grid.spacing_mm)
        kept = kept.covering(kept.sides[cells], self.sides[cells], spacing_mm, by)
        if kept.cut_by != by or not self.chest:
            return kept
        return replace(
            kept, lobes=None, lobe_names=(), missing_lobes=(), fissures={}, chest=None, mended={},
            why_no_lobes=CUT_OFF,
        )  # fmt: skip

    def covering(self, own: Array, whole: Array, spacing_mm: Spacing, by: str) -> "Anatomy":
        """A copy marked as cut off, if its `own` cells leave out much of the `whole` lungs."""
        ends, sides = uncovered(own, whole, spacing_mm)
        if not (ends or sides):
            return self
        return replace(
            self, cut_ends=self.cut_ends or ends, cut_sides=self.cut_sides or sides, cut_by=by
        )

    @cached_property
    def uncertain_lobes(self) -> tuple[str, ...]:
        """The lobes that have a border which is mostly a guess."""
        guessed = {k for own in self.fissures.values() if own.guessed for k in own.lobes}
        return tuple(self.lobe_names[k - 1] for k in sorted(guessed))

    @cached_property
    def box(self) -> Box:
        """The box around the lungs, with a margin within each slice."""
        margins = (round(_MARGIN_MM / step) for step in self.grid.spacing_mm[1:])
        return bounding_box(self.sides, (0, *margins))
