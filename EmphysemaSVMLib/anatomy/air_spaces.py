"""Telling a cyst or a bulla from the other dark places of a lung. Tissue is in HU above air."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from EmphysemaSVMLib.core.arrays import Array, Box, Mask
from EmphysemaSVMLib.core.morphology import closed, dilate, erode, pieces_in_3d

EMPTY = 45
"""Lung with less tissue than this is a hole, whatever lies around it."""

_NEARLY_AIR = 65  # The smallest cysts share their voxels with the lung around them.
_VESSEL, _VESSEL_SHARE = 80, 0.125  # A space with more of its inside this dense has vessels.
_STEP = 75  # Sound lung has this much more tissue than the space beside it.
_PARENCHYMA = 400
_RING_MM, _SOUND_MM = 3.3, 8.0
_OPEN_SHARE = 0.3  # Less than this share of what surrounds a bronchus is parenchyma.
_WIDEST_BRONCHUS_MM = 15.0
_BULLA_MM = 10.0
_SHARP_WITHIN_MM = 3.5  # An edge rises from a quarter to three quarters of its height within this.


def with_ring(box: Box, pixel_mm: float, more_px: int = 0) -> Box:
    """Enlarges a space's box within its slices, for `is_air_space`."""
    (slices, *others), ring = box, round(_SOUND_MM / pixel_mm) + more_px
    return slices, *(slice(max(span.start - ring, 0), span.stop + ring) for span in others)


def is_air_space(space: Mask, tissue: Array, lungs: Mask, pixel_mm: float) -> bool:
    """Whether it is nearly air, has no vessels in it, and ends sharply in sound lung.

    A streak, a flare from motion and a trapped lobule fade into the lung around them. Merged holes
    enclose vessels and septa. A bronchus is narrow, and has a thick wall on most sides.
    """
    ring_px, parenchyma = max(round(_RING_MM / pixel_mm), 2), lungs & (tissue < _PARENCHYMA)
    floor, beyond = np.quantile(tissue[space], 0.1), ~dilate(space)
    ring = dilate(space, ring_px) & beyond
    width_mm = 2 * pixel_mm * np.sqrt(space.sum(axis=(1, 2)).max() / np.pi)
    least_open = _OPEN_SHARE * ring.sum() * (width_mm < _WIDEST_BRONCHUS_MM)
    if floor > _NEARLY_AIR or (ring & parenchyma).sum() <= least_open:
        return False
    for around in (ring, ring | dilate(space, round(_SOUND_MM / pixel_mm)) & beyond):
        if np.quantile(tissue[around & parenchyma], 0.25) < floor + _STEP:
            return False
    inside = tissue[erode(closed(space, 2 * ring_px), ring_px)]
    return not inside.size or bool(np.mean(inside > _VESSEL) < _VESSEL_SHARE)


def fades(space: Mask, tissue: Array, lungs: Mask, pixel_mm: float) -> bool:
    """Whether its edge is a slope, as that of a flare beside the moving heart is."""
    widest = space.sum(axis=(1, 2)).argmax()
    space, tissue = space[widest], tissue[widest]
    near = dilate(space, round(_SOUND_MM / pixel_mm)) & lungs[widest] & (tissue < _PARENCHYMA)
    if not (around := near & ~dilate(space)).any():
        return False
    floor, level = tissue[space].min(), np.median(tissue[around])

    def radius_mm(height: float) -> float:
        dark = near & (tissue <= floor + height * (level - floor))
        return pixel_mm * np.sqrt(ndimage.binary_propagation(space & dark, mask=dark).sum() / np.pi)

    return radius_mm(3 / 4) - radius_mm(1 / 4) > _SHARP_WITHIN_MM


def holes_with(
    marks: Mask, holes: Mask, pixel_mm: float, contiguous: bool
) -> Iterator[tuple[Box, Mask]]:
    """The holes that hold one of the `marks`, each as a mask within its box."""
    pieces, _ = pieces_in_3d(holes, contiguous)
    boxes = ndimage.find_objects(pieces)
    for label in np.unique(pieces[marks & holes]).tolist():
        box = with_ring(boxes[label - 1], pixel_mm)
        yield box, pieces[box] == label


def bullae_among(
    holes: Mask, tissue: Array, lungs: Mask, pixel_mm: float, contiguous: bool
) -> Iterator[tuple[Box, Mask]]:
    """The air spaces that a disc of 1 cm fits into, each as a mask within its box."""
    radius_px = round(_BULLA_MM / 2 / pixel_mm - 0.5)
    if not (middles := erode(holes & (tissue < EMPTY), radius_px)).any():
        return
    for box, own in holes_with(middles, holes, pixel_mm, contiguous):
        if is_air_space(own, tissue[box], lungs[box], pixel_mm):
            middles[box] &= ~own
            yield box, own
    # A bulla of twice that width may touch other holes through a neck, and is judged without them.
    pieces, _ = pieces_in_3d(erode(middles, radius_px), contiguous)
    for label, middle in enumerate(ndimage.find_objects(pieces), 1):
        box = with_ring(middle, pixel_mm, 2 * radius_px + 2)
        own = dilate(pieces[box] == label, 2 * radius_px + 2) & holes[box]
        if is_air_space(own, tissue[box], lungs[box], pixel_mm):
            yield box, own
