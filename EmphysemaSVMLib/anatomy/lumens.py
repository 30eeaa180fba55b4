"""Find the trachea, main bronchi and oesophagus, slice by slice."""

import numpy as np

from EmphysemaSVMLib.anatomy.coarse import Coarse
from EmphysemaSVMLib.core.arrays import Mask
from EmphysemaSVMLib.core.morphology import Pieces, between, dilate, erode, largest_piece, opened
from EmphysemaSVMLib.core.progress import in_threads

# Several thresholds are tried, since a lumen with a thinner wall needs a lower one.
_LUMEN_ABOVE_AIR_HU = (400, 250, 120)
_GAS_ABOVE_AIR_HU = 100
_WALL_HU = -450
_MIN_WALLED_SHARE = 0.85
_MAX_LUMEN_MM2 = 1300.0  # This fits the carina with both main bronchi cut lengthwise.
_BRONCHUS_MM2 = 150.0
_TRACHEA_REACH_MM = 18.0
_BRONCHUS_REACH_MM = 50.0
_DEPTH_REACH_MM = 50.0
_FLANK_CELLS = 12


def find_lumens(air: Mask, lungs: Mask, midline: float, air_hu: float, coarse: Coarse) -> Mask:
    """The cells of `air` in small, walled lumens in the middle of the chest.

    A bulla fails on position or on its wall, which is too thin to show where it faces lung.
    `lungs` is a first guess that may still hold airways.
    """
    _, row_mm, column_mm = coarse.spacing_mm
    rows = np.flatnonzero(lungs.any(axis=(0, 2)))
    deep_mm = np.abs(np.arange(air.shape[1]) - (rows[0] + rows[-1]) / 2)[:, None] * row_mm
    aside_mm = np.abs(np.arange(air.shape[2]) - midline) * column_mm
    middle = aside_mm < _TRACHEA_REACH_MM
    central = (deep_mm < _DEPTH_REACH_MM) & (
        middle | ((aside_mm < _BRONCHUS_REACH_MM) & _flanked(lungs))
    )
    by_wall = dilate(coarse.hu > _WALL_HU, 2)
    gas, pure_gas = (coarse.hu < air_hu + _GAS_ABOVE_AIR_HU * share for share in (1, 1 / 2))

    def walled(above_air_hu: float) -> Mask:
        dark = air & (coarse.hu < air_hu + above_air_hu)
        lumens = Pieces(opened(dark))
        area_mm2 = lumens.size * coarse.cell_mm2
        # A recess of lung beside the heart is walled in too, but a bronchus that wide is darker.
        wide_aside = (area_mm2 > _BRONCHUS_MM2) & (lumens.share(middle) == 0)
        return lumens.select(
            (area_mm2 < _MAX_LUMEN_MM2)
            & (lumens.share(central) > 0.5)
            & (np.where(wide_aside, lumens.share(pure_gas), lumens.share(gas)) > 0.3)
            & (lumens.share(by_wall, of=~erode(lumens.mask)) > _MIN_WALLED_SHARE)
        )

    return dilate(np.logical_or.reduce(in_threads(walled, _LUMEN_ABOVE_AIR_HU))) & air


def windpipe(lumens: Mask, coarse: Coarse) -> Mask:
    """The lumens without the oesophagus, where the slices are close enough to tell it apart."""
    return largest_piece(lumens) if coarse.contiguous else lumens


def _flanked(lungs: Mask) -> Mask:
    """The cells with lung to both sides in their row, well in from its outer border."""
    return erode(between(lungs, 2), _FLANK_CELLS)
