"""A user's points on fissures: which fissure each lies on, and the lobes that they give."""

from collections.abc import Mapping, Sequence

import numpy as np

from EmphysemaSVMLib.anatomy.anatomy import Anatomy
from EmphysemaSVMLib.anatomy.borders import SEEN, Border
from EmphysemaSVMLib.anatomy.dividing import divided
from EmphysemaSVMLib.anatomy.lobe_shape import FISSURES, fissures_of
from EmphysemaSVMLib.anatomy.lobes import Chest
from EmphysemaSVMLib.anatomy.sides import SIDES
from EmphysemaSVMLib.core.arrays import Array, Floats
from EmphysemaSVMLib.core.errors import EmphysemaSVMError

Points = Sequence[Sequence[float]] | Array
FissurePoints = Points | Mapping[str, Points]
"""Points in LPS millimetres. A mapping is by label, which may say "oblique" or "horizontal"."""

MAX_POINTS = 500

_NEAR_LUNG_MM = 8.0
_SEEN_WEIGHT = 3.0  # A border that was seen is less likely to be the one that needs mending.
_SHARING_MM = 8.0  # Points are shared among two fissures only if that fits better by this much.


def mended(anatomy: Anatomy, points: FissurePoints) -> Anatomy:
    """The anatomy with borders through these points, in place of any that were given before."""
    labels, places_mm = _listed(points, anatomy)
    if (chest := anatomy.chest) is None:
        if not len(labels):
            return anatomy
        why = f"there are none, since {anatomy.why_no_lobes}" if anatomy.why_no_lobes else ""
        raise EmphysemaSVMError(
            f"Fissure points mend the lobes that we find, but {why or 'these are from a mask'}."
        )
    sides = np.array(
        [_side_at(at, label, chest) for at, label in zip(places_mm, labels, strict=True)]
    )
    names = np.zeros(len(labels), object)
    for side in np.unique(sides).tolist():
        own = sides == side
        names[own] = _fissures(labels[own], places_mm[own], side, anatomy)
    chosen = {f.name: places_mm[names == f.name] for f in FISSURES if f.name in names}
    same = chosen.keys() == anatomy.mended.keys()
    if same and all(np.array_equal(own, anatomy.mended[name]) for name, own in chosen.items()):
        return anatomy
    return divided(anatomy, chest, chosen)


def _listed(points: FissurePoints, anatomy: Anatomy) -> tuple[Array, Floats]:
    """Each point's label, and its place in mm from the scan's first voxel."""
    groups = points if isinstance(points, Mapping) else {"": points}
    try:
        pairs = [(str(label), at) for label, own in groups.items() for at in own]
        lps_mm = np.array([at for _, at in pairs], float).reshape(len(pairs), 3)
    except (TypeError, ValueError):
        lps_mm = np.full((1, 3), np.nan)
    if not np.isfinite(lps_mm).all():
        raise EmphysemaSVMError("Each fissure point must be three numbers: LPS millimetres.")
    if len(pairs) > MAX_POINTS:
        raise EmphysemaSVMError(
            f"There are {len(pairs)} fissure points; the limit is {MAX_POINTS}."
        )
    voxels = np.reshape([anatomy.grid.voxel_at(at) for at in lps_mm], (-1, 3))
    return np.array([label for label, _ in pairs], str), voxels * anatomy.grid.spacing_mm


def _side_at(place_mm: Floats, label: str, chest: Chest) -> int:
    axes = zip(chest.coarse.places_mm, place_mm, strict=True)
    near = chest.cells[np.ix_(*(abs(own - at) <= _NEAR_LUNG_MM for own, at in axes))]
    side = int(np.bincount(near[near > 0], minlength=1).argmax())
    point = f'The fissure point "{label}"' if label else "A fissure point"
    if side not in chest.outlines:
        raise EmphysemaSVMError(f"{point} lies outside the lungs. Move it onto the fissure.")
    words = label.casefold()
    wrong_side = SIDES[2 - side] in words and SIDES[side - 1] not in words
    if wrong_side or ("horizontal" in words and len(fissures_of(side)) == 1):
        raise EmphysemaSVMError(f"{point} lies in the {SIDES[side - 1]} lung. Move or rename it.")
    return side


def _fissures(labels: Array, places_mm: Floats, side: int, anatomy: Anatomy) -> Array:
    """Each point's fissure, from its label or else from the border that it fits best."""
    all_names = [each.name for each in fissures_of(side)]
    names = np.array([name for name in all_names if name in anatomy.fissures] or all_names, object)
    found = np.zeros(len(labels), object)
    for name in all_names:
        found[[name.split("_")[1] in label.casefold() for label in labels]] = name
    if (unnamed := found == 0).any():
        borders = [anatomy.fissures[name] for name in names if name in anatomy.fissures]
        found[unnamed] = names[
            _best_fitting(borders, places_mm[unnamed]) if len(borders) > 1 else 0
        ]
    return found


def _best_fitting(borders: list[Border], places_mm: Floats) -> Array:
    above_mm = np.array([each.surface.locate(places_mm)[1] for each in borders])
    weights = [1 + _SEEN_WEIGHT * each.share(each.states == SEEN) for each in borders]
    costs = abs(above_mm) * np.array(weights)[:, None]
    # Points on one fissure lie about as far from its border, however far that was off.
    together = costs.mean(axis=1) + 2 * above_mm.std(axis=1)
    if costs.min(axis=0).mean() + _SHARING_MM < together.min() / 2:
        return costs.argmin(axis=0)
    return np.full(len(places_mm), together.argmin())
