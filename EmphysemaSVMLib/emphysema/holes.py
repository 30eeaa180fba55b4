"""The holes of one plane: their outlines, and how sure each is by itself."""

import numpy as np
from scipy.special import expit

from EmphysemaSVMLib.anatomy.air_spaces import EMPTY
from EmphysemaSVMLib.core.arrays import Array, Floats, Ints, Mask
from EmphysemaSVMLib.core.morphology import dilate, opened
from EmphysemaSVMLib.emphysema.planes import Plane
from EmphysemaSVMLib.scanner.harmonising import AIR_HU

CERTAIN = 255

_DRAWN_ABOVE = -1.5  # In lung that is marked, a spot with these log odds is probably a hole.
_WIDE_RADIUS_MM, _LEAD_OF_WIDE = 3.3, 2.0
_WALL_MM = 2.2  # Harmonising blurs a wall this far into the hole.


def draw(plane: Plane, tile_log_odds: Floats) -> tuple[Mask, Array]:
    """The holes, which count only in marked lung, and their probability from 0 to CERTAIN.

    A hole is hardly surer than the tiles that lie on it, so that a correction of those reaches it.
    """
    hu, pixel_mm = plane.hu, plane.pixel_mm
    log_odds = np.full(hu.shape, -np.inf, np.float32)
    rows, columns, spot = _outlines(plane, np.flatnonzero(plane.spot_log_odds > _DRAWN_ABOVE))
    np.maximum.at(log_odds, (rows, columns), plane.spot_log_odds[spot].astype(np.float32))
    empty = plane.lungs & (hu < AIR_HU + EMPTY)
    wide = dilate(opened(empty, max(round(_WIDE_RADIUS_MM / pixel_mm), 1)))
    holes = empty | wide | (log_odds > -np.inf)
    # Wide, empty lung is a hole out to its wall, although the tiles there are half normal.
    walled = dilate(wide, round(_WALL_MM / pixel_mm))
    log_odds[walled], tile_log_odds = np.inf, tile_log_odds + _LEAD_OF_WIDE * walled
    drawn, probability = log_odds > -np.inf, np.zeros(hu.shape, np.uint8)
    probability[drawn] = np.rint(CERTAIN * expit(np.minimum(log_odds[drawn], tile_log_odds[drawn])))
    return holes, probability


def _outlines(plane: Plane, chosen: Ints) -> tuple[Ints, Ints, Ints]:
    """The (row, column, spot) of each pixel that is darker than half-way up its spot's side."""
    spots, hu = plane.spots, plane.hu
    reach_px = (1.3 * spots.radius_mm[chosen] + 1) / plane.pixel_mm
    widest = int(np.ceil(reach_px.max(initial=0)))
    down, across = np.indices((2 * widest + 1,) * 2).reshape(2, -1) - widest
    which, at = np.nonzero(np.hypot(down, across) <= reach_px[:, None])
    spot = chosen[which]
    rows = (spots.rows[spot] + down[at]).clip(0, hu.shape[0] - 1)
    columns = (spots.columns[spot] + across[at]).clip(0, hu.shape[1] - 1)
    dark = hu[rows, columns] + 1000 <= (spots.floor + spots.rim)[spot] / 2
    return rows[dark], columns[dark], spot[dark]
