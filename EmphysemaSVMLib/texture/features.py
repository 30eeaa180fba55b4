"""Tiles to named feature vectors."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from EmphysemaSVMLib.core.arrays import Array, Floats, Mask
from EmphysemaSVMLib.texture import density, gldm, glrlm, holes, lesions, sgldm
from EmphysemaSVMLib.texture.directions import ANGLES
from EmphysemaSVMLib.texture.texture import Texture
from EmphysemaSVMLib.texture.tiles import Tiles

AnyTexture = TypeVar("AnyTexture", bound=Texture)

_ON_GREY_LEVELS = {"sgldm": sgldm, "glrlm": glrlm, "gldm": gldm}
_ON_HU = {"density": density, "holes": holes, "lesions": lesions}
_PIXELS_PER_BATCH = 2**19  # few, long calls let threads run side by side
_GROWS_WITH_AREA = np.array([name.endswith("non_uniformity") for name in glrlm.MEASURES])


def feature_names(texture: Texture) -> list[str]:
    angles = [""] if texture.average_directions else [f"_{angle}deg" for angle in ANGLES]
    names = []
    for name in texture.feature_sets:
        if name in _ON_HU:
            names += [f"{name}_{measure}" for measure in _ON_HU[name].NAMES]
            continue
        module = _ON_GREY_LEVELS[name]
        distances = [f"_d{d}" for d in module.DISTANCES] if len(module.DISTANCES) > 1 else [""]
        names += [f"{name}_{m}{d}{a}" for d in distances for a in angles for m in module.MEASURES]
    return names


def features(tiles: Tiles, texture: Texture) -> Floats:
    """One row per tile, in the order of `feature_names`."""
    step = max(_PIXELS_PER_BATCH // texture.tile_px**2, 1)
    batches = [_features(tiles[at : at + step], texture) for at in range(0, len(tiles), step)]
    return np.concatenate(batches) if batches else np.empty((0, len(feature_names(texture))))


def _features(tiles: Tiles, texture: Texture) -> Floats:
    graded = _ON_GREY_LEVELS.keys() & set(texture.feature_sets)
    levels = grey_levels(tiles, texture) if graded else None
    columns = []
    for name in texture.feature_sets:
        if name == "lesions":
            assert tiles.lesions is not None, "only a plane can cut these tiles"
            columns.append(tiles.lesions)
            continue
        if name in _ON_HU:
            columns.append(_ON_HU[name].compute(tiles.hu, tiles.mask, texture))
            continue
        values = _ON_GREY_LEVELS[name].compute(levels, texture.grey_levels)
        if name == "glrlm":
            # As if the tile were whole, so that a tile cut by the pleura compares with others.
            pixels = np.maximum(np.count_nonzero(tiles.mask, axis=(1, 2)), 1)
            values[..., _GROWS_WITH_AREA] *= (tiles.mask[0].size / pixels)[:, None, None, None]
        values = values.mean(axis=2) if texture.average_directions else values
        columns.append(values.reshape(len(tiles), -1))
    return np.hstack(columns, dtype=np.float64)


def fitted_window(tiles: Tiles, texture: AnyTexture) -> Callable[[Mask], AnyTexture]:
    """Gives, for some training rows, the texture with an open HU window closed around those."""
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
