"""Volumes, emphysema shares and densitometry for each lung, its thirds and its lobes."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from EmphysemaSVMLib.anatomy.sides import SIDES
from EmphysemaSVMLib.core.arrays import Array, Floats, Ints, Mask
from EmphysemaSVMLib.core.progress import in_threads
from EmphysemaSVMLib.core.scan import Scan
from EmphysemaSVMLib.measures.densitometry import (
    g_per_l,
    histogram,
    mass_g,
    mean_hu,
    percent_below,
    percentile_hu,
)
from EmphysemaSVMLib.measures.figures import Amount, Figures
from EmphysemaSVMLib.measures.holes import size_counts
from EmphysemaSVMLib.measures.lobes import JOINED_LOBES, UPPER_AND_MIDDLE
from EmphysemaSVMLib.scanner.harmonising import HarmonisedImage

_THIRDS = {"upper": 2, "middle": 1, "lower": 0}

Division = Callable[[Ints], tuple[Mapping[str, Mask], Mapping[str, Sequence[str]]]]
"""From the voxels in each (slice, part) to the smallest regions' cells, and the unions of those."""


def thirds(voxels: Ints) -> tuple[dict[str, Mask], dict[str, list[str]]]:
    """Each lung's thirds hold equal volume, to the nearest slice. One slice is a middle third."""
    below = (voxels.cumsum(axis=0) - voxels / 2) / np.maximum(voxels.sum(axis=0), 1)
    third = np.minimum((3 * below).astype(int), 2)
    cells = {
        f"{side}_{name}": (voxels > 0) & (third == level) & (np.arange(2) == index)
        for index, side in enumerate(SIDES)
        for name, level in _THIRDS.items()
    }
    return cells, {"both": list(cells), **{s: [f"{s}_{t}" for t in _THIRDS] for s in SIDES}}


def whole_parts(names: Sequence[str]) -> Division:
    """Each part is a region, as a lobe is."""
    joined = {UPPER_AND_MIDDLE: JOINED_LOBES} if {*JOINED_LOBES} <= {*names} else {}
    return lambda voxels: (
        {name: (voxels > 0) & (np.arange(len(names)) == k) for k, name in enumerate(names)},
        joined,
    )


class Tally:
    """A region is a set of (slice, part) cells, so every figure is a sum over small tables."""

    def __init__(
        self,
        scan: Scan,
        parts: Array,
        n_parts: int,
        divide: Division,
        harmonised: HarmonisedImage | None,
    ) -> None:
        """`parts` labels the voxels from 1 to `n_parts`."""
        self._parts, self._voxel_ml = parts, scan.grid.voxel_ml
        labels = range(1, n_parts + 1)
        self.voxels = np.array(
            in_threads(lambda p: [np.count_nonzero(p == k) for k in labels], parts)
        )
        """The number of voxels, indexed by slice and part."""
        cells, unions = divide(self.voxels)

        def with_unions(tables: list[Any]) -> dict[str, Any]:
            smallest = dict(zip(cells, tables, strict=True))
            return {
                n: np.sum([smallest[k] for k in of], axis=0) for n, of in unions.items()
            } | smallest

        self.cells = {name: table > 0 for name, table in with_unions([*cells.values()]).items()}
        self.histograms = with_unions(_histograms(scan.hu, parts, [*cells.values()]))
        self.harmonised: dict[str, Any] = {}
        if harmonised:
            on_planes = [table[harmonised.voxels[0]] for table in cells.values()]
            sampled = parts[np.ix_(*harmonised.voxels)]
            self.harmonised = with_unions(_histograms(harmonised.hu, sampled, on_planes))

    def emphysema_voxels(self, labels: Array, holes: Mask, n_classes: int) -> Ints:
        """Voxel counts, indexed by slice, part, emphysema class and whether in a hole."""
        shape = self.voxels.shape[1] + 1, n_classes + 1, 2

        def count(index: int) -> Ints:
            at = np.flatnonzero(labels[index] > 1)
            keys = [array[index].ravel()[at] for array in (self._parts, labels, holes)]
            counts = np.bincount(np.ravel_multi_index(keys, shape), minlength=math.prod(shape))
            return counts.reshape(shape)[1:, 2:]

        return np.array(in_threads(count, range(len(labels))))

    def figures(
        self, found: Ints, classes: Sequence[str], hole_voxels: Ints, diameters_mm: Floats
    ) -> dict[str, Figures]:
        """Each region's figures, given `emphysema_voxels`. A hole counts where its middle is."""
        part = self._parts[tuple(hole_voxels)].astype(int) - 1
        return {
            name: self._figures(
                name,
                dict(zip(classes[1:], found[cells].sum(axis=0), strict=True)),
                diameters_mm[cells[hole_voxels[0], part] & (part >= 0)],
            )
            for name, cells in self.cells.items()
        }

    def _figures(self, name: str, found: dict[str, Ints], diameters_mm: Floats) -> Figures:
        total = int(self.histograms[name].sum())

        def amount(voxels: Ints) -> Amount:
            marked, holes = int(voxels.sum()), int(voxels[1])
            percents = (round(100 * n / total, 3) if total else None for n in (marked, holes))
            return Amount(round(marked * self._voxel_ml, 3), *percents)

        counts, emphysema = self.histograms[name], amount(np.sum([*found.values()], axis=0))
        harmonised = self.harmonised.get(name, np.zeros_like(counts))
        return Figures(
            volume_ml=round(total * self._voxel_ml, 3),
            **asdict(emphysema),
            holes_count=len(diameters_mm),
            hole_sizes=size_counts(diameters_mm),
            laa950_percent=percent_below(counts, -950),
            laa920_percent=percent_below(counts, -920),
            laa910_percent=percent_below(counts, -910),
            perc15_hu=percentile_hu(counts, 15),
            mean_hu=mean_hu(counts),
            mass_g=mass_g(counts, self._voxel_ml),
            perc15_g_per_l=g_per_l(percentile_hu(counts, 15)),
            harmonised_laa950_percent=percent_below(harmonised, -950),
            harmonised_perc15_hu=percentile_hu(harmonised, 15),
            classes={tissue_class: amount(voxels) for tissue_class, voxels in found.items()},
        )


def _histograms(hu: Array, parts: Array, regions: list[Mask]) -> list[Ints]:
    def count(cells: Mask) -> Ints:
        values = [
            hu[index][parts[index] == part + 1] for index, part in np.argwhere(cells).tolist()
        ]
        return histogram(np.concatenate([np.empty(0, np.int16), *values]))

    return in_threads(count, regions)
