"""A user's segments as one labelmap. Files and Slicer's nodes both come through here."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np
import SimpleITK as sitk

from EmphysemaSVMLib.anatomy.names import Role, role_of
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.grid import Grid, on_grid
from EmphysemaSVMLib.core.scan import Scan
from EmphysemaSVMLib.core.segments import Labels

MAX_LABELS = 255
_ATLAS = 16  # Among more segments than this, an unfamiliar name is some other organ.


class LungMask(NamedTuple):
    """Labels that may be lung, on any grid. Which of them are is judged against the CT."""

    labels: sitk.Image
    names: dict[int, str]


AnyMask: TypeAlias = sitk.Image | LungMask | Labels  # noqa: UP040  (isinstance needs the union)


def as_lung_mask(mask: AnyMask, scan: Scan) -> LungMask:
    if isinstance(mask, Labels) and (mask.names or mask.numbered is None):
        return merged(mask.names, lambda key: mask.segment(key, scan), scan.grid)
    if isinstance(mask, LungMask):
        return mask
    return LungMask(mask.numbered if isinstance(mask, Labels) else mask, {})


def candidates[Key](names: Mapping[Key, str]) -> list[Key]:
    """The segments that their names do not rule out."""
    roles = {key: role_of(name) for key, name in names.items()}
    atlas = len(roles) > _ATLAS and {Role.LUNG, Role.LOBE} & {*roles.values()}
    ruled_out = (Role.OTHER, Role.UNKNOWN) if atlas else (Role.OTHER,)
    return [key for key, role in roles.items() if role not in ruled_out]


def merged[Key](
    names: Mapping[Key, str], read: Callable[[Key], sitk.Image], grid: Grid | None = None
) -> LungMask:
    """One labelmap of the segments that may be lung, on `grid` or on that of the first."""
    if len(names) > MAX_LABELS:
        raise EmphysemaSVMError(
            f"The lung mask has {len(names)} segments; the limit is {MAX_LABELS}."
        )
    if not (keys := candidates(names)):
        raise EmphysemaSVMError("No segment of the lung mask is a lung or a lobe, by its name.")
    masks = {key: read(key) != 0 for key in keys}
    grid = grid or Grid.of(masks[keys[0]])

    def precedence(key: Key) -> tuple[bool, int]:
        """Lungs and lobes keep the emphysema in them. Otherwise the smaller segment wins."""
        named = role_of(names[key]) in (Role.LUNG, Role.LOBE)
        return named, -int(np.count_nonzero(sitk.GetArrayViewFromImage(masks[key])))

    values = {key: value for value, key in enumerate(names, 1)}
    labels = grid.orient(np.zeros(grid.size[::-1], np.uint8))
    for key in sorted(keys, key=precedence):
        np.copyto(labels, np.uint8(values[key]), where=on_grid(masks[key], grid).view(bool))
    return LungMask(grid.to_image(labels), {values[key]: name for key, name in names.items()})
