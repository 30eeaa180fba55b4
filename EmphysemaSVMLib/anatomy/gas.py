"""Gas that touches the lung and is not lung: a pneumothorax, or the gut under a thin diaphragm.

Both are as empty as a bulla, so they are told from one by place, shape and wall. What fits neither
stays lung.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import ndimage

from EmphysemaSVMLib.anatomy.coarse import Coarse
from EmphysemaSVMLib.core.arrays import Array, Mask
from EmphysemaSVMLib.core.morphology import Pieces, closed, convex_hull, dilate, erode, opened

_GAS_ABOVE_AIR_HU = 45
_RIM_ABOVE_AIR_HU = 200  # A cell that the gas shares with its wall can be this dense.
_MIN_ML = 8.0
_MIN_MM2 = 300.0
_WALL_ABOVE_LUNG_HU = 60
# A line marks this share of the border between gas and lung, whereas emphysema fades with none.
_LINED = 0.6
_AGAINST_WALL = 0.3  # At least this share of the border of pleural gas lies against the chest wall.
_FILLS_THE_FRONT = 0.8  # Free gas rises, so in a patient on their back no lung lies in front of it.
_MIN_LEVELS = 4
_BUBBLES_IN_A_LEAK = 20  # The gut and a mattress make a few in a slice.
_CRESCENT_SOLIDITY = 0.62  # A bulla is round, whereas free gas wraps round the lung.
_CRESCENT_IN_LUNG = 0.35
_DIAPHRAGM_MM = 1.2  # This is more soft tissue than a bulla's wall holds.
_DIAPHRAGM_REACH_MM = 16.0
_LUNG_BELOW = 0.25


@dataclass(frozen=True)
class Gas:
    pleural: Mask
    gut: Mask


class _Pocket(NamedTuple):
    """Some gas, the levels that have it, and in those the gas and the rest of the lung."""

    core: Mask
    levels: Array
    own: Mask
    rest: Mask

    @classmethod
    def of(cls, core: Mask, lung: Mask) -> Self:
        levels = np.flatnonzero(core.any(axis=(1, 2)))
        rest = opened(closed(lung[levels]) & ~dilate(core[levels]), 2)
        return cls(core, levels, core[levels], rest)


def find_gas(
    lungs: Mask, left: Mask, stray: Mask, edge: Mask, air_hu: float, coarse: Coarse
) -> Gas:
    """The pleural gas and the gut among the cells of `lungs`.

    `stray` is the body's other air, and `edge` is where the field of view ends.
    """
    gas = Gas(np.zeros_like(lungs), np.zeros_like(lungs))
    empty = lungs & (coarse.hu < air_hu + _GAS_ABOVE_AIR_HU)
    for lung in (lungs & ~left, lungs & left):
        pockets, _ = ndimage.label(opened(empty & lung))
        sizes = np.bincount(pockets[pockets > 0])
        least = _MIN_ML / coarse.cell_ml if coarse.contiguous else _MIN_MM2 / coarse.cell_mm2
        for label in np.flatnonzero(sizes > least):
            core = pockets == label
            if _is_gut(core, lung, air_hu, coarse):
                gas.gut[...] |= _with_rim(core, lung, air_hu, coarse)
            elif _lies_against_the_wall(pocket := _Pocket.of(core, lung), coarse):
                if not coarse.contiguous and _has_leaked(core, lungs, stray):
                    free = _through_strands(core, lung, air_hu, coarse)
                    gas.pleural[...] |= _with_rim(free, lung, air_hu, coarse)
                elif _is_shaped_like_free_gas(pocket, lung, edge, air_hu, coarse):
                    gas.pleural[...] |= _with_rim(_against_wall(core, lung), lung, air_hu, coarse)
    return gas


def _has_leaked(core: Mask, lungs: Mask, stray: Mask) -> bool:
    """Whether the gas lies in front, and more has bubbled into the chest wall of its slices.

    Slices that lie apart show too little of a pocket's shape, so this sign counts there.
    """
    levels = core.any(axis=(1, 2))
    bubbles = Pieces(stray[levels] & ~dilate(convex_hull(lungs[levels]), 2))
    many = len(bubbles.size) > _BUBBLES_IN_A_LEAK * int(levels.sum())
    return many and _lies_in_front(core, lungs)


def _lies_in_front(core: Mask, lung: Mask) -> bool:
    beside = lung[core.any(axis=(1, 2))]
    return bool(np.median(np.nonzero(core)[1]) < np.median(np.nonzero(beside)[1]))


def _through_strands(core: Mask, lung: Mask, air_hu: float, coarse: Coarse) -> Mask:
    """The gas with that beyond any adhesions, as far as it is nearer to air than to lung."""
    dark = lung & (coarse.hu < (air_hu + np.median(coarse.hu[lung & ~core])) / 2)
    pieces = Pieces(opened(closed(dark, 2)) & lung | core)
    return pieces.select(pieces.count(core) > 0)


def _against_wall(core: Mask, lung: Mask) -> Mask:
    """The gas without any emphysema that joins it through the next slice but lies in the lung."""
    pieces, wall = Pieces(core), dilate(~closed(lung, 2), 3)
    return pieces.select(pieces.share(wall, of=~erode(core)) > _AGAINST_WALL)


def _with_rim(core: Mask, lung: Mask, air_hu: float, coarse: Coarse) -> Mask:
    """The gas with its tips, which are too thin to be as dark, and its partly filled cells."""
    dark = lung & (coarse.hu < air_hu + 1.6 * _GAS_ABOVE_AIR_HU)
    for _ in range(3):
        core = core | (dilate(core) & dark)
    grown = dilate(core)
    if coarse.contiguous:
        grown[1:] |= core[:-1]
        grown[:-1] |= core[1:]
    grown |= dilate(grown, 2) & (coarse.hu < air_hu + 2 * _GAS_ABOVE_AIR_HU)
    # Slivers left between the gas and the chest wall are no lung either.
    return lung & (grown | (dilate(core, 4) & ~dilate(opened(lung & ~grown, 2))))


def _lies_against_the_wall(pocket: _Pocket, coarse: Coarse) -> bool:
    """Whether the gas has the chest wall on one side, and a line parts it from the lung."""
    _, levels, own, rest = pocket
    hu, border = coarse.hu[levels], own & ~erode(own)
    facing = border & dilate(rest, 3)
    if 1 - facing.sum() / border.sum() < _AGAINST_WALL:
        return False
    if not facing.any():
        return True
    brightest = ndimage.maximum_filter(hu, (1, 5, 5))[facing]
    lung_hu = np.median(hu[rest & dilate(own, 5)])
    return bool(np.mean(brightest > lung_hu + _WALL_ABOVE_LUNG_HU) >= _LINED)


def _is_shaped_like_free_gas(
    pocket: _Pocket, lung: Mask, edge: Mask, air_hu: float, coarse: Coarse
) -> bool:
    """Whether the gas fills the front of the chest, or is a crescent."""
    core, _, own, rest = pocket
    in_front = np.s_[:, : int(np.median(np.nonzero(own)[1])) + 1]
    aerated = erode(lung) & (coarse.hu < air_hu + 2 * _RIM_ABOVE_AIR_HU)
    filled = np.count_nonzero((aerated & dilate(core, 2))[in_front]) / max(
        int(aerated[in_front].sum()), 1
    )
    if filled > _FILLS_THE_FRONT and len(lung) >= _MIN_LEVELS:
        return True
    # The edge of the field can cut any pocket into a crescent, so there it must lie in front too.
    if (core & edge).any() and not _lies_in_front(core, lung):
        return False
    solidity = own.sum() / np.count_nonzero(convex_hull(own) | own)
    within_lung = np.count_nonzero(own & convex_hull(rest)) / own.sum()
    return bool(solidity < _CRESCENT_SOLIDITY and within_lung < _CRESCENT_IN_LUNG)


def _is_gut(core: Mask, lung: Mask, air_hu: float, coarse: Coarse) -> bool:
    """Whether the gas has no lung below it, and a sheet of tissue parts it from the lung above."""
    if not coarse.contiguous:
        return False
    rows, columns = np.nonzero(erode(core.max(axis=0)))
    if not len(rows):
        return False
    own, step_mm = core[:, rows, columns], coarse.spacing_mm[0]
    reach = np.arange(1, round(_DIAPHRAGM_REACH_MM / step_mm) + 2)[:, None]
    above = (len(own) - 1 - own[::-1].argmax(axis=0) + reach).clip(max=len(own) - 1)
    below = (own.argmax(axis=0) - reach[-1]).clip(0)
    apart = lung & ~dilate(core)
    covered = apart[above[-1], rows, columns] & (coarse.hu[above[-1], rows, columns] < -600)
    if apart[below, rows, columns].mean() > _LUNG_BELOW or covered.mean() < 1 / 2:
        return False
    path: Array = coarse.hu[above, rows, columns][:, covered]
    tissue_mm = (path - np.median(path[-1])).clip(0).sum(axis=0) * step_mm / -air_hu
    return bool(np.percentile(tissue_mm, 25) > _DIAPHRAGM_MM)
