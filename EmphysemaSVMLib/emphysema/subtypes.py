"""Which subtype each place would have, if it were marked. Nothing else decides that.

Paraseptal disease is defined by where its holes lie, and panlobular by how far it extends, which
no tile can tell. Any other subtype is the one that the model's tiles vote for.
"""

import numpy as np
from scipy import ndimage

from EmphysemaSVMLib.anatomy.air_spaces import bullae_among, is_air_space, with_ring
from EmphysemaSVMLib.anatomy.sides import LEFT, RIGHT
from EmphysemaSVMLib.core.arrays import Array, Floats, Mask
from EmphysemaSVMLib.core.classes import PANLOBULAR, PARASEPTAL
from EmphysemaSVMLib.core.morphology import erode, pieces_in_3d
from EmphysemaSVMLib.core.progress import in_threads
from EmphysemaSVMLib.emphysema.layout import Layout
from EmphysemaSVMLib.emphysema.stack import Stack
from EmphysemaSVMLib.emphysema.vote import averaged
from EmphysemaSVMLib.scanner.harmonising import AIR_HU

_REACH_MM = 7.0  # The same along every axis, so that subtypes do not lie in layers.
_TOUCHING_MM = 4.5  # Harmonising blurs the pleura this far into a hole.
_SUBPLEURAL_MM = 10.0
_RESTING_SHARE = 0.08  # A cyst touches it along at least this much of its edge.
_GENERALISED_SHARE, _PANLOBULAR_SHARE = 0.05, 1 / 3
_WINS, _LOSES = 2.0, -1.0  # These lie beyond any probability.


def subtypes(layout: Layout, stack: Stack, probability: Floats, names: tuple[str, ...]) -> Array:
    """For each harmonised pixel, its subtype's place in `names`."""
    if len(names) == 1:
        return np.zeros(stack.hu.shape, np.uint8)
    reach, cysts = _REACH_MM / layout.steps_mm, np.zeros_like(stack.holes)
    marked, weights = probability > 1 / 2, stack.channels[..., 0] * stack.lung_shares
    scores = np.array(
        [averaged(stack.channels[..., k + 1], weights, reach) for k in range(len(names))]
    )
    if PARASEPTAL in names:
        cysts = _cysts(layout, stack, stack.depth_mm <= _TOUCHING_MM)
        # The lung between holes goes with the holes around it.
        in_cysts, in_holes = (layout.per_tile_of_planes(each) for each in (cysts, stack.holes))
        among_cysts = averaged(in_cysts / (in_holes + 1e-9), in_holes, reach) > 1 / 2
        scores[names.index(PARASEPTAL)] = np.where(among_cysts, 2 * _WINS, 2 * _LOSES)
        marked &= ~among_cysts
    if PANLOBULAR in names:
        own = names.index(PANLOBULAR)
        disease = stack.lung_shares * marked
        lungs = _generalised(layout.sides_of_tiles(), stack.lung_shares, disease)
        looks_so = (disease * lungs)[scores.argmax(axis=0) == own].sum()
        wins = looks_so > _PANLOBULAR_SHARE * (disease * lungs).sum()
        scores[own] = np.where(lungs & wins, _WINS, _LOSES)

    def of_plane(index: int) -> Array:
        own = np.array([layout.per_pixel(each[index]) for each in scores])
        if PARASEPTAL in names:
            paraseptal = own[names.index(PARASEPTAL)]
            paraseptal[stack.holes[index] | (stack.depth_mm[index] > _SUBPLEURAL_MM)] = -np.inf
            paraseptal[cysts[index]] = np.inf
        return own.argmax(axis=0).astype(np.uint8)

    return np.array(in_threads(of_plane, range(len(stack.hu))))


def _cysts(layout: Layout, stack: Stack, touching: Mask) -> Mask:
    """The holes that are air spaces, and rest on the pleura or on a fissure that was seen."""
    tissue, pixel_mm = stack.hu - round(AIR_HU), layout.pixel_mm
    edge, cysts = stack.holes & ~erode(stack.holes), np.zeros_like(stack.holes)

    pieces, _ = pieces_in_3d(stack.holes, layout.contiguous)
    boxes = ndimage.find_objects(pieces)
    for label in np.unique(pieces[edge & touching]).tolist():
        own = pieces[box := with_ring(boxes[label - 1], pixel_mm)] == label
        rests = touching[box][own & edge[box]].mean() > _RESTING_SHARE
        if rests and is_air_space(own, tissue[box], stack.lungs[box], pixel_mm):
            cysts[box] |= own
    others = stack.holes & ~cysts
    for box, own in bullae_among(others, tissue, stack.lungs, pixel_mm, layout.contiguous):
        cysts[box] |= own & touching[box][own].any()
    return cysts


def _generalised(sides: Array, lung_shares: Floats, disease: Floats) -> Mask:
    """The tiles of each lung whose disease is widespread below, and not mainly above."""
    found = np.zeros(sides.shape, bool)
    for lung in (sides == RIGHT, sides == LEFT):
        size, diseased = ((each * lung).sum(axis=(1, 2)) for each in (lung_shares, disease))
        lower = size.cumsum() - size / 2 <= size.sum() / 2
        least = max(_GENERALISED_SHARE * size[lower].sum(), diseased[~lower].sum() / 2)
        found |= lung & (diseased[lower].sum() > least)
    return found
