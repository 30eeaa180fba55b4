"""Rebuild the lobes' shape models. From the repository root: python -m Tools.models.lobes"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from numpy.random import Generator
from scipy import ndimage
from sklearn.linear_model import LogisticRegression

from EmphysemaSVMLib.anatomy.lobe_shape import (
    FISSURES,
    LABELS,
    NODES,
    SHAPE_FILE,
    Fissure,
    Outline,
    Shapes,
    both_described,
    fissures_of,
    key_of,
)
from EmphysemaSVMLib.anatomy.sides import LEFT, RIGHT
from EmphysemaSVMLib.core.arrays import Array, Floats, Mask, Spacing
from EmphysemaSVMLib.core.grid import Grid
from EmphysemaSVMLib.core.morphology import bounding_box
from EmphysemaSVMLib.core.progress import in_threads
from Testing.real_data import DATA

_OURS = np.array([0, 4, 5, 1, 2, 3], np.uint8)  # This maps the data set's labels to ours.
_SIDES = np.array([0, RIGHT, RIGHT, RIGHT, LEFT, LEFT], np.uint8)
_RIDGE, _RANK = 120.0, 20
_C = 0.1
_TUMOURS, _TUMOUR_RADIUS_MM = 2, (15, 45)
_ALONE_SHARE, _BESIDE_A_GAP_SHARE = 0.2, 0.2


@dataclass(frozen=True)
class LobeMap:
    lobes: Array
    spacing_mm: Spacing
    outlines: dict[tuple[int, int], Outline]
    """The outlines by side and by the lobe that is left out, or 0."""
    dented: dict[int, list[Outline]]
    """Whole lungs, less a ball that stands for a tumour or a consolidation."""

    @property
    def sides(self) -> Array:
        return _SIDES[self.lobes]

    @classmethod
    def read(cls, path: Path) -> "LobeMap":
        grid = Grid.of(image := sitk.ReadImage(path))
        lobes, spacing_mm = _OURS[grid.to_array(image)], grid.spacing_mm
        rng, lungs = np.random.default_rng([*path.name.encode()]), _SIDES[lobes]
        outlines = {
            (side, lobe): Outline.of((lungs == side) & (lobes != lobe), spacing_mm)
            for side in LABELS
            for lobe in (0, *LABELS[side])
        }
        dented = {
            side: [_dented(lungs == side, spacing_mm, rng) for _ in range(_TUMOURS)]
            for side in LABELS
        }
        return cls(lobes, spacing_mm, outlines, dented)


def _dented(lung: Mask, spacing_mm: Spacing, rng: Generator) -> Outline:
    middle, axes = rng.choice(np.argwhere(lung)), np.indices(lung.shape, sparse=True)
    squares = sum(((axes[k] - middle[k]) * spacing_mm[k]) ** 2 for k in range(3))
    return Outline.of(lung & (squares > rng.uniform(*_TUMOUR_RADIUS_MM) ** 2), spacing_mm)


def _heights(fissure: Fissure, each: LobeMap, missing: int) -> tuple[Floats, Floats]:
    """The fissure's height at each node, and each node's weight: 0 where it does not pass."""
    box, outline = (
        bounding_box(each.lobes == fissure.below, (1, 1, 1)),
        each.outlines[fissure.side, missing],
    )
    lobes = each.lobes[box]
    above, below = np.isin(lobes, fissure.above) & (lobes != missing), lobes == fissure.below
    border = (ndimage.binary_dilation(above) & below) | (ndimage.binary_dilation(below) & above)
    places_mm = (np.argwhere(border) + [span.start for span in box]) * each.spacing_mm
    slices, rows, columns = ((places_mm - outline.corner_mm) / outline.size_mm).T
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


def _regression(fissure: Fissure, missing: int, maps: Sequence[LobeMap]) -> Shapes:
    pairs = in_threads(lambda each: _heights(fissure, each, missing), maps)
    heights = _completed(*map(np.array, zip(*pairs, strict=True)))
    mean = heights.mean(axis=0)
    modes = np.linalg.svd(heights - mean, full_matrices=False)[2][:_RANK]
    seen = np.array([each.outlines[fissure.side, missing].described for each in maps])
    seen -= (centre := seen.mean(axis=0))
    dual = np.linalg.solve(seen @ seen.T + _RIDGE * np.eye(len(maps)), (heights - mean) @ modes.T)
    return {
        "centre": centre.astype(np.float32),
        "into": (1000 * seen.T @ dual).astype(np.float16),
        "out": (modes / 1000).astype(np.float32),
        "mean": mean.astype(np.float32),
    }


def _classifier(rows: Sequence[tuple[Floats, int]]) -> Shapes:
    seen, classes = map(np.array, zip(*rows, strict=True))
    centre = seen.mean(axis=0)
    fitted = LogisticRegression(C=_C, max_iter=500).fit((seen - centre).astype(np.float32), classes)
    weights, offsets = fitted.coef_, fitted.intercept_ - fitted.coef_ @ centre
    if len(weights) == 1:
        weights, offsets = np.vstack([0 * weights, weights]), np.append(0, offsets)
    return {"weights": weights.astype(np.float32), "offsets": offsets.astype(np.float32)}


def _other(each: LobeMap, side: int, rng: Generator) -> Outline:
    """The other lung, which may have lost a lobe too."""
    side = RIGHT + LEFT - side
    return each.outlines[side, rng.choice(LABELS[side]) * (rng.random() < _BESIDE_A_GAP_SHARE)]


def _gaps(side: int, maps: Sequence[LobeMap], rng: Generator) -> Shapes:
    rows = []
    for each in maps:
        kinds = [(each.outlines[side, lobe], k) for k, lobe in enumerate((0, *LABELS[side]))]
        for own, kind in kinds + [(outline, 0) for outline in each.dented[side]]:
            other = _other(each, side, rng) if rng.random() > _ALONE_SHARE else None
            rows.append((own.beside(other), kind))
    return _classifier(rows)


def _mirrors(maps: Sequence[LobeMap], rng: Generator) -> Shapes:
    def flipped(own: Outline) -> Outline:
        return replace(own, distances=own.distances[..., ::-1])

    rows = []
    for each in maps:
        for (side, _), own in each.outlines.items():
            other = _other(each, side, rng)
            right, left = (own, other) if side == RIGHT else (other, own)
            rows += [
                (both_described(right, left), 0),
                (both_described(flipped(left), flipped(right)), 1),
            ]
    return _classifier(rows)


def fit(maps: Sequence[LobeMap]) -> Shapes:
    rng = np.random.default_rng(0)
    models = {f"gaps_{side}": _gaps(side, maps, rng) for side in LABELS}
    models["mirrored"] = _mirrors(maps, rng)
    for fissure in FISSURES:
        for missing in (0, *LABELS[fissure.side]):
            if fissure in fissures_of(fissure.side, missing):
                models[key_of(fissure.name, missing)] = _regression(fissure, missing, maps)
    return {f"{key}_{part}": own for key, model in models.items() for part, own in model.items()}


def lobe_maps() -> list[LobeMap]:
    return in_threads(LobeMap.read, sorted((DATA / "lobes").glob("*.nrrd")))


if __name__ == "__main__":
    np.savez_compressed(SHAPE_FILE, allow_pickle=False, **fit(lobe_maps()))
