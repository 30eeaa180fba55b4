"""The airway tree, traced from the top of the trachea for as long as its walls can be seen.

A cell joins the tree only if it is dark and walled in from most directions. The tree grows in
rings, and a bronchus never widens. So a ring that is much wider than those that led to it is a
leak, and only that branch ends there.
"""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from EmphysemaSVMLib.anatomy.bronchi import TRACHEA, Tree
from EmphysemaSVMLib.anatomy.coarse import AIR_BELOW_HU, Coarse, coarsen
from EmphysemaSVMLib.anatomy.lumens import windpipe
from EmphysemaSVMLib.anatomy.lungs import Air
from EmphysemaSVMLib.core import resampling
from EmphysemaSVMLib.core.arrays import Array, Floats, Ints, Mask, Spacing
from EmphysemaSVMLib.core.morphology import bounding_box, closed, dilate, opened
from EmphysemaSVMLib.scanner.harmonising import Measured
from EmphysemaSVMLib.scanner.sharpness import blur_mm2
from EmphysemaSVMLib.scanner.slabs import slab, through_lungs

_CELL_MM = 1.3
_CORE_ABOVE_AIR_HU = 120
_EDGE_HU = -550
_LUMEN_ABOVE_AIR_HU = 260  # A small bronchus shares its cells with its wall.
# Each entry is a wall's reach in mm, its least rise in HU, and the lumen's most HU above air.
_WALLS = ((6.5, 210, _LUMEN_ABOVE_AIR_HU), (18.0, 400, _CORE_ABOVE_AIR_HU))
# A sharper CT kernel draws dark halos around vessels, and its noise imitates thin walls.
_LEAST_BLUR_MM2, _SLICES_FOR_BLUR = 0.15, 3
_WALLED_SHARE = 0.75  # A flat recess of lung is walled in on fewer of the lines through it.
_STEPS_PER_RING, _MAX_RINGS = 3, 130
_WIDENING, _THINNEST_MM3 = 4.0, 40.0


@dataclass(frozen=True)
class Airways:
    labels: Array
    """For each voxel: 0, or the place in `bronchi.NAMES` of its lumen, counted from 1."""
    tree: Tree | None = None
    """The branching of the airways. None unless the slices are close enough to follow it."""


