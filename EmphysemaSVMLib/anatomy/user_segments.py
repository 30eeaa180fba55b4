"""From a user's lung mask to an Anatomy: each label judged by its name and by what it covers."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
from scipy import ndimage

from EmphysemaSVMLib.anatomy.anatomy import Anatomy
from EmphysemaSVMLib.anatomy.coarse import Coarse
from EmphysemaSVMLib.anatomy.lung_mask import MAX_LABELS, LungMask, candidates
from EmphysemaSVMLib.anatomy.lungs import Air, split_sides
from EmphysemaSVMLib.anatomy.mask_fit import check_fit, misfit
from EmphysemaSVMLib.anatomy.names import Role, role_of
from EmphysemaSVMLib.anatomy.sides import LEFT, RIGHT
from EmphysemaSVMLib.anatomy.user_lobes import Part, by_position, name_lobes, number_lobes
from EmphysemaSVMLib.core.arrays import Array, Ints
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.grid import on_grid
from EmphysemaSVMLib.core.morphology import bounding_box, dilate, erode, pieces_in_3d
from EmphysemaSVMLib.core.progress import in_threads
from EmphysemaSVMLib.core.scan import Scan

_WHOLE_WITHIN = 0.01  # Labels that were saved as scaled integers come back as 1.00002.
_AERATED_HU = -400
# These are the kinds of thing that can lie under a label's voxel.
_DENSE, _LUNG, _GAS, _ROOM = range(4)
_MIN_AERATED_SHARE = 0.4
_MAX_ROOM_SHARE, _MAX_STRAY_SHARE = 0.03, 0.25
# No trachea or stomach holds this share of all the labelled air in the body.
_LUNG_SIZED_SHARE = 0.25
_ONE_SIDED_SHARE = 0.9
_WHOLE_LUNG_SHARE = 0.9
_CIP_TYPE = 256  # The Chest Imaging Platform adds this times a tissue type to a region's label.


def anatomy_from(
    mask: LungMask, lobe_names: Mapping[int, str], scan: Scan, coarse: Coarse, air: Air,
    our_lobes: Callable[[Array], Array],
) -> Anatomy:  # fmt: skip
    """A label with an unfamiliar name in `lobe_names` is a lobe, since the caller says so.

    `our_lobes` divides the cells of these sides, for labels that nothing else can name.
    """
    labels, values = _numbered(on_grid(mask.labels, scan.grid))
    given = {**mask.names, **lobe_names}
    names = [given.get(value, f"Label {value}") for value in values]
    roles = [role_of(name) for name in names]
    roles = [
        Role.LOBE if role is Role.UNKNOWN and value in lobe_names else role
        for value, role in zip(values, roles, strict=True)
    ]
    ruled_out = given.keys() - candidates(given)
    possible = np.array([value > 0 and value not in ruled_out for value in values])

    under = _under(labels, len(values), scan, coarse, air) * possible[:, None]
    stray_ml = 0.0
    if under[:, _ROOM].any():
        stray_ml = _drop_strays(labels, possible, coarse, air) * scan.grid.voxel_ml
        under = _under(labels, len(values), scan, coarse, air) * possible[:, None]
    aerated = _aerated_lung(under)
    if not aerated.any():
        raise _not_lung(under.sum(axis=0))
    cells = coarse.sample(labels)
    sides = split_sides(aerated[cells], coarse)
    parts = _parts(cells, sides, under.sum(axis=1), names, roles, coarse)
    kept = aerated | _collapsed_lobes(parts, aerated, aerated[cells], under, coarse)
    if _is_not_lung(total := under[kept].sum(axis=0)):
        raise _not_lung(total)
    # If the mask lies mostly on other gas, we missed these lungs and have no border to compare.
    if total[_LUNG] > total[_GAS]:
        check_fit(kept[cells], air.lungs, coarse.spacing_mm)
    parts = [part for part in parts if kept[part.label]]
    if all(part.role is Role.TISSUE for part in parts):
        _check_whole(kept[cells], air)

    # Where a label keeps to one side, its border is a better one than ours.
    own_side = np.zeros(len(values), np.uint8)
    own_side[[part.label for part in parts]] = [part.side for part in parts]
    drawn = np.zeros(labels.shape, np.uint8)
    for index, plane in enumerate(labels):
        side = own_side[plane]
        drawn[index] = np.where(side, side, coarse.on_slice(sides, index)) * kept[plane]

    left_out = [given[value] for value in sorted(ruled_out)]
    left_out += [names[k] for k in np.flatnonzero(possible & ~kept & under.any(axis=1))]
    left_out += [f"{stray_ml:.{int(stray_ml < 10)}f} mL outside the body"] * bool(stray_ml)
    anatomy = Anatomy(scan.grid, drawn, from_user=True, left_out=tuple(left_out))
    # A label's value is read from its name, which is all that Slicer keeps of it.
    numbers = [int(found[0]) if (found := re.search(r"\d{1,9}$", n)) else 0 for n in names]
    typed = [n > _CIP_TYPE and n % _CIP_TYPE in numbers for n in numbers]
    parts = [replace(part, role=Role.TISSUE) if typed[part.label] else part for part in parts]
    if not (lobes := name_lobes(parts, cells, lambda: our_lobes(coarse.sample(drawn)))):
        return anatomy
    numbered, order = number_lobes(labels, drawn, parts, lobes, coarse)
    return replace(anatomy, lobes=numbered, lobe_names=order)


def _numbered(stored: Array) -> tuple[Array, list[int]]:
    """The labels numbered from 1 without gaps, and the value that each number had."""
    distinct = np.unique(np.concatenate(in_threads(_distinct, stored)))
    whole = np.rint(distinct.astype(float))
    values = [0, *(int(value) for value in np.unique(whole) if value)]
    if len(values) > MAX_LABELS + 1 or np.abs(distinct - whole).max(initial=0) > _WHOLE_WITHIN:
        raise EmphysemaSVMError(
            f"The lung mask is not a labelmap: it must hold at most {MAX_LABELS} whole values."
        )
    if len(values) == 1:
        raise EmphysemaSVMError("The lung mask misses the lungs: it is empty or off the CT.")
    labels, borders = np.zeros(stored.shape, np.uint8), np.array(values[1:]) - 0.5

    def number(index: int) -> None:
        inside = stored[index] > 0.5
        labels[index][inside] = np.searchsorted(borders, stored[index][inside])

    in_threads(number, range(len(stored)))
    return labels, values


def _distinct(plane: Array) -> Array:
    """The positive values. Each begins a run somewhere, and runs are few."""
    flat = plane.ravel()
    starts = np.append(flat[0], flat[1:][flat[1:] != flat[:-1]])
    return np.unique(starts[starts > 0])[: MAX_LABELS + 2]


def _under(labels: Array, n_labels: int, scan: Scan, coarse: Coarse, air: Air) -> Ints:
    """The number of voxels for each (label, kind of thing under it)."""
    kinds = np.select([dilate(air.lungs), erode(air.outside)], [_LUNG, _ROOM], _GAS).astype(
        np.uint8
    )

    def count(index: int) -> Ints:
        inside = labels[index] > 0
        kind = coarse.on_slice(kinds, index)[inside] * (scan.hu[index][inside] < _AERATED_HU)
        return np.bincount(4 * labels[index][inside].astype(np.intp) + kind, minlength=4 * n_labels)

    return np.sum(in_threads(count, range(len(labels))), axis=0).reshape(-1, 4)


def _drop_strays(labels: Array, possible: Array, coarse: Coarse, air: Air) -> int:
    """Erase the pieces that lie outside the body, and count their voxels.

    If they are much of the mask they stay, since the mask then belongs to another image.
    """
    box = bounding_box(mask := possible[labels], (0, 0, 0))
    pieces, count = pieces_in_3d(mask := mask[box], coarse.contiguous)
    outside = mask & coarse.on_box(air.outside, box)
    sizes, away = (np.bincount(pieces[own], None, count + 1) for own in (mask, outside))
    stray = away > sizes / 2
    if sizes[stray].sum() > _MAX_STRAY_SHARE * sizes.sum():
        return 0
    labels[box][stray[pieces]] = 0
    return int(sizes[stray].sum())


def _is_not_lung(under: Ints) -> Array:
    total = np.maximum(under.sum(axis=-1), 1)
    dense, room = under[..., _DENSE] / total, under[..., _ROOM] / total
    return (dense > 1 - _MIN_AERATED_SHARE) | (room > _MAX_ROOM_SHARE)


def _not_lung(under: Ints) -> EmphysemaSVMError:
    shares = under / max(int(under.sum()), 1)
    if shares[_ROOM] > _MAX_ROOM_SHARE:
        return misfit(f"{shares[_ROOM]:.0%} of it lies on the air around the body")
    return misfit(f"it misses the lungs, with only {shares[_LUNG]:.0%} of it on aerated lung")


def _aerated_lung(under: Ints) -> Array:
    """A large label is lung even where we found none: that is when users bring their own."""
    inside = under[:, _LUNG] + under[:, _GAS]
    total = np.maximum(under.sum(axis=1), 1)
    mostly_air = inside > _MIN_AERATED_SHARE * total
    much_of_the_lung = under[:, _LUNG] > _LUNG_SIZED_SHARE * under[:, _LUNG].sum()
    found = under[:, _LUNG] > under[:, _GAS]
    large = inside > _LUNG_SIZED_SHARE * inside.sum()
    return (mostly_air & (found | large)) | much_of_the_lung


def _parts(
    cells: Array, sides: Array, voxels: Ints, names: list[str], roles: list[Role], coarse: Coarse
) -> list[Part]:
    parts = []
    for label, box in enumerate(ndimage.find_objects(cells, len(names) - 1), 1):
        if not voxels[label]:
            continue
        side, centre = 0, np.zeros(3)
        if box:  # A speck between the cells' centres has no box.
            own = cells[box] == label
            left = np.mean(sides[box][own] == LEFT)
            side = LEFT if left > _ONE_SIDED_SHARE else RIGHT if left < 1 - _ONE_SIDED_SHARE else 0
            centre = np.argwhere(own).mean(axis=0) + [span.start for span in box]
        place = centre * coarse.spacing_mm
        parts.append(Part(label, names[label], roles[label], side, int(voxels[label]), place))
    return parts


def _collapsed_lobes(
    parts: list[Part], aerated: Array, lungs: Array, under: Ints, coarse: Coarse
) -> Array:
    """A dense label beside the lungs is lung if named so, or if it is the one lobe missing."""
    low, high = np.flatnonzero(lungs.any(axis=(1, 2)))[[0, -1]] * coarse.spacing_mm[0]
    sure, kept = [part for part in parts if aerated[part.label]], np.zeros_like(aerated)
    for part in parts:
        dense = under[part.label].argmax() == _DENSE
        named = part.role in (Role.LUNG, Role.LOBE, Role.TISSUE)
        if dense and not aerated[part.label]:
            beside = part.side and low <= part.centre_mm[0] <= high
            completes = len(sure) == 4 and by_position([*sure, part])
            kept[part.label] = bool(beside and (named or completes))
    return kept


def _check_whole(tissue: Array, air: Air) -> None:
    """Painted examples, or one class of a result, would pass for a trimmed lung."""
    if np.count_nonzero(tissue & air.lungs) < _WHOLE_LUNG_SHARE * np.count_nonzero(air.lungs):
        raise EmphysemaSVMError(
            "The lung mask holds only kinds of tissue, such as normal lung or emphysema, and they "
            "do not fill the lungs. Choose segments of the lungs or lobes."
        )
