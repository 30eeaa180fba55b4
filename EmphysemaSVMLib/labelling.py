"""From a tile map and a threshold to labels, for any box of voxels."""

from functools import cache

import numpy as np

from EmphysemaSVMLib.arrays import Array, Floats
from EmphysemaSVMLib.classes import PARASEPTAL
from EmphysemaSVMLib.ct.pleura import depth_mm
from EmphysemaSVMLib.ct.volume import Box, Spacing
from EmphysemaSVMLib.paraseptal import MAX_DEPTH_MM
from EmphysemaSVMLib.progress import in_threads
from EmphysemaSVMLib.tile_map import TileMap

_VOXELS_PER_PIECE = 2**19


class Labeller:
    def __init__(
        self, tile_map: TileMap, lungs: Array, classes: tuple[str, ...], spacing_mm: Spacing
    ) -> None:
        self._map, self._lungs, self._subtypes = tile_map, lungs, classes[1:]
        _, rows, columns = tile_map.box
        self._rim = cache(
            lambda index: depth_mm(lungs[index, rows, columns], spacing_mm[1:]) <= MAX_DEPTH_MM
        )

    def probability(self) -> Floats:
        probability = np.zeros(self._lungs.shape, np.float32)

        def fill(box: Box) -> None:
            probability[box] = self._map.on_voxels(0, box).clip(0, 1) * (self._lungs[box] > 0)

        in_threads(fill, _pieces(self._map.box))
        return probability

    def fill(self, labels: Array, threshold: float, box: Box | None = None) -> None:
        """Write the labels of `box`, or of the whole lungs, into the volume `labels`."""

        def fill(piece: Box) -> None:
            labels[piece] = self._labels(piece, threshold)

        in_threads(fill, _pieces(box or self._map.box))

    def _labels(self, box: Box, threshold: float) -> Array:
        lungs = self._lungs[box] > 0
        found = (self._map.on_voxels(0, box) > threshold) & lungs
        labels = lungs.view(np.uint8) + found
        if len(self._subtypes) > 1 and (at := np.flatnonzero(found)).size:
            where = np.unravel_index(at, found.shape)
            labels[where] = 2 + self._subtype(
                [a + s.start for a, s in zip(where, box, strict=True)]
            )
        return labels

    def _subtype(self, voxels: list[Array]) -> Array:
        box = tuple(slice(axis.min(), axis.max() + 1) for axis in voxels)
        within = tuple(axis - span.start for axis, span in zip(voxels, box, strict=True))
        odds = [self._map.on_voxels(1 + k, box)[within] for k in range(len(self._subtypes))]
        best = np.argmax(odds, axis=0)
        if PARASEPTAL in self._subtypes:
            paraseptal = self._subtypes.index(PARASEPTAL)
            claimed = np.flatnonzero(best == paraseptal)
            deep = claimed[~self._along_pleura(*(axis[claimed] for axis in voxels))]
            odds[paraseptal][deep] = -1
            best[deep] = np.argmax([channel[deep] for channel in odds], axis=0)
        return best

    def _along_pleura(self, slices: Array, rows: Array, columns: Array) -> Array:
        along = np.empty(len(slices), bool)
        top, left = (span.start for span in self._map.box[1:])
        for index in np.unique(slices).tolist():
            here = slices == index
            along[here] = self._rim(index)[rows[here] - top, columns[here] - left]
        return along


def _pieces(box: Box) -> list[Box]:
    slices, rows, columns = box
    step = max(_VOXELS_PER_PIECE // ((rows.stop - rows.start) * (columns.stop - columns.start)), 1)
    starts = range(slices.start, slices.stop, step)
    return [(slice(at, min(at + step, slices.stop)), rows, columns) for at in starts]
