"""Which labels of a user's lungs are lobes, and which lobes they are."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from EmphysemaSVMLib.anatomy.anatomy import FIVE_LOBES, LOBES
from EmphysemaSVMLib.anatomy.coarse import Coarse
from EmphysemaSVMLib.anatomy.names import Role
from EmphysemaSVMLib.core.arrays import Array, Floats

_LEAST_SHARE = 0.02  # of its lung; less is a speck that some other tool left
_LEAST_RISE_MM = 15.0  # from the lower lobe's middle to the upper's
_LEFTOVER_SHARE = 0.1  # of a lung; this much may lie between its lobes and is shared among them


@dataclass(frozen=True)
class Part:
    """A label that is lung."""

    label: int
    name: str
    role: Role
    side: int
    """0 if it lies on both."""
    voxels: int
    centre_mm: Floats


def name_lobes(parts: Collection[Part]) -> dict[int, str]:
    """By label. A whole set of lobes is named by position, and any other by the user's names."""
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
    names = [*named.values()]
    return {k: f"{name} ({k})" if names.count(name) > 1 else name for k, name in named.items()}


def by_position(parts: Collection[Part]) -> dict[int, str]:
    """Empty unless each lung present has just its own number of lobes, one above another."""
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
    """And the name of each number. Emphysema that was cut out of a lobe goes back into it."""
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
