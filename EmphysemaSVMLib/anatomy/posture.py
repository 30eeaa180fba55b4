"""Whether the chest lies as the header says, and whether all of it is in the scan."""

import numpy as np
from scipy import ndimage

from EmphysemaSVMLib.anatomy.coarse import Coarse, field_edge
from EmphysemaSVMLib.core.arrays import Array, Mask, Spacing
from EmphysemaSVMLib.core.morphology import bounding_box, dilate, opened

_BONE_HU = 150
_SPINE_REACH_MM = 32.0
# The spine lies beyond this share of the lungs' depth from their middle, and the heart does not.
_SPINE_BEYOND = 0.3
_SPINE_OVER_STERNUM = 1.2
_CLEAR_VALLEY = 0.35  # The mediastinum makes at least this dip between the peaks of the two lungs.
_SAMPLED_LEVELS = 8
_TRUNK_MM = 270.0
_END_SHARE = 0.15  # Each end of the lungs is this share of their height.
_MIN_HEIGHT_MM = 80.0
_TRACHEA_MM2 = 60.0
_NO_AIRWAY = 0.125  # Less than this share of the trachea's area counts as no airway.
# A tip is at most this share of the widest slice, and more if sparse slices miss the very tip.
_TIP_SHARE, _TIP_SHARE_PER_MM = 0.1, 0.02
# The lungs are cut if more of their border lies on the edge of the field of view.
_CUT_SHARE = 0.02
_UNCOVERED_SHARE, _PEEL_MM = 0.05, 24.0


def shows_too_little(lungs: Mask, body: Mask, padding: Mask, coarse: Coarse) -> bool:
    """Whether there are only a few slices, in a field that is narrower than a trunk.

    A shoulder can then pass for the spine, and the two horns of one lung for two lungs.
    """
    levels = lungs.any(axis=(1, 2))
    if not 0 < levels.sum() < _SAMPLED_LEVELS:
        return False
    trunk = (body | lungs)[levels]
    width_mm = np.count_nonzero(trunk.any(axis=(0, 1))) * coarse.spacing_mm[2]
    is_cut = (dilate(trunk) & field_edge(padding[levels])).any()
    return bool(is_cut and width_mm < _TRUNK_MM)


def quarter_turns(lungs: Mask, coarse: Coarse) -> int:
    """The turns of `np.rot90` that put the lungs side by side, and the spine behind them."""
    across, down = (_dips(lungs.sum(axis=(0, axis))).max() for axis in (1, 2))
    if down > across + _CLEAR_VALLEY:
        lungs, hu = np.rot90(lungs, 1, (1, 2)), np.rot90(coarse.hu, 1, (1, 2))
        front, back = _bone(lungs, hu, coarse.spacing_mm[1])
        return 1 if back > front else 3
    if across > _CLEAR_VALLEY and lungs.any(axis=(1, 2)).sum() >= _SAMPLED_LEVELS:
        front, back = _bone(lungs, coarse.hu, coarse.spacing_mm[2])
        return 2 * bool(front > _SPINE_OVER_STERNUM * back)
    return 0


def _dips(profile: Array) -> Array:
    """How far each place of the profile lies below a peak on both sides, over its highest."""
    smooth = ndimage.gaussian_filter1d(profile.astype(float), 2)
    rims = np.minimum(np.maximum.accumulate(smooth), np.maximum.accumulate(smooth[::-1])[::-1])
    return (rims - smooth) / smooth.max()


def _bone(lungs: Mask, hu: Array, column_mm: float) -> tuple[int, int]:
    """The cells of bone on the midline, in front of the heart and behind it."""
    levels, rows, columns = bounding_box(lungs, (0, 0, 0))
    gap, reach = _dips(lungs.sum(axis=(0, 1))).argmax(), round(_SPINE_REACH_MM / column_mm)
    # If the field cuts one lung, the middle of what is in view lies far from the gap between them.
    middle = int(np.clip((columns.start + columns.stop) // 2, gap - reach // 3, gap + reach // 3))
    strip = hu[levels, :, max(middle - reach, 0) : middle + reach]
    # Smoothing keeps noise from passing for bone.
    bone = (ndimage.uniform_filter(strip, (1, 3, 3)) > _BONE_HU).sum(axis=(0, 2))
    depth = (np.arange(len(bone)) - (rows.start + rows.stop - 1) / 2) / (rows.stop - rows.start)
    bone *= np.abs(depth) < 0.5 + _SPINE_BEYOND  # This leaves out the table.
    return int(bone[depth < -_SPINE_BEYOND].sum()), int(bone[depth > _SPINE_BEYOND].sum())


def is_upside_down(lungs: Mask, airways: Mask, coarse: Coarse) -> bool:
    """The trachea leaves between the apices, and no wide airway reaches the bases."""
    first, last = np.flatnonzero(lungs.any(axis=(1, 2)))[[0, -1]]
    if (last - first) * coarse.spacing_mm[0] < _MIN_HEIGHT_MM:
        return False
    areas, end = airways.sum(axis=(1, 2)), max(round(_END_SHARE * (last - first)), 1)
    low, high = np.median(areas[first : first + end + 1]), np.median(areas[last - end : last + 1])
    return bool(low * coarse.cell_mm2 > _TRACHEA_MM2 and high < _NO_AIRWAY * low)


def cut_ends(sides: Array, slice_mm: float) -> bool:
    """Whether an apex or a base lies beyond the first or last slice."""
    widest = max(np.count_nonzero(plane) for plane in sides[:: max(len(sides) // 40, 1)])
    tip = min(_TIP_SHARE + _TIP_SHARE_PER_MM * slice_mm, 0.6) * widest
    return bool(max(np.count_nonzero(sides[0]), np.count_nonzero(sides[-1])) > tip)


def cut_sides(lungs: Mask, padding: Mask) -> bool:
    """Whether the field of view ends inside the lungs."""
    cut = np.count_nonzero(lungs & field_edge(padding))
    return bool(cut > _CUT_SHARE * np.count_nonzero(lungs & dilate(~lungs)))


def uncovered(own: Array, whole: Array, spacing_mm: Spacing) -> tuple[bool, bool]:
    """Whether much of a lung lies in slices that `own` lacks, and whether much lies beside it.

    Both arrays hold sides. A lung that is lacking altogether does not count, nor does a thin peel.
    """
    ends = sides = False
    for side in np.unique(own[own > 0]).tolist():
        lung, reached = whole == side, (own == side).any(axis=(1, 2))
        beside = opened((lung & (own == 0))[reached], round(_PEEL_MM / 2 / spacing_mm[2]))
        ends |= bool(lung[~reached].sum() > _UNCOVERED_SHARE * lung.sum())
        sides |= bool(beside.sum() > 2 * _UNCOVERED_SHARE * lung.sum())
    return ends, sides
