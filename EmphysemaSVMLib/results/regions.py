"""Volumes, emphysema shares and densitometry for each lung and its thirds."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from EmphysemaSVMLib.arrays import Array, Ints
from EmphysemaSVMLib.ct.lungs import LEFT, RIGHT
from EmphysemaSVMLib.ct.volume import Volume
from EmphysemaSVMLib.progress import in_threads
from EmphysemaSVMLib.results.densitometry import densitometry, histogram

SIDES = {"right": RIGHT, "left": LEFT}
THIRDS = {"upper": 2, "middle": 1, "lower": 0}

Figures = dict[str, Any]


class Regions:
    """A region is a set of (slice, side) cells, so every figure is a sum over small tables."""

    def __init__(self, volume: Volume, lungs: Array) -> None:
        self._lungs = lungs
        self._voxel_ml = volume.grid.voxel_ml
        self.voxels = np.array(
            in_threads(lambda plane: [np.count_nonzero(plane == s) for s in SIDES.values()], lungs)
        )
        """(slice, side)"""
        self.cells = _cells(self.voxels)
        thirds = [name for name in self.cells if "_" in name]
        counted = in_threads(lambda name: self._histogram(volume.hu, self.cells[name]), thirds)
        self.histograms = dict(zip(thirds, counted, strict=True))
        for side in SIDES:
            self.histograms[side] = np.sum([self.histograms[f"{side}_{t}"] for t in THIRDS], axis=0)
        self.histograms["both"] = self.histograms["right"] + self.histograms["left"]

    def _histogram(self, hu: Array, cells: Array) -> Ints:
        values = [hu[index][self._lungs[index] == side + 1] for index, side in np.argwhere(cells)]
        return histogram(np.concatenate(values) if values else np.empty(0, np.int16))

    def emphysema_voxels(self, labels: Array, n_classes: int) -> Ints:
        """(slice, side, emphysema class)"""

        def count(index: int) -> Ints:
            found = labels[index] > 1
            keys = (self._lungs[index][found] - 1) * (n_classes - 1) + labels[index][found] - 2
            return np.bincount(keys, minlength=2 * (n_classes - 1)).reshape(2, -1)

        return np.array(in_threads(count, range(len(labels))))

    def figures(self, labels: Array, classes: Sequence[str]) -> dict[str, Figures]:
        found = self.emphysema_voxels(labels, len(classes))
        return {
            name: figures(self.histograms[name], found[cells].sum(axis=0), classes, self._voxel_ml)
            for name, cells in self.cells.items()
        }


def figures(counts: Ints, found: Ints, classes: Sequence[str], voxel_ml: float) -> Figures:
    """Of one region, from its HU histogram and the voxels of each emphysema class."""
    total = int(counts.sum())

    def amount(voxels: int) -> Figures:
        percent = round(100 * voxels / total, 3) if total else None
        return {"emphysema_ml": round(voxels * voxel_ml, 3), "emphysema_percent": percent}

    return {
        "volume_ml": round(total * voxel_ml, 3),
        **amount(int(found.sum())),
        **densitometry(counts),
        "classes": {name: amount(int(n)) for name, n in zip(classes[1:], found, strict=True)},
    }


def _cells(voxels: Ints) -> dict[str, Array]:
    """Thirds hold equal volume, to the nearest slice. A single slice is a middle third."""
    below = (voxels.cumsum(axis=0) - voxels / 2) / np.maximum(voxels.sum(axis=0), 1)
    third = np.minimum((3 * below).astype(int), 2)
    filled = voxels > 0
    sides = {name: filled & (np.arange(2) == label - 1) for name, label in SIDES.items()}
    thirds = {f"{s}_{t}": sides[s] & (third == k) for s in SIDES for t, k in THIRDS.items()}
    return {"both": filled, **sides, **thirds}
