"""A user's corrected labels, from a file or from Slicer."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from EmphysemaSVMLib.core.arrays import Array, Mask
from EmphysemaSVMLib.core.classes import NORMAL, describe, recognise
from EmphysemaSVMLib.core.errors import EmphysemaSVMError, require_type
from EmphysemaSVMLib.core.grid import Grid, on_grid
from EmphysemaSVMLib.io.segment_files import Labels

Key = TypeVar("Key")

_ANY_EMPHYSEMA = 255
_EDITED = re.compile(r"( \(edited\))+$")
_MAX_OUTSIDE_SHARE = 0.1
_NO_LUNG_SHARE = 0.02


@dataclass(frozen=True)
class Edits:
    labels: Array
    """0 where nothing is painted."""
    ignored: tuple[str, ...] = ()

    @classmethod
    def of(cls, labels: sitk.Image | Labels, grid: Grid, classes: tuple[str, ...]) -> "Edits":
        wanted = "a SimpleITK.Image, or what read_labels() returns"
        require_type("The labels", labels, sitk.Image | Labels, wanted)
        if isinstance(labels, Labels) and (labels.names or labels.numbered is None):
            return cls._named(labels.names, labels.segment, grid, classes)
        return cls._numbered(
            labels.numbered if isinstance(labels, Labels) else labels, grid, classes
        )

    @classmethod
    def _numbered(cls, image: sitk.Image, grid: Grid, classes: tuple[str, ...]) -> "Edits":
        labels = on_grid(image, grid)
        whole = labels if labels.dtype.kind in "iu" else np.rint(labels)
        if (
            whole.min() < 0
            or whole.max() > len(classes)
            or (whole is not labels and np.abs(labels - whole).max() > 0.01)
        ):
            raise EmphysemaSVMError(
                f"The labels must be whole numbers from 0 to {len(classes)}, as in labels.nrrd."
            )
        return cls(whole.astype(np.uint8, copy=False))

    @classmethod
    def _named(
        cls,
        names: Mapping[Key, str],
        read: Callable[[Key], sitk.Image],
        grid: Grid,
        classes: tuple[str, ...],
    ) -> "Edits":
        """Emphysema wins over normal lung where they overlap."""
        plain = {key: _EDITED.sub("", name) for key, name in names.items()}
        if twice := next(
            (plain[k] for k in names if plain[k] != names[k] and plain[k] in names.values()), None
        ):
            raise EmphysemaSVMError(
                f'There are two versions of "{twice}": one was edited, and one is from a later run. '
                "Delete the segments that you do not want measured."
            )
        values = {key: value for key in names if (value := _label_of(plain[key], classes))}
        if not values:
            raise EmphysemaSVMError("No segment is named as normal lung or as emphysema.")
        labels = grid.orient(np.zeros(grid.size[::-1], np.uint8))
        for key in sorted(values, key=lambda key: (values[key] > 1, -values[key])):
            np.copyto(labels, np.uint8(values[key]), where=on_grid(read(key), grid) > 0)
        return cls(labels, tuple(name for key, name in names.items() if key not in values))

    def over(self, found: Array, sides: Array) -> tuple[Array, int]:
        """The labels that result from these and the model's, and the voxels painted off the lung.

        Erased emphysema is normal lung. Normal lung that was erased out to the pleura is no lung.
        """
        labels, outside, painted = np.zeros_like(found), 0, np.zeros(3, int)
        for index in np.flatnonzero(self.labels.max(axis=(1, 2)) | found.max(axis=(1, 2))).tolist():
            own, before = self.labels[index], found[index]
            if np.array_equal(own, before):
                labels[index] = before
            else:
                outside += np.count_nonzero((own > 0) & (before == 0))
                labels[index] = np.where(own == _ANY_EMPHYSEMA, np.maximum(before, 2), own.clip(1))
                labels[index] *= (before > 0) & self._lung(own, before)
            painted += np.bincount(sides[index][own > 0], minlength=3)
        if not painted[1:].any() or outside > _MAX_OUTSIDE_SHARE * painted.sum():
            raise EmphysemaSVMError(
                "The labels do not fit this CT: they are empty, or much of them lies outside the lungs. "
                "If they were made with a lung mask, give that too."
            )
        for side in (
            np.flatnonzero(painted[1:] < _NO_LUNG_SHARE * painted.sum()) + 1
            if self._has_normal
            else ()
        ):
            labels[sides == side] = 0
        return labels, outside

    @cached_property
    def _has_normal(self) -> bool:
        return any((plane == 1).any() for plane in self.labels)

    def _lung(self, own: Array, before: Array) -> Mask | bool:
        if not self._has_normal:
            return True
        kept = (own > 0) | (before > 1)
        return ndimage.binary_fill_holes(kept) if (~kept & (before > 0)).any() else True


def _label_of(name: str, classes: tuple[str, ...]) -> int:
    titles = [describe(own, label).title for label, own in enumerate(classes, 1)]
    kind = classes[titles.index(name)] if name in titles else recognise(name)
    if kind in classes:
        return classes.index(kind) + 1
    return 0 if kind is None else 1 if kind == NORMAL else _ANY_EMPHYSEMA
