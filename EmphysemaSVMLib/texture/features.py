"""Tiles to named feature vectors."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from types import ModuleType

import numpy as np

from EmphysemaSVMLib.core.arrays import Array, Floats, Mask
from EmphysemaSVMLib.texture import density, gldm, glrlm, holes, lesions, sgldm
from EmphysemaSVMLib.texture.directions import ANGLES
from EmphysemaSVMLib.texture.texture import Texture
from EmphysemaSVMLib.texture.tiles import Tiles

_PIXELS_PER_BATCH = 2**19  # Few, long calls let threads run side by side.


@dataclass(frozen=True)
class FeatureSet:
    names: Callable[[Texture], list[str]]
    compute: Callable[[Tiles, Texture], Floats]
    """Gives (tile, feature), in the order of the names."""


def _directional(module: ModuleType) -> FeatureSet:
    """One of the paper's sets, which count grey levels at some distances and angles."""
    grows_with_area = np.array([name.endswith("non_uniformity") for name in module.MEASURES])

    def names(texture: Texture) -> list[str]:
        angles = [""] if texture.average_directions else [f"_{angle}deg" for angle in ANGLES]
        distances = [f"_d{d}" for d in module.DISTANCES] if len(module.DISTANCES) > 1 else [""]
        return [f"{m}{d}{a}" for d in distances for a in angles for m in module.MEASURES]

    def compute(tiles: Tiles, texture: Texture) -> Floats:
        values = module.compute(grey_levels(tiles, texture), texture.grey_levels)
        # Measures that grow with area are scaled to a whole tile, so that one cut by the pleura
        # compares with others.
        pixels = np.maximum(np.count_nonzero(tiles.mask, axis=(1, 2)), 1)
        values[..., grows_with_area] *= (tiles.mask[0].size / pixels)[:, None, None, None]
        values = values.mean(axis=2) if texture.average_directions else values
        return values.reshape(len(tiles), -1)

    return FeatureSet(names, compute)


RELEASED = {
    "sgldm/1": _directional(sgldm),
    "glrlm/1": _directional(glrlm),
    "gldm/1": _directional(gldm),
    "density/1": FeatureSet(lambda _: [*density.NAMES], density.compute),
    "holes/1": FeatureSet(lambda _: [*holes.NAMES], holes.compute),
    "lesions/1": FeatureSet(lambda _: [*lesions.NAMES[1]], lesions.compute),
    "lesions/2": FeatureSet(lambda _: [*lesions.NAMES[2]], lesions.compute),
}


def feature_names(texture: Texture) -> list[str]:
    return [
        f"{key.split('/')[0]}_{name}"
        for key in texture.numbered_sets
        for name in RELEASED[key].names(texture)
    ]


def features(tiles: Tiles, texture: Texture) -> Floats:
    """One row per tile, in the order of `feature_names`."""
    step = max(_PIXELS_PER_BATCH // texture.tile_px**2, 1)
    sets = [RELEASED[key] for key in texture.numbered_sets]
    batches = [
        np.hstack([each.compute(tiles[at : at + step], texture) for each in sets], dtype=np.float64)
        for at in range(0, len(tiles), step)
    ]
    return np.concatenate(batches) if batches else np.empty((0, len(feature_names(texture))))


def fitted_window[AnyTexture: Texture](
    tiles: Tiles, texture: AnyTexture
) -> Callable[[Mask], AnyTexture]:
    """A function from training rows to the texture, with an unset HU window fitted to them."""
    lowest = tiles.hu.min(axis=(1, 2), where=tiles.mask, initial=4094)
    highest = tiles.hu.max(axis=(1, 2), where=tiles.mask, initial=-4095)

    def fit(rows: Mask) -> AnyTexture:
        low, high = float(lowest[rows].min()), float(highest[rows].max())
        return replace(texture, window_hu=texture.window_hu or (low, max(high, low + 1)))

    return fit


def grey_levels(tiles: Tiles, texture: Texture) -> Array:
    """Levels from 1 in equal steps across the window, and 0 outside the mask."""
    assert texture.window_hu is not None, "training fits the window before it asks for features"
    low, high = texture.window_hu
    steps = (tiles.hu - low) * (texture.grey_levels / (high - low))
    return (np.clip(steps, 0, texture.grey_levels - 1).astype(np.uint8) + 1) * tiles.mask
