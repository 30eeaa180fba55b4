"""The SVM's answer for every tile of a scan, and its interpolation back onto the voxels."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import ndimage
from scipy.sparse import csr_array
from scipy.special import expit, logit

from EmphysemaSVMLib.anatomy.anatomy import Anatomy
from EmphysemaSVMLib.core import resampling
from EmphysemaSVMLib.core.arrays import Array, Box, Floats, Ints, Mask
from EmphysemaSVMLib.core.classes import CENTRILOBULAR, PANLOBULAR, PARASEPTAL
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.progress import Progress, in_threads
from EmphysemaSVMLib.core.scan import Scan
from EmphysemaSVMLib.emphysema.holes import Drawn, continuing, draw
from EmphysemaSVMLib.emphysema.layout import Layout
from EmphysemaSVMLib.emphysema.method import Voting
from EmphysemaSVMLib.emphysema.model import Model
from EmphysemaSVMLib.emphysema.paraseptal import plausibility
from EmphysemaSVMLib.scanner.harmonising import HarmonisedImage, Measured
from EmphysemaSVMLib.texture.features import features


@dataclass(frozen=True)
class TileMap:
    values: Floats
    """(channel, plane, row, column): P(emphysema), then P(class | emphysema) of each class."""
    box: Box
    """The part of the volume that it covers."""
    centres: tuple[Floats, Floats, Floats]
    """Of the tiles along each axis, in voxels of the volume."""
    drawn: Drawn
    pixels: tuple[Ints, ...]
    """Along each axis of the volume, each voxel's nearest pixel in `drawn`."""
    harmonised: HarmonisedImage | None

    def under(self, planes: Array, box: Box) -> Array:
        """One of the arrays of `drawn`, on a box of voxels."""
        levels, rows, columns = (own[span] for own, span in zip(self.pixels, box, strict=True))
        distinct, repeats = np.unique(levels, return_inverse=True)
        return planes[distinct].take(columns, axis=2)[:, rows][repeats]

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
    measured: Measured,
    model: Model,
    overlap: float,
    progress: Progress,
) -> TileMap:
    """Tile each axial plane of the lungs and apply the model."""
    method = model.method
    layout = Layout(scan, anatomy, measured if method.harmonise else None, method, overlap)
    answers = in_threads(
        lambda index: _classify_plane(layout, index, model, measured),
        range(len(layout.levels)), progress, "Classifying tiles",
    )  # fmt: skip
    hu, shares, values, holes, sure, cysts = map(np.stack, zip(*answers, strict=True))
    if not (tiled := shares >= method.tissue.min_share).any():
        raise EmphysemaSVMError("The lungs are too small to tile. Check the mask and pixel size.")
    values = _agreed(
        values, shares, tiled, layout.steps_mm, _lift(measured, method.voting), method.voting
    )
    if model.spotter and {PANLOBULAR, CENTRILOBULAR} <= {*model.classes}:
        _confine_panlobular(values, shares, model)
    assert method.pixel_mm is not None
    cysts = continuing(cysts, holes, layout.steps_mm[0], method.pixel_mm, method.drawing)
    return TileMap(
        np.ascontiguousarray(np.moveaxis(_spread(values, tiled), -1, 0)),
        layout.box,
        layout.centres,
        Drawn(holes, sure, cysts),
        layout.pixels,
        HarmonisedImage(hu, layout.voxels) if method.harmonise else None,
    )


def _classify_plane(
    layout: Layout, index: int, model: Model, measured: Measured
) -> tuple[Array, ...]:
    method, plane = model.method, layout.plane(index).judged(model.spotter)
    row, column = np.nonzero(layout.per_tile(plane.counted) >= method.tissue.min_share)
    vectors = features(plane.tiles(layout.rows[row], layout.columns[column], method), method)
    # Lung too dense to tile, such as a consolidation, keeps a probability of zero.
    values = np.zeros((len(layout.rows), len(layout.columns), len(model.classes)), np.float32)
    likeness = np.broadcast_to(measured.likeness(), (len(vectors), len(measured.likeness())))
    values[row, column] = model.channels(np.hstack([vectors, likeness]))
    depth = layout.depth_mm(index)
    if model.subtyper and PARASEPTAL in model.classes:
        paraseptal = values[..., model.classes.index(PARASEPTAL)]
        paraseptal *= plausibility(plane, depth, layout.per_tile, method.rim)
    tile_odds = np.where(values[..., 0] > 0, logit(values[..., 0].clip(1e-6)), 0)
    down, across = layout.tile_at(*map(np.arange, plane.hu.shape))
    depth = np.minimum(depth, layout.fissure_mm(index)) if model.spotter else depth
    drawn = draw(plane, tile_odds.take(across, axis=1)[down], depth, method.drawing)
    hu, shares = np.rint(plane.hu.clip(max=4095)).astype(np.int16), layout.per_tile(plane.lungs)
    return hu, shares.astype(np.float32), values, drawn.holes, drawn.probability, drawn.paraseptal


def _confine_panlobular(values: Floats, shares: Floats, model: Model) -> None:
    """It is a disease of the whole lung, bases first. Merged holes elsewhere are centrilobular."""
    lung, marked = shares.sum(axis=(1, 2)), (shares * values[..., 0]).sum(axis=(1, 2))
    lower = lung.cumsum() - lung <= lung.sum() / 2
    in_lower, in_all = marked[lower].sum() / lung[lower].sum(), marked.sum() / lung.sum()
    if in_lower < max(
        model.method.drawing.generalised_share, model.method.drawing.even_share * in_all
    ):
        panlobular = values[..., model.classes.index(PANLOBULAR)]
        values[..., model.classes.index(CENTRILOBULAR)] += panlobular
        panlobular[...] = 0


def _lift(measured: Measured, how: Voting) -> float:
    noisy = np.interp(np.log(measured.noise_hu or 1e-3), np.log(how.lift_at_noise_hu), (0, 1))
    return how.lift * float(
        noisy * np.interp(measured.coarse_noise_hu or 0, how.blotchy_at_hu, (1, 0))
    )


def _agreed(
    values: Floats, shares: Floats, tiled: Mask, steps_mm: Floats, lift: float, how: Voting
) -> Floats:
    """Average each tile's answer with its neighbours'."""

    def mean(field: Floats, weights: Floats, sigmas_mm: tuple[float, ...]) -> Floats:
        blur = partial(ndimage.gaussian_filter, sigma=sigmas_mm / steps_mm, mode="constant")
        return blur(field * weights) / (blur(weights) + 1e-20)

    weights = tiled.astype(np.float32)
    odds = logit(values[..., 0].clip(how.sure, 1 - how.sure))
    votes = weights * values[..., 0] * shares**how.wholeness_power
    classes = values[..., 1:] / (values[..., 1:].sum(axis=-1, keepdims=True) + 1e-20)
    subtypes = [mean(field, votes, how.subtype_reach_mm) for field in np.moveaxis(classes, -1, 0)]
    return np.stack([expit(mean(odds, weights, how.reach_mm) + lift), *subtypes], axis=-1)


def _spread(values: Floats, known: Mask) -> Floats:
    """Give tiles off the lung their nearest neighbour's value, so that labels reach the pleura."""
    nearest = ndimage.distance_transform_edt(
        ~known, sampling=(1.5, 1, 1), return_distances=False, return_indices=True
    )
    return values[tuple(nearest)]
