"""A scan's anatomy, from the user's mask or else from the image alone."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import SimpleITK as sitk

from EmphysemaSVMLib.anatomy.airways import trace_airways
from EmphysemaSVMLib.anatomy.anatomy import FIVE_LOBES, Anatomy
from EmphysemaSVMLib.anatomy.coarse import Coarse, coarsen
from EmphysemaSVMLib.anatomy.lobes import draw_lobes, find_fissures, keep_bullae_whole
from EmphysemaSVMLib.anatomy.lung_mask import LungMask
from EmphysemaSVMLib.anatomy.lungs import Air, draw_lungs, sort_air, split_sides
from EmphysemaSVMLib.anatomy.posture import (
    cut_ends,
    cut_sides,
    is_upside_down,
    quarter_turns,
)
from EmphysemaSVMLib.anatomy.user_segments import anatomy_from
from EmphysemaSVMLib.core.arrays import Array, Mask, Spacing
from EmphysemaSVMLib.core.errors import require_type
from EmphysemaSVMLib.core.progress import Progress, part, silent, together
from EmphysemaSVMLib.core.scan import Scan

_TRIMMED_BELOW = 0.95  # of the air that a mask could cover


def anatomy_of(
    scan: Scan,
    mask: sitk.Image | LungMask | None = None,
    lobe_names: Mapping[int, str] | None = None,
    progress: Progress = silent,
    lobes: bool = True,
) -> Anatomy:
    """Without `lobes`, only a user's are kept, which saves the time to look for them."""
    wanted = "a SimpleITK.Image, or what read_lung_mask() returns"
    require_type("The lung mask", mask, sitk.Image | LungMask | None, wanted)
    require_type("lobe_names", lobe_names, Mapping | None, "a dictionary from labels to names")
    view = _View.of(scan, 0, part(progress, 0, 0.2))
    if not view.air.lungs.any() and (turned := _View.of(scan, 1)).air.lungs.any():
        turns = (1 + quarter_turns(turned.air.lungs, turned.coarse)) % 4
    else:
        turns = quarter_turns(view.air.lungs, view.coarse) if view.air.lungs.any() else 0
    upright = _View.of(scan, turns) if turns else view
    progress(0.4, "Finding the lungs")

    tracing = partial(trace_airways, upright.hu, upright.spacing_mm, upright.coarse, upright.air)
    if mask is None:
        drawing = partial(draw_lungs, upright.hu, upright.spacing_mm, upright.coarse, upright.air)
        (sides, gas_ml), airways = together(drawing, tracing)
        sides, airways = _turned(sides, -turns), _turned(airways, -turns)
        anatomy = Anatomy(scan.grid, sides, airways, pleural_gas_ml=gas_ml)
    else:
        names = {label: str(name) for label, name in (lobe_names or {}).items()}
        own = mask if isinstance(mask, LungMask) else LungMask(mask, {})
        airways = _turned(tracing(), -turns)
        anatomy = anatomy_from(own, names, scan, airways, view.coarse, view.air)
    for labels in (anatomy.sides, anatomy.lobes):
        if labels is not None:
            labels[airways] = 0
    cells = view.coarse.sample(anatomy.sides)
    anatomy = replace(
        anatomy,
        contradiction=_contradiction(turns, cells, view.coarse.sample(airways), view),
        cut_ends=cut_ends(anatomy.sides, scan.grid.spacing_mm[0]),
        cut_sides=cut_sides(cells > 0, view.air.padding),
    )
    progress(0.7, "Finding the lobes")
    if lobes and anatomy.lobes is None:
        anatomy = _with_lobes(anatomy, cells, view)
    progress(1, "Finding the lobes")
    return anatomy


def _with_lobes(anatomy: Anatomy, cells: Array, view: "_View") -> Anatomy:
    if anatomy.from_user:  # a trimmed mask has not the lung's outline
        found = split_sides(view.air.lungs | (cells > 0), view.coarse) * view.air.lungs
        whole = np.where(cells > 0, cells, found * np.isin(found, np.unique(cells)))
        if np.count_nonzero(cells) < _TRIMMED_BELOW * np.count_nonzero(whole):
            cells = whole
    obstacles = {
        "the orientation is wrong": anatomy.contradiction,
        "there is only one slice": len(view.hu) == 1,
        "the slices lie too far apart": not anatomy.grid.contiguous,
        "the lungs are cut off": anatomy.cut_ends
        or anatomy.cut_sides
        or cut_ends(cells, view.coarse.spacing_mm[0]),
    }
    why = next((why for why, applies in obstacles.items() if applies), "")
    if why or not (fissures := find_fissures(view.hu, view.spacing_mm, cells, view.coarse)):
        return replace(anatomy, why_no_lobes=why or "the lungs are too small")
    lobes = draw_lobes(anatomy.sides, view.spacing_mm, fissures)
    keep_bullae_whole(lobes, anatomy.sides, view.coarse, view.air.air_hu)
    return replace(
        anatomy,
        lobes=lobes,
        lobe_names=FIVE_LOBES,
        fissures={surface.fissure.name: surface.visible_share for surface in fissures},
    )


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
        return cls(hu, spacing_mm, coarse, sort_air(coarse))


def _turned(array: Array, turns: int) -> Array:
    return np.ascontiguousarray(np.rot90(array, turns, (1, 2)))


def _contradiction(turns: int, sides: Array, airways: Mask, view: _View) -> str:
    if turns:
        return "the patient lies on one side" if turns % 2 else "front and back are swapped"
    if not sides.any():
        return ""
    if is_upside_down(view.air.lungs | (sides > 0), airways, view.coarse):
        return "head and feet are swapped"
    return ""
