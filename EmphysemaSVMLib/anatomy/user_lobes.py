"""Which labels of a user's lungs are lobes, and which lobes they are."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from EmphysemaSVMLib.anatomy.anatomy import FIVE_LOBES, LOBES
from EmphysemaSVMLib.anatomy.coarse import Coarse
from EmphysemaSVMLib.anatomy.names import Role
from EmphysemaSVMLib.core.arrays import Array, Floats

_LEAST_SHARE = 0.02  # A label with less of its lung is a speck that some other tool left.
_LEAST_RISE_MM = 15.0  # The upper lobe's middle lies at least this far above the lower lobe's.
_LEFTOVER_SHARE = 0.1  # This share of a lung may lie between its lobes, and is shared among them.
_AGREEING_DICE = 0.8
# These name a label that covers several lobes, by their places in FIVE_LOBES.
_MERGED = {
    (0, 1): "right_upper_and_middle",
    (1, 2): "right_middle_and_lower",
    (0, 1, 2): "right_upper_middle_and_lower",
    (3, 4): "left_upper_and_lower",
}


@dataclass(frozen=True)
class Part:
    """A label that is lung."""

    label: int
    name: str
    role: Role
    side: int
    """RIGHT or LEFT, or 0 if the label lies on both sides."""
    voxels: int
    centre_mm: Floats


def name_lobes(parts: Collection[Part], cells: Array, ours: Callable[[], Array]) -> dict[int, str]:
    """Each lobe's name, by label. A whole set is named by position, any other by the user.

    Without those, labels are lobes if they part a lung as one of `ours` does.
    """
    named = {part.label: part.name for part in parts if part.role is Role.LOBE}
    total = sum(part.voxels for part in parts)
    sizeable = [
        part
        for part in parts
        if part.role is not Role.TISSUE and part.voxels > _LEAST_SHARE * total / 2
    ]
    for chosen in ([part for part in parts if part.label in named], sizeable):
        if placed := by_position(chosen):
            return placed
    titles = {lobe_title(name): name for name in (*FIVE_LOBES, *_MERGED.values())}
    named = {label: titles.get(name, name) for label, name in named.items()}
    named = named or _by_cover([part for part in sizeable if part.side], cells, ours)
    names = [*named.values()]
    return {k: f"{name} ({k})" if names.count(name) > 1 else name for k, name in named.items()}


def lobe_title(name: str) -> str:
    ours = name in (*FIVE_LOBES, *_MERGED.values())
    return f"{name.replace('_', ' ').capitalize()} lobe{'s' * ('_and_' in name)}" if ours else name


def _by_cover(parts: list[Part], cells: Array, ours: Callable[[], Array]) -> dict[int, str]:
    lungs = [own for side in LOBES if (own := [part for part in parts if part.side == side])]
    divided = [own for own in lungs if len(own) > 1]
    if not divided or any(part.role is Role.LUNG for own in divided for part in own):
        return {}
    lobes, found = ours(), {}
    for own in lungs:
        masks = [cells == part.label for part in own]
        shared = np.array([np.bincount(lobes[mask], minlength=6) for mask in masks])
        # Zones that are cut along the slices, such as thirds, share hardly a slice.
        overlap = np.sum([mask.any(axis=(1, 2)) for mask in masks], axis=0)
        if len(own) > 1 and ((overlap > 1).sum() < len(own) or not _follows_a_fissure(shared)):
            return {}
        for part, counts in zip(own, shared, strict=True):
            covered = tuple(np.flatnonzero(counts[1:] > shared[:, 1:].sum(axis=0) / 2).tolist())
            found[part.label] = _MERGED.get(covered, FIVE_LOBES[counts[1:].argmax()])
        found |= by_position(own)
    return found


def _follows_a_fissure(shared: Array) -> bool:
    """Whether some labels together match a lobe of ours. `shared` counts (label, lobe) cells."""
    for lobe in np.flatnonzero(shared[:, 1:].any(axis=0)) + 1:
        within = shared[:, lobe] > shared.sum(axis=1) / 2
        sizes = shared[within].sum() + shared[:, lobe].sum()
        if not within.all() and 2 * shared[within, lobe].sum() > _AGREEING_DICE * sizes:
            return True
    return False


def by_position(parts: Collection[Part]) -> dict[int, str]:
    """Lobe names by label. Empty unless each lung has its usual lobes, one above another."""
    found: dict[int, str] = {}
    for side in sorted({part.side for part in parts}):
        own = sorted((part for part in parts if part.side == side), key=lambda p: -p.centre_mm[0])
        if len(own) != len(LOBES.get(side, ())) or any(part.role is Role.LUNG for part in own):
            return {}
        # The middle lobe may reach as low as the lower one, but lies in front of it.
        own[1:] = sorted(own[1:], key=lambda part: part.centre_mm[1] - part.centre_mm[0])
        if own[0].centre_mm[0] - own[-1].centre_mm[0] < _LEAST_RISE_MM:
            return {}
        found |= {part.label: name for part, name in zip(own, LOBES[side], strict=True)}
    return found


def number_lobes(
    labels: Array, sides: Array, parts: Collection[Part], names: Mapping[int, str], coarse: Coarse
) -> tuple[Array, tuple[str, ...]]:
    """The numbered lobes and their names. Emphysema that was cut out of a lobe goes back in."""
    numbers, total = np.zeros(256, np.uint8), sum(part.voxels for part in parts)
    order = FIVE_LOBES if {*names.values()} <= {*FIVE_LOBES} else (*names.values(),)
    numbers[[*names]] = [order.index(name) + 1 for name in names.values()]
    lobes = numbers[labels]
    loose = [
        part.label
        for part in parts
        if part.label not in names
        and (part.role is Role.TISSUE or part.voxels < _LEFTOVER_SHARE * total / 2)
    ]
    if loose:
        where = np.nonzero(np.isin(np.arange(256), loose)[labels])
        cells = tuple(cell_of[axis] for cell_of, axis in zip(coarse.cell_of, where, strict=True))
        for side in LOBES:
            if (own := coarse.sample(lobes) * (coarse.sample(sides) == side)).any():
                nearest = ndimage.distance_transform_edt(own == 0, coarse.spacing_mm, False, True)
                lobes[where] += own[tuple(nearest)][cells] * (sides[where] == side)
    return lobes, order
