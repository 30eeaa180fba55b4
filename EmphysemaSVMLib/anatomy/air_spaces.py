"""Telling a cyst or a bulla from the other dark places of a lung. Tissue is in HU above air."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from EmphysemaSVMLib.core.arrays import Array, Box, Mask
from EmphysemaSVMLib.core.morphology import closed, dilate, erode, pieces_in_3d

EMPTY = 45
"""Lung with less tissue than this is a hole, whatever lies around it."""

_NEARLY_AIR = 80  # The smallest cysts share their voxels with the lung around them.
_AIR = 35
_STEP = 75
_PARENCHYMA = 400
_RING_MM = 3.3
_OPEN_SHARE = 0.45
_WIDEST_BRONCHUS_MM = 20.0
_BULLA_MM = 10.0


def with_ring(box: Box, pixel_mm: float) -> Box:
    """Enlarges a space's box within its slices, for `is_air_space`."""
    (slices, *others), ring = box, _ring_px(pixel_mm)
    return slices, *(slice(max(span.start - ring, 0), span.stop + ring) for span in others)


def _ring_px(pixel_mm: float) -> int:
    return max(round(_RING_MM / pixel_mm), 2)


def is_air_space(space: Mask, tissue: Array, lungs: Mask, pixel_mm: float) -> bool:
    """Whether it is nearly air, has no vessels in it, and ends sharply in sound lung.

    A streak, a flare from motion and a trapped lobule fade into the lung around them. Merged holes
    enclose vessels and septa. A bronchus is narrow, and has a thick wall on most sides.
    """
    ring_px = _ring_px(pixel_mm)
    ring = dilate(space, ring_px) & ~dilate(space)
    around = tissue[ring & lungs & (tissue < _PARENCHYMA)]
    width_mm = 2 * pixel_mm * np.sqrt(space.sum(axis=(1, 2)).max() / np.pi)
    if len(around) <= _OPEN_SHARE * ring.sum() * (width_mm < _WIDEST_BRONCHUS_MM):
        return False
    floor = np.quantile(tissue[space], 0.1)
    if floor > _NEARLY_AIR or np.quantile(around, 0.25) < floor + _STEP:
        return False
    inside = tissue[erode(closed(space, ring_px), ring_px)]
    return not inside.size or bool(inside.mean() < _AIR)


def bullae_among(
    holes: Mask, tissue: Array, lungs: Mask, pixel_mm: float, contiguous: bool
) -> Iterator[tuple[Box, Mask]]:
    """The air spaces that a disc of 1 cm fits into, each as a mask within its box."""
    if not (middles := erode(holes, round(_BULLA_MM / 2 / pixel_mm - 0.5))).any():
        return
    pieces, _ = pieces_in_3d(holes, contiguous)
    boxes = ndimage.find_objects(pieces)
    for label in np.unique(pieces[middles]).tolist():
        own = pieces[box := with_ring(boxes[label - 1], pixel_mm)] == label
        if is_air_space(own, tissue[box], lungs[box], pixel_mm):
            yield box, own
