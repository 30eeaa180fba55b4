"""The airway tree, traced outward from the trachea for as long as its walls can be seen.

A voxel joins the tree only if it is dark and walled in from most directions. Emphysema is as dark
but has no such wall, so a gap in a bronchus lets the tree no further than the gap.
"""

import itertools
from dataclasses import replace

import numpy as np
from scipy import ndimage

from EmphysemaSVMLib.anatomy.coarse import Coarse, coarsen
from EmphysemaSVMLib.anatomy.lungs import Air
from EmphysemaSVMLib.core.arrays import Array, Box, Ints, Mask, Spacing
from EmphysemaSVMLib.core.morphology import bounding_box, dilate, opened

_CELL_MM = (1.4, 1.3, 1.3)
_CORE_ABOVE_AIR_HU = 120
_LUMEN_ABOVE_AIR_HU = 260  # a small bronchus shares its voxels with its wall
_NOISY_HU = 75
_EDGE_HU = -550
_WALLS = ((6.5, 210), (18.0, 600))  # reach in mm, HU above the lumen: a wide tube has a thick wall
_WALLED_SHARE = 0.75  # of the lines through a voxel: more than a flat recess of lung can have
_LEAK_ML = 60.0  # beyond the main bronchi, which is twice what a tree holds there
_STRICTNESS = (1, 1.5, 2.2)  # times the walls; noise or honeycombing imitates thin ones
_MAX_STEPS = 400


def trace_airways(hu: Array, spacing_mm: Spacing, coarse: Coarse, air: Air) -> Mask:
    airways = np.zeros(hu.shape, bool)
    if not air.lumens.any():
        return airways
    box = coarse.voxels_of(bounding_box(air.lungs | air.lumens, (0, 2, 2)))
    fine = coarsen(hu[box], spacing_mm, cell_mm=_CELL_MM)
    if _noise_hu(fine.hu) > _NOISY_HU:
        fine = replace(fine, hu=ndimage.uniform_filter(fine.hu, (1, 3, 3)))
    lumens = air.lumens[np.ix_(*_cells_under(fine, coarse, box))]
    core = lumens & (fine.hu < air.air_hu + _CORE_ABOVE_AIR_HU)
    tree = seeds = _windpipe(opened(core), fine)
    for strictness in _STRICTNESS:
        if (grown := _grown(seeds, fine, air.air_hu, strictness)) is not None:
            tree = grown
            break
    tree |= dilate(tree) & (fine.hu < _EDGE_HU)  # the voxels that the lumen shares with its wall
    for index in np.flatnonzero(tree.max(axis=(1, 2))[fine.cell_of[0]]).tolist():
        airways[box][index] = fine.on_slice(tree, index) & (hu[box][index] < _EDGE_HU)
    return airways


def _noise_hu(hu: Array) -> float:
    """From the steps between neighbours, of which the smallest quarter are noise alone."""
    steps = np.abs(np.diff(hu[:: len(hu) // 4 + 1, ::2]))
    return float(np.percentile(steps, 25)) / 0.45 if steps.size else 0


def _cells_under(fine: Coarse, coarse: Coarse, box: Box) -> list[Ints]:
    return [
        cell_of[span][middles]
        for cell_of, span, middles in zip(coarse.cell_of, box, fine.middles, strict=True)
    ]


def _windpipe(core: Mask, fine: Coarse) -> Mask:
    """Without the oesophagus, where the slices are close enough to tell it apart."""
    if not fine.contiguous or not core.any():
        return core
    box = bounding_box(core, (0, 0, 0))
    pieces, _ = ndimage.label(core[box])
    sizes = np.bincount(pieces.ravel())
    core[box] &= pieces == 1 + sizes[1:].argmax()
    return core


def _grown(seeds: Mask, fine: Coarse, air_hu: float, strictness: float) -> Mask | None:
    """None if it leaks. Only the advancing front is examined, which keeps this quick."""
    step_mm = min(*fine.spacing_mm[1:], _WALLS[0][0])
    distances_mm = np.arange(step_mm, _WALLS[-1][0], step_mm)
    rays = _rays(fine, distances_mm)
    margins = np.abs(rays).max(axis=(0, 1, 2)).clip(1)
    padding = [(margin, margin) for margin in margins]
    hu = np.pad(fine.hu, padding, mode="edge")
    untried = np.pad((fine.hu < air_hu + _LUMEN_ABOVE_AIR_HU) & ~seeds, padding).ravel()
    tree, strides = np.pad(seeds, padding), np.array(hu.strides) // hu.itemsize
    steps = np.array(
        [*itertools.product((-1, 0, 1) if fine.contiguous else (0,), *[(-1, 0, 1)] * 2)]
    )
    neighbours, offsets, values = steps @ strides, rays @ strides, hu.ravel()
    front, added_ml = np.flatnonzero(tree), 0.0
    for _ in range(_MAX_STEPS):
        near = (front[:, None] + neighbours).ravel()
        if not (front := np.unique(near[untried[near]])).size:
            break
        untried[front] = False
        rises = values[offsets[..., None] + front] - values[front]
        walled = [
            rises[distances_mm <= mm].max(axis=0).min(axis=0) > strictness * rise
            for mm, rise in _WALLS
        ]
        front = front[np.any(walled, axis=0).mean(axis=0) >= _WALLED_SHARE]
        tree.ravel()[front] = True
        if (added_ml := added_ml + len(front) * fine.cell_ml) > _LEAK_ML:
            return None
    return tree[tuple(slice(margin, -margin) for margin in margins)]


def _rays(fine: Coarse, distances_mm: Array) -> Ints:
    """(distance, way, line, axis), in cells."""
    if fine.contiguous:
        lines = np.array([*itertools.product((-1, 0, 1), repeat=3)][:13], float)
    else:
        angles = np.arange(8) * np.pi / 8
        lines = np.column_stack([0 * angles, np.sin(angles), np.cos(angles)])
    lines /= np.linalg.norm(lines, axis=1, keepdims=True)
    offsets_mm = distances_mm[:, None, None, None] * np.array([lines, -lines])
    return np.rint(offsets_mm / fine.spacing_mm).astype(np.intp)
