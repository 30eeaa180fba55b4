"""The SVM's answer for every tile of a scan, and its interpolation back onto the voxels."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import ndimage
from scipy.sparse import csr_array
from scipy.special import expit, logit

from EmphysemaSVMLib.anatomy.anatomy import Anatomy
from EmphysemaSVMLib.anatomy.pleura import depth_mm
from EmphysemaSVMLib.core import resampling
from EmphysemaSVMLib.core.arrays import Box, Floats, Mask
from EmphysemaSVMLib.core.classes import PARASEPTAL
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.progress import Progress, in_threads
from EmphysemaSVMLib.core.scan import Scan
from EmphysemaSVMLib.emphysema.method import Voting
from EmphysemaSVMLib.emphysema.model import Model
from EmphysemaSVMLib.emphysema.paraseptal import plausibility
from EmphysemaSVMLib.emphysema.planes import Plane
from EmphysemaSVMLib.scanner.harmonising import HarmonisedImage, Harmoniser, Measured
from EmphysemaSVMLib.scanner.slabs import slab, slab_centres
from EmphysemaSVMLib.texture import tiles
from EmphysemaSVMLib.texture.features import features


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
    scan: Scan,
    anatomy: Anatomy,
    measured: Measured | None,
    model: Model,
    overlap: float,
    progress: Progress,
) -> TileMap:
    """Tile each axial plane of the lungs and apply the model."""
    method, size = model.method, model.method.tile_px
    assert method.pixel_mm is not None
    tile_pixel_mm, slab_mm = method.pixel_mm, method.harmonising.slab_mm
    slice_mm, *pixel_mm = scan.grid.spacing_mm
    box = anatomy.box_with(method.voting.margin_mm)
    hu, lungs = scan.hu[:, box[1], box[2]], anatomy.sides[:, box[1], box[2]]
    harmoniser = Harmoniser(
        hu.shape[1:], tuple(pixel_mm), tile_pixel_mm, measured, method.harmonising
    )
    axes = harmoniser.rows.positions, harmoniser.columns.positions
    stride = max(round(size * (1 - overlap)), 1)
    rows, columns = (tiles.starts(len(axis), size, stride) for axis in axes)
    levels = np.arange(box[0].start, box[0].stop, dtype=float)
    if method.harmonise:
        levels = slab_centres(box[0].start, box[0].stop - 1, slice_mm, slab_mm)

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
        image = (
            slab(hu, levels[index], slice_mm, slab_mm) if method.harmonise else hu[nearest[index]]
        )
        plane = Plane.of(image, lungs[nearest[index]] > 0, harmoniser, method)
        planes[index] = np.rint(plane.hu.clip(max=4095))
        shares[index] = per_tile(plane.lungs)
        row, column = np.nonzero(per_tile(plane.counted) >= method.tissue.min_share)
        vectors = features(plane.tiles(rows[row], columns[column], size), method)
        values[index, row, column] = model.channels(vectors)
        if model.subtyper and PARASEPTAL in model.classes:
            sides = lungs[nearest[index], pixels[0]].take(pixels[1], axis=1)
            depth = depth_mm(sides, (tile_pixel_mm,) * 2)
            paraseptal = values[index, ..., model.classes.index(PARASEPTAL)]
            paraseptal *= plausibility(plane, depth, per_tile, method.rim)

    in_threads(classify_plane, range(len(levels)), progress, "Classifying tiles")
    if not (tiled := shares >= method.tissue.min_share).any():
        raise EmphysemaSVMError("The lungs are too small to tile. Check the mask and pixel size.")

    plane_mm = slice_mm * (levels[1] - levels[0] if len(levels) > 1 else 1)
    steps_mm = np.array([plane_mm, *[stride * tile_pixel_mm] * 2])
    values = _spread(_agreed(values, shares, tiled, steps_mm, method.voting), tiled)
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


def _agreed(values: Floats, shares: Floats, tiled: Mask, steps_mm: Floats, how: Voting) -> Floats:
    """Average each tile's answer with its neighbours'."""

    def mean(field: Floats, weights: Floats, sigmas_mm: tuple[float, ...]) -> Floats:
        blur = partial(ndimage.gaussian_filter, sigma=sigmas_mm / steps_mm, mode="constant")
        return blur(field * weights) / (blur(weights) + 1e-20)

    weights = tiled.astype(np.float32)
    odds = logit(values[..., 0].clip(how.sure, 1 - how.sure))
    votes = weights * values[..., 0] * shares**how.wholeness_power
    classes = values[..., 1:] / (values[..., 1:].sum(axis=-1, keepdims=True) + 1e-20)
    subtypes = [mean(field, votes, how.subtype_reach_mm) for field in np.moveaxis(classes, -1, 0)]
    return np.stack([expit(mean(odds, weights, how.reach_mm)), *subtypes], axis=-1)


def _spread(values: Floats, known: Mask) -> Floats:
    """Give tiles off the lung their nearest neighbour's value, so that labels reach the pleura."""
    nearest = ndimage.distance_transform_edt(
        ~known, sampling=(1.5, 1, 1), return_distances=False, return_indices=True
    )
    return values[tuple(nearest)]
