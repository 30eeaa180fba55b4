"""The holes of one plane: their outlines, how sure each is, and which lie along the pleura."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.special import expit

from EmphysemaSVMLib.core.arrays import Array, Floats, Mask
from EmphysemaSVMLib.core.morphology import Pieces, dilate, opened
from EmphysemaSVMLib.core.resampling import masked_mean
from EmphysemaSVMLib.emphysema.method import Drawing
from EmphysemaSVMLib.emphysema.planes import Plane
from EmphysemaSVMLib.texture.lesions import outlines

CERTAIN = 255


@dataclass(frozen=True)
class Drawn:
    """On a plane's pixels, or on a stack of planes."""

    holes: Mask
    """They count only where the lung is marked."""
    probability: Array
    """Out of CERTAIN, from the hole alone."""
    paraseptal: Mask
    """The lung whose nearest holes are cysts along the pleura."""


def draw(plane: Plane, tile_log_odds: Floats, depth_mm: Floats, how: Drawing) -> Drawn:
    """`tile_log_odds` is, for each pixel, that of the tile around it."""
    most = tile_log_odds + how.lead_over_tile
    spots, hu, pixel_mm = plane.spots, plane.hu, plane.pixel_mm
    rows, columns, spot = outlines(spots, spots.log_odds > how.drawn_above, hu, pixel_mm)
    deep_spots = spots.loss > how.cyst_loss
    cystic = deep_spots & (depth_mm[spots.rows, spots.columns] < spots.radius_mm + how.touching_mm)
    alone = spots.log_odds - how.alone_penalty * ~cystic
    sure = np.rint(CERTAIN * expit(np.minimum(alone, most[spots.rows, spots.columns])))
    probability = np.zeros(hu.shape, np.uint8)
    np.maximum.at(probability, (rows, columns), sure[spot].astype(np.uint8))
    holes = plane.lungs & (hu < how.empty_hu)
    holes[rows, columns] = True
    void = opened(plane.lungs & (hu < how.void_hu), max(round(how.void_radius_mm / pixel_mm), 1))
    if void.any():
        void = dilate(void, round(how.wall_mm / pixel_mm))
        walled = dilate(void)
        probability[walled] = np.maximum(
            probability[walled], np.rint(CERTAIN * expit(most[walled]))
        )
        holes |= void
    deep = void | (hu < how.empty_hu)
    deep[spots.rows, spots.columns] |= deep_spots
    return Drawn(holes, probability, _paraseptal(plane, holes & plane.lungs, deep, depth_mm, how))


def continuing(
    paraseptal: Mask, holes: Mask, step_mm: float, pixel_mm: float, how: Drawing
) -> Mask:
    """A wide cyst goes on into the next plane. Merged holes that pass for one by chance do not."""
    if step_mm > how.cyst_radius_mm or len(paraseptal) < 2 or not paraseptal.any():
        return paraseptal
    beside = np.zeros_like(paraseptal)
    beside[1:] = paraseptal[:-1]
    beside[:-1] |= paraseptal[1:]
    pieces = Pieces(paraseptal)
    narrow = pieces.count(holes) * pixel_mm**2 < np.pi * how.cyst_radius_mm**2
    return pieces.select(narrow | (pieces.share(beside) > 1 / 3))


def _paraseptal(plane: Plane, holes: Mask, deep: Mask, depth_mm: Floats, how: Drawing) -> Mask:
    """A cyst is deep, lies against the pleura, and has sounder lung beneath it."""
    nothing, outer = np.zeros_like(holes), depth_mm <= how.touching_mm
    if not (holes & outer).any():
        return nothing
    pieces, count = ndimage.label(holes)

    def per_piece(where: Mask, values: Array | None = None) -> Array:
        return np.bincount(pieces[where], None if values is None else values[where], count + 1)

    area = np.maximum(per_piece(holes), 1)
    radius_mm = np.sqrt(area / np.pi) * plane.pixel_mm
    # A disc that rests on the pleura lies, on average, one radius deep.
    resting = per_piece(holes, depth_mm) / area < radius_mm + how.touching_mm
    touching = resting & (per_piece(holes & outer) > 0)
    empty = (radius_mm < how.cyst_radius_mm) | (per_piece(holes, plane.hu) / area < how.bulla_hu)
    cysts = (touching & empty & (per_piece(holes & deep) > 0))[pieces]
    if not cysts.any():
        return nothing
    beneath = plane.lungs & ~dilate(cysts) & (depth_mm > how.deeper_mm / 2)
    crowding = masked_mean(beneath, how.deeper_mm / plane.pixel_mm)(holes.astype(np.float32))
    cysts &= (per_piece(cysts, crowding) < how.deeper_holes * per_piece(cysts))[pieces]
    nearest = masked_mean(holes, how.deeper_mm / 2 / plane.pixel_mm)(cysts.astype(np.float32))
    return cysts | ((nearest > 1 / 2) & ~holes & (depth_mm < how.deeper_mm))