def trace_airways(hu: Array, spacing_mm: Spacing, coarse: Coarse, air: Air) -> Airways:
    labels = np.zeros(hu.shape, np.uint8)
    if not air.lumens.any():
        return Airways(labels)
    box = coarse.voxels_of(bounding_box(air.lungs | air.lumens, (0, 2, 2)))
    fine = coarsen(hu[box], spacing_mm, cell_mm=(_CELL_MM,) * 3)
    under = (of[span][at] for of, span, at in zip(coarse.cell_of, box, fine.middles, strict=True))
    core = air.lumens[np.ix_(*under)] & (fine.hu < air.air_hu + _CORE_ABOVE_AIR_HU)
    if not (core := windpipe(opened(core), fine)).any():
        return Airways(labels)

    # Thick slices are split, so that the rings are as deep in one direction as in another.
    split = max(round(fine.spacing_mm[0] / _CELL_MM), 1) if fine.contiguous else 1
    levels = (np.arange(split * len(core)) - split // 2) / split
    cell_mm = np.divide(fine.spacing_mm, (split, 1, 1))
    values: Array = fine.hu
    if sigma_mm := _smoothing_mm(hu, spacing_mm, coarse, air):
        values = np.array([resampling.blurred(plane, sigma_mm / cell_mm[2]) for plane in values])
    if split > 1:
        values = resampling.along(0, resampling.linear(np.arange(len(core) + 0.0), levels), values)
    growth = _Growth(values, core.repeat(split, axis=0), cell_mm, air.air_hu, fine.contiguous)
    rings, tree = growth.rings()[split // 2 :: split], None
    names = np.full(len(growth.parents), TRACHEA, np.uint8)
    if fine.contiguous:
        corner_mm = np.multiply([span.start for span in box], spacing_mm)
        places_mm = np.array(growth.centres_mm) + corner_mm + fine.first_mm
        places_mm[:, 0] -= split // 2 * cell_mm[0]
        tree = Tree(np.array(growth.parents), places_mm, air.midline * coarse.spacing_mm[2])
        names = tree.names

    for level in np.flatnonzero(rings.max(axis=(1, 2))).tolist():
        cells = np.append(np.uint8(0), names)[rings[level]]
        for name in np.unique(cells[cells > 0]):  # The lumen shares its outer cells with its wall.
            cells[dilate(cells == name) & (cells == 0) & (fine.hu[level] < _EDGE_HU)] = name
        pixels = cells.take(fine.cell_of[2], axis=1)[fine.cell_of[1]]
        slices = fine.cell_of[0] == level
        labels[box][slices] = pixels * (hu[box][slices] < _EDGE_HU)
    return Airways(labels, tree)


def _smoothing_mm(hu: Array, spacing_mm: Spacing, coarse: Coarse, air: Air) -> float:
    """The smoothing that a sharp scan needs, measured on our own lungs whatever the user's mask."""
    levels = through_lungs(air.lungs.sum(axis=(1, 2))[coarse.cell_of[0]], _SLICES_FOR_BLUR)
    slabs = np.array([slab(hu, index, spacing_mm[0]) for index in levels])
    near = dilate(np.array([coarse.on_slice(air.lungs, index) for index in levels]), 3)
    blur = blur_mm2(slabs, closed(near & (slabs < AIR_BELOW_HU), 3), spacing_mm[1:])
    return Measured(blur_mm2=blur).smoothing_to(_LEAST_BLUR_MM2)


class _Growth:
    """Only the advancing front is examined, as places in the flattened and padded volume."""

    def __init__(self, hu: Array, core: Mask, cell_mm: Floats, air_hu: float, solid: bool) -> None:
        step_mm = min(*cell_mm[1:], _WALLS[0][0])
        self._distances_mm = np.arange(step_mm, _WALLS[-1][0], step_mm)
        rays = _rays(self._distances_mm, cell_mm, solid)
        self._margins = np.abs(rays).max(axis=(0, 1, 2)).clip(1)
        padding = [(margin, margin) for margin in self._margins]
        padded = np.pad(hu.astype(np.int16) - round(air_hu), padding, mode="edge")
        self._shape, self._cell_mm, self._hu = padded.shape, cell_mm, padded.ravel()
        self._core = np.pad(core, padding).ravel()
        self._untried = np.pad(core | (hu < air_hu + _LUMEN_ABOVE_AIR_HU), padding).ravel()
        self._ring_of = np.zeros(padded.size, np.int16)
        strides = np.array(padded.strides) // padded.itemsize
        steps = itertools.product((-1, 0, 1) if solid else (0,), (-1, 0, 1), (-1, 0, 1))
        self._neighbours, self._rays = np.array([*steps]) @ strides, rays @ strides
        self._start = np.flatnonzero(self._core)
        if solid:
            self._start = self._start[self._start >= self._start[-1] // strides[0] * strides[0]]
        self.parents: list[int] = []
        """For each ring, the ring that led to it, or -1."""
        self.centres_mm: list[Floats] = []
        self._narrowest_mm3: list[float] = []

    def rings(self) -> Array:
        """For each cell: 0, or the number of its ring counted from 1."""
        front: Ints = self._start
        self._untried[front] = False
        front = self._close([front])
        for _ in range(_MAX_RINGS):
            steps = [front := self._step(front) for _ in range(_STEPS_PER_RING)]
            if not steps[0].size:
                break
            front = self._close(steps)
        return self._ring_of.reshape(self._shape)[tuple(slice(m, -m) for m in self._margins)]

    def _step(self, front: Ints) -> Ints:
        near = (front[:, None] + self._neighbours).ravel()
        near = np.unique(near[self._untried[near]])
        self._untried[near] = False
        known, doubtful = near[self._core[near]], near[~self._core[near]]
        own, around = self._hu[doubtful], self._hu[self._rays[..., None] + doubtful]
        walled = [
            (around[self._distances_mm <= mm].max(axis=0).min(axis=0) > own + rise) & (own < lumen)
            for mm, rise, lumen in _WALLS
        ]
        return np.append(known, doubtful[np.any(walled, axis=0).mean(axis=0) >= _WALLED_SHARE])

    def _close(self, steps: list[Ints]) -> Ints:
        """Make a ring of each connected piece that is no leak, and return their front."""
        cells = np.sort(np.concatenate(steps))
        near = cells[:, None] + self._neighbours
        other = np.searchsorted(cells, near).clip(max=len(cells) - 1)
        one, way = np.nonzero(cells[other] == near)
        links = coo_array((np.ones(len(one), bool), (one, other[one, way])))
        count, pieces = connected_components(links, directed=False)
        before = self._ring_of[near].max(axis=1)
        places_mm = (
            np.transpose(np.unravel_index(cells, self._shape)) - self._margins
        ) * self._cell_mm
        for piece in range(count):
            own = pieces == piece
            parent = int(np.bincount(before[own], before[own] > 0).argmax()) - 1
            size = max(own.sum() * np.prod(self._cell_mm), _THINNEST_MM3)
            if parent >= 0 and not self._core[cells[own]].any():
                if size > _WIDENING * self._narrowest_mm3[parent]:
                    continue
                size = min(size, self._narrowest_mm3[parent])
            self.parents.append(parent)
            self.centres_mm.append(places_mm[own].mean(axis=0))
            self._narrowest_mm3.append(size)
            self._ring_of[cells[own]] = len(self.parents)
        return steps[-1][self._ring_of[steps[-1]] > 0]


def _rays(distances_mm: Floats, cell_mm: Floats, solid: bool) -> Ints:
    """The offsets in cells at which to look for a wall, as (distance, way, line, axis)."""
    if solid:
        lines = np.array([*itertools.product((-1, 0, 1), repeat=3)][:13], float)
    else:
        angles = np.arange(8) * np.pi / 8
        lines = np.column_stack([0 * angles, np.sin(angles), np.cos(angles)])
    lines /= np.linalg.norm(lines, axis=1, keepdims=True)
    offsets_mm = distances_mm[:, None, None, None] * np.array([lines, -lines])
    return np.rint(offsets_mm / cell_mm).astype(np.intp)
