"""The fissures between a user's own lobes, which stay exactly as they were drawn."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import ndimage

from EmphysemaSVMLib.anatomy.anatomy import FIVE_LOBES, Anatomy
from EmphysemaSVMLib.anatomy.borders import Border
from EmphysemaSVMLib.anatomy.fissures import snapped
from EmphysemaSVMLib.anatomy.lobe_drawing import draw_lobes
from EmphysemaSVMLib.anatomy.lobe_shape import fissures_of
from EmphysemaSVMLib.anatomy.lobes import Chest, Lung
from EmphysemaSVMLib.anatomy.surface import Surface
from EmphysemaSVMLib.core.arrays import Array, Mask
from EmphysemaSVMLib.core.progress import in_threads

_LEAST_BORDER_MM2 = 500.0
_BESIDE_MM = 4.0  # The lobes that a border parts are looked up this far to either side.


def with_borders(anatomy: Anatomy, chest: Chest) -> Anatomy:
    assert anatomy.lobes is not None
    cells = chest.coarse.sample(anatomy.lobes)

    def in_one_lung(side: int) -> tuple[list[Border], list[str]]:
        lung, own = Lung(chest, side), cells * (chest.cells == side)
        gap, places = lung.gap, _places(lung, own, anatomy.lobe_names, chest, side)
        missing = [FIVE_LOBES[gap - 1]] if gap and own.any() and gap not in places else []
        return [*_borders(lung, own, places[own], chest, side)], missing

    found = in_threads(in_one_lung, chest.outlines)
    return replace(
        anatomy,
        fissures={each.surface.fissure.name: each for borders, _ in found for each in borders},
        missing_lobes=tuple(name for _, names in found for name in names),
    )


def _places(lung: Lung, own: Array, names: tuple[str, ...], chest: Chest, side: int) -> Array:
    """For each of the user's numbers, the usual lobe that it is, or that holds most of it."""
    places = np.arange(len(names) + 1, dtype=np.uint8)
    if names != FIVE_LOBES:
        usual, surfaces = np.zeros_like(own), map(lung.usual, fissures_of(side))
        draw_lobes(usual, chest.cells, chest.coarse.places_mm, side, [*surfaces])
        places[1:] = [np.bincount(usual[own == k], minlength=1).argmax() for k in places[1:]]
    return places * np.isin(range(len(places)), own)


def _borders(lung: Lung, own: Array, places: Array, chest: Chest, side: int) -> Iterator[Border]:
    coarse = chest.coarse
    for fissure in fissures_of(side):
        above, below = np.isin(places, fissure.above), places == fissure.below
        meeting = above & ndimage.binary_dilation(below) | below & ndimage.binary_dilation(above)
        if meeting.sum() / 2 * coarse.cell_mm2 < _LEAST_BORDER_MM2:
            continue
        drawn = _along(lung.usual(fissure), meeting, chest)
        sides = []
        for way, mask in ((1, above), (-1, below)):
            at = (drawn.points(way * _BESIDE_MM) - coarse.first_mm) / coarse.spacing_mm
            sides.append(ndimage.map_coordinates(own * mask, np.moveaxis(at, 2, 0), order=0))
        on = (sides[0] > 0) & (sides[1] > 0)
        border = lung.judged(snapped(drawn, lung.layers(drawn)), sides[0] * on, sides[1] * on)
        yield replace(border, supported=on)


def _along(surface: Surface, cells: Mask, chest: Chest) -> Surface:
    """The surface moved onto these cells. A second round takes up what smoothing left."""
    points_mm = np.argwhere(cells) * chest.coarse.spacing_mm + chest.coarse.first_mm
    shape = surface.heights_mm.shape
    for sigma_mm in (6, 3):
        nodes, above_mm = surface.locate(points_mm)
        node = np.ravel_multi_index(np.rint(nodes).astype(int), shape)
        counts, sums = (
            np.bincount(node, w, np.prod(shape)).reshape(shape) for w in (None, above_mm)
        )
        surface = surface.moved(sums / np.maximum(counts, 1), counts + 0.0, sigma_mm)
    return surface
