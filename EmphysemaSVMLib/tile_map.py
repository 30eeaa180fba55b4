"""The SVM's answer for every tile of a scan, and its interpolation back onto the voxels."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import ndimage
from scipy.sparse import csr_array
from scipy.special import expit, logit

from EmphysemaSVMLib.arrays import Array, Floats, Mask
from EmphysemaSVMLib.classes import PARASEPTAL
from EmphysemaSVMLib.ct import resampling
from EmphysemaSVMLib.ct.harmonising import Harmoniser, Measured
from EmphysemaSVMLib.ct.masks import bounding_box
from EmphysemaSVMLib.ct.pleura import depth_mm
from EmphysemaSVMLib.ct.slabs import slab, slab_centres
from EmphysemaSVMLib.ct.volume import Box, Volume
from EmphysemaSVMLib.errors import EmphysemaSVMError
from EmphysemaSVMLib.model import Model
from EmphysemaSVMLib.paraseptal import plausibility
from EmphysemaSVMLib.planes import Plane
from EmphysemaSVMLib.progress import Progress, in_threads
from EmphysemaSVMLib.results.regions import HarmonisedImage
from EmphysemaSVMLib.texture import tiles
from EmphysemaSVMLib.texture.features import features

_MARGIN_MM = 5  # of chest wall around the lungs, for smoothing to draw on
_REACH_MM = (2.0, 5.0, 5.0)
_SUBTYPE_REACH_MM = (4.0, 6.0, 6.0)
_WHOLENESS_POWER = 6
_SURE = 0.002  # no single tile may outvote its neighbours by more than these odds


@dataclass(frozen=True)
class TileMap:
    values: Floats
    """(channel, plane, row, column): P(emphysema), then P(class | emphysema) of each class."""
    box: Box
    """The part of the volume that it covers."""
    centres: tuple[Floats, Floats, Floats]
    """Of the tiles along each axis, in voxels of the volume."""
    harmonised: HarmonisedImage | None

    @cached_property
    def _weights(self) -> list[csr_array]:
        return [
            resampling.linear(centres, np.arange(span.start, span.stop, dtype=float))
            for centres, span in zip(self.centres, self.box, strict=True)
        ]

    def on_voxels(self, channel: int, box: Box) -> Floats:
        """One channel, interpolated onto a box of voxels within `self.box`."""
        values = self.values[channel]
        # The axis that grows least goes first, so that the arrays stay small for longest.
        for axis in np.argsort(
            [(s.stop - s.start) / n for s, n in zip(box, values.shape, strict=True)]
        ):
            start = self.box[axis].start
            weights = self._weights[axis][box[axis].start - start : box[axis].stop - start]
            values = resampling.along(axis, weights, values)
        return values


def classify(
    volume: Volume,
    lungs: Array,
    measured: Measured | None,
    model: Model,
    overlap: float,
    progress: Progress,
) -> TileMap:
    """Tile each axial plane of the lungs and apply the model."""
    settings, size = model.settings, model.settings.tile_px
    assert settings.pixel_mm is not None
    tile_pixel_mm = settings.pixel_mm
    slice_mm, *pixel_mm = volume.grid.spacing_mm
    box = bounding_box(lungs, (0, *(round(_MARGIN_MM / step) for step in pixel_mm)))
    hu, lungs = volume.hu[:, box[1], box[2]], lungs[:, box[1], box[2]]
    harmoniser = Harmoniser(hu.shape[1:], tuple(pixel_mm), tile_pixel_mm, measured)
    axes = harmoniser.rows.positions, harmoniser.columns.positions
    stride = max(round(size * (1 - overlap)), 1)
    rows, columns = (tiles.starts(len(axis), size, stride) for axis in axes)
    levels = np.arange(box[0].start, box[0].stop, dtype=float)
    if settings.harmonise:
        levels = slab_centres(box[0].start, box[0].stop - 1, slice_mm)

    nearest = np.rint(levels).astype(int).clip(box[0].start, box[0].stop - 1)
    pixels = [
        np.rint(axis).astype(int).clip(0, length - 1)
        for axis, length in zip(axes, hu.shape[1:], strict=True)
    ]
    per_tile = partial(tiles.means, rows=rows, columns=columns, tile_px=size)
    planes = np.empty((len(levels), *map(len, axes)), np.int16)
    shares = np.empty((len(levels), len(rows), len(columns)), np.float32)
    # Lung too dense to tile, such as a consolidation, keeps a probability of zero.
    values = np.zeros((*shares.shape, len(model.classes)), np.float32)

    def classify_plane(index: int) -> None:
        image = slab(hu, levels[index], slice_mm) if settings.harmonise else hu[nearest[index]]
        plane = Plane.of(image, lungs[nearest[index]] > 0, harmoniser, settings)
        planes[index] = np.rint(plane.hu.clip(max=4095))
        shares[index] = per_tile(plane.lungs)
        row, column = np.nonzero(tiles.enough(per_tile(plane.counted)))
        vectors = features(plane.tiles(rows[row], columns[column], size), settings)
        values[index, row, column] = model.channels(vectors)
        if model.subtyper and PARASEPTAL in model.classes:
            sides = lungs[nearest[index], pixels[0]].take(pixels[1], axis=1)
            depth = depth_mm(sides, (tile_pixel_mm,) * 2)
            paraseptal = values[index, ..., model.classes.index(PARASEPTAL)]
            paraseptal *= plausibility(plane, depth, per_tile)

    in_threads(classify_plane, range(len(levels)), progress, "Classifying tiles")
    if not tiles.enough(shares).any():
        raise EmphysemaSVMError("The lungs are too small to tile. Check the mask and pixel size.")

    plane_mm = slice_mm * (levels[1] - levels[0] if len(levels) > 1 else 1)
    steps_mm = np.array([plane_mm, *[stride * tile_pixel_mm] * 2])
    values = _spread(_agreed(values, shares, steps_mm), tiles.enough(shares))
    centres = [
        span.start + axis[0] + (first + (size - 1) / 2) * tile_pixel_mm / step
        for span, axis, first, step in zip(box[1:], axes, (rows, columns), pixel_mm, strict=True)
    ]
    row, column = (span.start + axis for span, axis in zip(box[1:], pixels, strict=True))
    return TileMap(
        np.ascontiguousarray(np.moveaxis(values, -1, 0)),
        box,
        (levels, centres[0], centres[1]),
        HarmonisedImage(planes, (nearest, row, column)) if measured else None,
    )


def _agreed(values: Floats, shares: Floats, steps_mm: Floats) -> Floats:
    """Average each tile's answer with its neighbours': a lesion shows in several, noise in one."""

    def mean(field: Floats, weights: Floats, sigmas_mm: tuple[float, ...]) -> Floats:
        blur = partial(ndimage.gaussian_filter, sigma=sigmas_mm / steps_mm, mode="constant")
        return blur(field * weights) / (blur(weights) + 1e-20)

    weights = tiles.enough(shares).astype(np.float32)
    odds = logit(values[..., 0].clip(_SURE, 1 - _SURE))
    # Whole tiles outweigh cut ones: deep disease that reaches the pleura is not paraseptal there.
    votes = weights * values[..., 0] * shares**_WHOLENESS_POWER
    classes = values[..., 1:] / (values[..., 1:].sum(axis=-1, keepdims=True) + 1e-20)
    subtypes = [mean(field, votes, _SUBTYPE_REACH_MM) for field in np.moveaxis(classes, -1, 0)]
    return np.stack([expit(mean(odds, weights, _REACH_MM)), *subtypes], axis=-1)


def _spread(values: Floats, known: Mask) -> Floats:
    """Give tiles off the lung their nearest neighbour's value, so that labels reach the pleura."""
    nearest = ndimage.distance_transform_edt(
        ~known, sampling=(1.5, 1, 1), return_distances=False, return_indices=True
    )
    return values[tuple(nearest)]
