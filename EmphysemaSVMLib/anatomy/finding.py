"""A scan's anatomy, from the user's mask or else from the image alone."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from EmphysemaSVMLib.anatomy.airways import trace_airways
from EmphysemaSVMLib.anatomy.anatomy import CUT_OFF, MIRRORED, NARROW, Anatomy
from EmphysemaSVMLib.anatomy.coarse import Coarse, coarsen
from EmphysemaSVMLib.anatomy.dividing import divided, lobes_of_cells
from EmphysemaSVMLib.anatomy.lobes import Chest
from EmphysemaSVMLib.anatomy.lung_mask import AnyMask, as_lung_mask
from EmphysemaSVMLib.anatomy.lungs import Air, draw_lungs, sort_air, split_sides
from EmphysemaSVMLib.anatomy.posture import (
    cut_ends,
    cut_sides,
    is_upside_down,
    quarter_turns,
    shows_too_little,
)
from EmphysemaSVMLib.anatomy.size import odd_size
from EmphysemaSVMLib.anatomy.solid import find_solid
from EmphysemaSVMLib.anatomy.user_borders import with_borders
from EmphysemaSVMLib.anatomy.user_segments import anatomy_from
from EmphysemaSVMLib.core.arrays import Array, Mask, Spacing
from EmphysemaSVMLib.core.errors import require_type
from EmphysemaSVMLib.core.progress import Progress, part, silent, together
from EmphysemaSVMLib.core.scan import Scan
from EmphysemaSVMLib.scanner.measuring import measure

_TRIMMED_BELOW = 0.95  # A mask that covers less of the aerated lung has not the lung's outline.


def anatomy_of(
    scan: Scan,
    mask: AnyMask | None = None,
    lobe_names: Mapping[int, str] | None = None,
    progress: Progress = silent,
    lobes: bool = True,
) -> Anatomy:
    """The scan's anatomy. With `lobes` off, only a user's lobes are kept, which saves time."""
    wanted = "a SimpleITK.Image, or what read_lung_mask() returns"
    require_type("The lung mask", mask, AnyMask | None, wanted)
    require_type("lobe_names", lobe_names, Mapping | None, "a dictionary from labels to names")
    view = _View.of(scan, 0, part(progress, 0, 0.2))
    if not view.air.lungs.any() and (turned := _View.of(scan, 1)).air.lungs.any():
        turns = (1 + quarter_turns(turned.air.lungs, turned.coarse)) % 4
    elif view.air.lungs.any() and not view.is_narrow:
        turns = quarter_turns(view.air.lungs, view.coarse)
    else:
        turns = 0
    upright = _View.of(scan, turns) if turns else view
    progress(0.4, "Finding the lungs")

    seen, coarse = (upright.hu, upright.spacing_mm, upright.coarse, upright.air), view.coarse
    if mask is None:
        (sides, gas_ml), traced = together(lambda: draw_lungs(*seen), lambda: trace_airways(*seen))
        anatomy = Anatomy(scan.grid, _turned(sides, -turns), pleural_gas_ml=gas_ml)
    else:
        names = {label: str(name) for label, name in (lobe_names or {}).items()}
        own, traced = as_lung_mask(mask, scan), trace_airways(*seen)

        def our_lobes(cells: Array) -> Array:
            return lobes_of_cells(Chest(view.hu, view.spacing_mm, coarse, cells, traced.tree))

        anatomy = anatomy_from(own, names, scan, coarse, view.air, our_lobes)
    bronchi = _turned(traced.labels, -turns)
    for labels in (anatomy.sides, anatomy.lobes):
        if labels is not None:
            labels[anatomy.box] *= bronchi[anatomy.box] == 0

    cells = coarse.sample(anatomy.sides)
    whole = _untrimmed(cells, view) if anatomy.from_user else cells
    measured, solid = together(
        lambda: measure(scan, anatomy.sides, upright.air.value),
        lambda: None if turns else find_solid(whole, view.air, coarse),
    )
    anatomy = replace(
        anatomy, measured=measured, bronchi=bronchi, solid=solid,
        contradiction=_contradiction(turns, cells, coarse.sample(bronchi) > 0, view),
        cut_ends=cut_ends(anatomy.sides, scan.grid.spacing_mm[0]),
        cut_sides=cut_sides(cells > 0, view.air.padding),
    )  # fmt: skip
    if anatomy.from_user:
        anatomy = anatomy.covering(cells, whole, coarse.spacing_mm, "mask")
    progress(0.7, "Finding the lobes")
    blur_mm2, has_gas = measured.blur_mm2 or 0, anatomy.pleural_gas_ml > 0
    chest = Chest(view.hu, view.spacing_mm, coarse, whole, traced.tree, blur_mm2, has_gas)
    is_cut = anatomy.cut_ends or anatomy.cut_sides or cut_ends(whole, coarse.spacing_mm[0])
    if not turns:
        anatomy = replace(anatomy, odd_size=odd_size(whole, coarse, is_cut, anatomy.from_user))
    if lobes:
        anatomy = _with_lobes(anatomy, chest, is_cut)
    if traced.tree and not anatomy.contradiction:
        anatomy = replace(anatomy, bronchi_found=traced.tree.found)
    progress(1, "Finding the lobes")
    return anatomy


def _untrimmed(cells: Array, view: "_View") -> Array:
    found = split_sides(view.air.lungs | (cells > 0), view.coarse) * view.air.lungs
    whole = np.where(cells > 0, cells, found * np.isin(found, np.unique(cells)))
    return whole if np.count_nonzero(cells) < _TRIMMED_BELOW * np.count_nonzero(whole) else cells


def _with_lobes(anatomy: Anatomy, chest: Chest, is_cut: bool) -> Anatomy:
    if not (is_cut or anatomy.contradiction or anatomy.odd_size) and chest.is_mirrored():
        anatomy = replace(anatomy, contradiction=MIRRORED)
    obstacles = {
        "the orientation is wrong": anatomy.contradiction not in ("", NARROW),
        "there is only one slice": len(chest.hu) == 1,
        "the slices lie too far apart": not anatomy.grid.contiguous,
        CUT_OFF: is_cut or anatomy.contradiction == NARROW,
        "the lungs have not an adult's size": anatomy.odd_size,
    }
    why = next((why for why, applies in obstacles.items() if applies), "")
    why = why or ("" if chest.outlines else "the lungs are too small")
    if anatomy.lobes is not None:
        return anatomy if why else with_borders(anatomy, chest)
    return replace(anatomy, why_no_lobes=why) if why else divided(anatomy, chest)


@dataclass(frozen=True)
class _View:
    """A scan after some quarter turns within its slices."""

    hu: Array
    spacing_mm: Spacing
    coarse: Coarse
    air: Air

    @classmethod
    def of(cls, scan: Scan, turns: int, progress: Progress = silent) -> "_View":
        hu, (slice_mm, row_mm, column_mm) = _turned(scan.hu, turns), scan.grid.spacing_mm
        spacing_mm = (slice_mm, column_mm, row_mm) if turns % 2 else (slice_mm, row_mm, column_mm)
        coarse = coarsen(hu, spacing_mm, progress)
        return cls(hu, spacing_mm, coarse, sort_air(hu, spacing_mm, coarse))

    @property
    def is_narrow(self) -> bool:
        return shows_too_little(self.air.lungs, self.air.body, self.air.padding, self.coarse)


def _turned(array: Array, turns: int) -> Array:
    return np.ascontiguousarray(np.rot90(array, turns, (1, 2)))


def _contradiction(turns: int, sides: Array, airways: Mask, view: _View) -> str:
    if turns:
        return "the patient lies on one side" if turns % 2 else "front and back are swapped"
    if not sides.any():
        return ""
    if view.is_narrow:
        return NARROW
    if is_upside_down(view.air.lungs | (sides > 0), airways, view.coarse):
        return "head and feet are swapped"
    return ""
