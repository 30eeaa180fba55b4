"""Which subtype each place would have, if it were marked. Nothing else decides that.

Paraseptal disease is defined by where its holes lie, and panlobular by how far it extends, which
no tile can tell. Any other subtype is the one that the model's tiles vote for.
"""

from itertools import compress

import numpy as np

from EmphysemaSVMLib.anatomy.air_spaces import bullae_among, fades, holes_with, is_air_space
from EmphysemaSVMLib.anatomy.sides import LEFT, RIGHT
from EmphysemaSVMLib.core.arrays import Array, Box, Floats, Mask
from EmphysemaSVMLib.core.classes import PANLOBULAR, PARASEPTAL
from EmphysemaSVMLib.core.morphology import dilate, erode
from EmphysemaSVMLib.core.progress import in_threads
from EmphysemaSVMLib.emphysema.holes import CERTAIN
from EmphysemaSVMLib.emphysema.layout import Layout
from EmphysemaSVMLib.emphysema.stack import Stack
from EmphysemaSVMLib.emphysema.vote import averaged
from EmphysemaSVMLib.scanner.harmonising import AIR_HU

_REACH_MM = 7.0  # The reach is the same along every axis, so that subtypes do not lie in layers.
_TOUCHING_MM = 4.5  # Harmonising blurs the pleura this far into a hole.
_BESIDE_MM = 14.0  # The tiles that lie on a cyst mark the lung this far around it.
_RESTING_SHARE = 0.08  # A cyst touches the pleura along at least this much of its edge.
_WALLS_ADD_HU = 20  # Harmonising blurs this much of its walls into a cyst of 6 mm.
_CYSTS_BY_CHANCE = 3  # A healthy lung can have this many.
# Generalised disease takes at least this much of the lower half of a lung.
_GENERALISED_SHARE = 0.1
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
        cysts = _cysts(layout, stack)
        # The lung between holes goes with the holes around it.
        in_cysts, in_holes = (layout.per_tile_of_planes(each) for each in (cysts, stack.holes))
        among_cysts = averaged(in_cysts / (in_holes + 1e-9), in_holes, reach) > 1 / 2
        scores[names.index(PARASEPTAL)] = np.where(among_cysts, 2 * _WINS, 2 * _LOSES)
        marked &= ~among_cysts
    if PANLOBULAR in names:
        own = names.index(PANLOBULAR)
        disease = stack.lung_shares * marked
        even = disease * (scores.argmax(axis=0) == own)
        scores[own] = np.where(_panlobular(layout, stack, disease, even), _WINS, _LOSES)

    def of_plane(index: int) -> Array:
        own = np.array([layout.per_pixel(each[index]) for each in scores])
        if PARASEPTAL in names:
            paraseptal = own[names.index(PARASEPTAL)]
            beside = dilate(cysts[index], round(_BESIDE_MM / layout.pixel_mm))
            paraseptal[stack.holes[index] | ~beside] = -np.inf
            paraseptal[cysts[index]] = np.inf
        return own.argmax(axis=0).astype(np.uint8)

    return np.array(in_threads(of_plane, range(len(stack.hu))))


def _cysts(layout: Layout, stack: Stack) -> Mask:
    """The air spaces that lie on the pleura or on a fissure that was seen."""
    tissue, planes = stack.hu - round(AIR_HU), range(len(stack.hu))
    touching = np.array(in_threads(lambda k: layout.depth_mm(k) <= _TOUCHING_MM, planes))
    cysts = _resting_cysts(layout, stack, tissue, touching)
    image = tissue, stack.lungs & ~cysts, layout.pixel_mm, layout.contiguous
    for box, own in bullae_among(stack.holes & ~cysts, *image):
        cysts[box] |= own & touching[box][own].any()
    return cysts


def _resting_cysts(layout: Layout, stack: Stack, tissue: Array, touching: Mask) -> Mask:
    """A cyst has two signs: it rests on the pleura, and is an air space with a sharp edge."""
    edge, cysts = stack.holes & ~erode(stack.holes), np.zeros_like(stack.holes)
    near = [*holes_with(edge & touching, stack.holes, layout.pixel_mm, layout.contiguous)]
    rests = [touching[box][own & edge[box]].mean() > _RESTING_SHARE for box, own in near]
    resting = [*compress(near, rests)]

    # Cysts come in rows, so the next hole on the pleura is no part of a cyst's surroundings.
    sound = stack.lungs.copy()
    for box, own in resting:
        sound[box] &= ~own

    def is_space(box: Box, own: Mask, darker_hu: int = 0) -> bool:
        return is_air_space(own, tissue[box] - darker_hu * own, sound[box], layout.pixel_mm)

    marked = alike = 0
    for box, own in resting:
        is_marked = stack.hole_probability[box][own].max() > CERTAIN / 2
        marked += is_marked
        beside = own, tissue[box], sound[box] | own, layout.pixel_mm
        if is_space(box, own, _WALLS_ADD_HU) and not fades(*beside):
            alike += is_marked
            cysts[box] |= own & is_space(box, own)

    # Where most marked holes on the pleura are like cysts, either sign is enough for any hole.
    if alike > max(marked / 2, _CYSTS_BY_CHANCE):
        for (box, own), on_pleura in zip(near, rests, strict=True):
            cysts[box] |= own & (on_pleura or is_space(box, own))
    return cysts


def _panlobular(layout: Layout, stack: Stack, disease: Floats, even: Floats) -> Mask:
    """The tiles of each lung whose disease is generalised, and is worst below or looks even.

    A bulla looks even too, but it lies in one lung and fills under half of that.
    """
    found = np.zeros(disease.shape, bool)
    if not disease.any():
        return found
    sides, fitting = layout.sides_of_tiles(), []
    lungs = [lung for side in (RIGHT, LEFT) if (lung := sides == side).any()]
    for lung in lungs:
        size, ill = ((each * lung).sum(axis=(1, 2)) for each in (stack.lung_shares, disease))
        lower = size.cumsum() - size / 2 <= size.sum() / 2
        below = ill[lower].sum() / size[lower].sum()
        above = ill[~lower].sum() / size[~lower].sum() if size[~lower].any() else below
        looks_even = even[lung].sum() > ill.sum() / 2
        fitting.append(below > max(_GENERALISED_SHARE, above / 2 if looks_even else 2 * above))
        found |= lung & (fitting[-1] and below > 1 / 2)
    return sides > 0 if all(fitting) else found
