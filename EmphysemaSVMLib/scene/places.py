"""Where to look in a detection: the worst part of each region, and each bulla."""

import numpy as np
from scipy import ndimage

from EmphysemaSVMLib.anatomy.user_lobes import lobe_title
from EmphysemaSVMLib.core.arrays import Array, Mask
from EmphysemaSVMLib.detection import Detection
from EmphysemaSVMLib.reports.table import region_title
from EmphysemaSVMLib.scene.images import ijk_to_ras
from EmphysemaSVMLib.scene.slices import Slices

Position = list[float]
"""A point in the volume's RAS, before any parent transform."""

_WORST_REGION_MM = 30
_SAMPLE_MM = 4


def worst_places(detection: Detection, slices: Slices) -> dict[str, Position]:
    """By title: the emphysema with the most emphysema around it, or else the region's middle."""
    grid, anatomy, findings = detection.scan.grid, detection.anatomy, detection.findings
    spacing_mm = np.array(grid.spacing_mm)
    steps = np.maximum(np.rint(_SAMPLE_MM / spacing_mm), 1).astype(int)
    box = tuple(slice(s.start, s.stop, n) for s, n in zip(anatomy.box, steps, strict=True))
    found, sides = detection.emphysema.labels[box] > 1, np.ascontiguousarray(anatomy.sides[box])
    sigma = _WORST_REGION_MM / 3 / (steps * spacing_mm)
    around = ndimage.gaussian_filter(found.astype(np.float32), sigma, truncate=2) * found

    def place(region: Mask) -> Position:
        at = np.flatnonzero(region)
        if not (scores := around.ravel()[at]).any():
            cells = np.transpose(np.unravel_index(at, region.shape))
            scores = -np.square(cells - cells.mean(axis=0)).sum(axis=1)
        cell = np.unravel_index(at[scores.argmax()], region.shape)
        return _position(slices, grid.index_of(steps * cell + [span.start for span in box]))

    regions = {}
    for name, cells in findings.by_side.cells.items():
        if findings.regions[name].volume_ml:
            right, left = cells[box[0]].T[:, :, None, None]
            regions[region_title(name)] = ((sides == 1) & right) | ((sides == 2) & left)
    if anatomy.lobes is not None:
        lobes = np.ascontiguousarray(anatomy.lobes[box])
        for name in findings.lobes:
            regions[lobe_title(name)] = lobes == anatomy.lobe_names.index(name) + 1
    return {title: place(region) for title, region in regions.items() if region.any()}


def bulla_places(detection: Detection, slices: Slices) -> list[Position]:
    grid = detection.scan.grid
    return [
        _position(slices, grid.index_at(own.centre_lps_mm)) for own in detection.findings.bullae
    ]


def _position(slices: Slices, index: list[float] | Array) -> Position:
    ras_mm = ijk_to_ras(slices.own).MultiplyDoublePoint([*slices.own_index(index), 1])
    return [round(mm, 3) for mm in ras_mm[:3]]
