"""From a scan to its tile map in five steps: planes, spots, tiles, vote and subtypes."""

import numpy as np
from scipy.special import logit

from EmphysemaSVMLib.anatomy.anatomy import Anatomy
from EmphysemaSVMLib.core.arrays import Floats
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.progress import Progress, in_threads
from EmphysemaSVMLib.core.scan import Scan
from EmphysemaSVMLib.emphysema.holes import draw
from EmphysemaSVMLib.emphysema.layout import Layout
from EmphysemaSVMLib.emphysema.model import Model
from EmphysemaSVMLib.emphysema.planes import Plane
from EmphysemaSVMLib.emphysema.stack import Stack
from EmphysemaSVMLib.emphysema.subtypes import subtypes
from EmphysemaSVMLib.emphysema.tile_map import TileMap
from EmphysemaSVMLib.emphysema.vote import vote
from EmphysemaSVMLib.scanner.harmonising import HarmonisedImage, Measured
from EmphysemaSVMLib.texture.features import features
from EmphysemaSVMLib.texture.parenchyma import MIN_SHARE

# A tile with no more lung than this may lack parenchyma only because the chest wall is so near.
_SLIVER_SHARE = 0.4


def classify(
    scan: Scan, anatomy: Anatomy, measured: Measured, model: Model, overlap: float,
    progress: Progress,
) -> TileMap:  # fmt: skip
    layout = Layout(scan, anatomy, measured, model.method, overlap)

    def classified(index: int) -> Stack:
        # 1. A plane is a slab of the lungs, as one standard scanner would have shown it.
        plane = layout.plane(index)
        # 2. One SVM judges each of its dark spots.
        plane = plane.judged(model.spotter)
        # 3. Another judges each tile, by its texture and by the spots in it.
        channels = _tiles(plane, layout, model, measured)
        tile_log_odds = np.where(
            channels[..., 0] > 0, logit(channels[..., 0].clip(1e-6, 1 - 1e-6)), 0
        )
        holes, sure = draw(plane, layout.per_pixel(tile_log_odds))
        hu = np.rint(plane.hu.clip(max=4095)).astype(np.int16)
        lung_shares = layout.per_tile(plane.lungs).astype(np.float32)
        return Stack(hu, plane.lungs, holes, sure, lung_shares, channels)

    planes = range(len(layout.levels))
    stack = Stack.of(in_threads(classified, planes, progress, "Classifying tiles"))
    tiled = stack.lung_shares >= MIN_SHARE
    if model.method.slivers_abstain:
        tiled &= (stack.channels[..., 0] > 0) | (stack.lung_shares > _SLIVER_SHARE)
    if not tiled.any():
        raise EmphysemaSVMError("The lungs are too small to tile. Check the mask and pixel size.")
    # 4. Neighbouring tiles vote.
    probability = vote(stack.channels[..., 0], tiled, layout.steps_mm, model.method, measured)
    # 5. Each place is given the subtype that it would have, if it were marked.
    kinds = subtypes(layout, stack, probability, model.classes[1:])
    return TileMap(
        probability, layout.box, layout.centres, stack.holes, stack.hole_probability, kinds,
        layout.pixel_of_voxel,
        HarmonisedImage(stack.hu, layout.voxel_of_pixel) if model.method.harmonise else None,
    )  # fmt: skip


def _tiles(plane: Plane, layout: Layout, model: Model, measured: Measured) -> Floats:
    """Lung that is too dense to tile, such as a consolidation, keeps a probability of zero."""
    row, column = np.nonzero(layout.per_tile(plane.counted) >= MIN_SHARE)
    tiles = plane.tiles(layout.rows[row], layout.columns[column], model.method)
    likeness = np.tile(measured.likeness(), (len(tiles), 1))
    channels = np.zeros((len(layout.rows), len(layout.columns), len(model.classes)), np.float32)
    channels[row, column] = model.channels(np.hstack([features(tiles, model.method), likeness]))
    return channels
