"""Rebuild the lobes' shape model. From the repository root: python -m Tools.models.lobes"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from EmphysemaSVMLib.anatomy.lobe_shape import (
    FISSURES,
    NODES,
    SHAPE_FILE,
    Fissure,
    Outline,
    Shapes,
    key_of,
)
from EmphysemaSVMLib.anatomy.sides import LEFT, RIGHT
from EmphysemaSVMLib.core.arrays import Array, Floats, Spacing
from EmphysemaSVMLib.core.grid import Grid
from EmphysemaSVMLib.core.progress import in_threads
from Testing.real_data import DATA

_OURS = np.array([0, 4, 5, 1, 2, 3], np.uint8)  # from the data set's labels
_SIDES = np.array([0, RIGHT, RIGHT, RIGHT, LEFT, LEFT], np.uint8)
_ABOVE_AND_BELOW = {
    "right_oblique": ((1, 2), (3,)),
    "right_horizontal": ((1,), (2,)),
    "left_oblique": ((4,), (5,)),
}
_RIDGE = 120.0
_RANK = 20


@dataclass(frozen=True)
class LobeMap:
    lobes: Array
    spacing_mm: Spacing
    outlines: dict[int, Outline]
    heights: dict[str, tuple[Floats, Floats]]
    """Of each fissure, and the weight of each: 0 where it does not pass."""

    @property
    def sides(self) -> Array:
        return _SIDES[self.lobes]

    @classmethod
    def read(cls, path: Path) -> "LobeMap":
        grid = Grid.of(image := sitk.ReadImage(path))
        lobes = _OURS[grid.to_array(image)]
        outlines = {
            side: Outline.of(_SIDES[lobes] == side, grid.spacing_mm) for side in (RIGHT, LEFT)
        }
        heights = {f.name: _heights(f, lobes, grid.spacing_mm, outlines[f.side]) for f in FISSURES}
        return cls(lobes, grid.spacing_mm, outlines, heights)


def _heights(
    fissure: Fissure, lobes: Array, spacing_mm: Spacing, outline: Outline
) -> tuple[Floats, Floats]:
    above, below = (np.isin(lobes, own) for own in _ABOVE_AND_BELOW[fissure.name])
    border = (ndimage.binary_dilation(above) & below) | (ndimage.binary_dilation(below) & above)
    slices, rows, columns = (
        (np.argwhere(border) * spacing_mm - outline.corner_mm) / outline.size_mm
    ).T
    u, height = fissure.coordinates(slices, rows)
    node = np.ravel_multi_index(
        np.rint(np.array([u, columns]) * (NODES - 1)).astype(int), (NODES, NODES), mode="clip"
    )
    counts = np.bincount(node, minlength=NODES**2)
    return np.bincount(node, height, NODES**2) / np.maximum(counts, 1), np.minimum(counts / 4, 1)


def _completed(heights: Floats, weights: Floats) -> Floats:
    """Each fissure carried on smoothly beyond its edge, as the mean one runs there."""

    def smooth(values: Floats, own: Floats) -> Floats:
        blurs = [
            [
                share
                * ndimage.gaussian_filter(
                    a.reshape(-1, NODES, NODES), (0, sigma, sigma), mode="nearest"
                )
                for a in (values * own, own)
            ]
            for sigma, share in ((0.6, 1), (2, 0.05), (6, 0.005))
        ]
        total, weight = np.sum(blurs, axis=0)
        return (total / (weight + 1e-12)).reshape(-1, NODES**2)

    mean = (heights * weights).sum(axis=0) / (weights.sum(axis=0) + 1e-9)
    mean = smooth(mean, (weights.mean(axis=0) > 0.1) * weights.mean(axis=0))
    return mean + smooth(heights - mean, weights)


def fit(maps: Sequence[LobeMap]) -> Shapes:
    shapes: Shapes = {}
    for fissure in FISSURES:
        heights = _completed(
            *map(np.array, zip(*(m.heights[fissure.name] for m in maps), strict=True))
        )
        mean = heights.mean(axis=0)
        modes = np.linalg.svd(heights - mean, full_matrices=False)[2][:_RANK]
        for paired in (True, False):
            other = RIGHT + LEFT - fissure.side
            seen = np.array(
                [
                    m.outlines[fissure.side].described(m.outlines[other] if paired else None)
                    for m in maps
                ]
            )
            centre = seen.mean(axis=0)
            seen -= centre
            dual = np.linalg.solve(
                seen @ seen.T + _RIDGE * np.eye(len(maps)), (heights - mean) @ modes.T
            )
            arrays = {
                "centre": centre.astype(np.float32),
                "into": (1000 * seen.T @ dual).astype(np.float16),
                "out": (modes / 1000).astype(np.float32),
                "mean": mean.astype(np.float32),
            }
            shapes |= {f"{key_of(fissure, paired)}_{name}": own for name, own in arrays.items()}
    return shapes


def lobe_maps() -> list[LobeMap]:
    return in_threads(LobeMap.read, sorted((DATA / "lobes").glob("*.nrrd")))


if __name__ == "__main__":
    np.savez_compressed(SHAPE_FILE, allow_pickle=False, **fit(lobe_maps()))
