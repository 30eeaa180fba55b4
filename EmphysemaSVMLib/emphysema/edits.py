"""A user's corrected labels, from a file or from Slicer."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from EmphysemaSVMLib.anatomy.names import Role, role_of
from EmphysemaSVMLib.core.arrays import Array, Mask
from EmphysemaSVMLib.core.classes import NORMAL, SKIP, describe, recognise
from EmphysemaSVMLib.core.errors import EmphysemaSVMError, require_type
from EmphysemaSVMLib.core.grid import on_grid
from EmphysemaSVMLib.core.morphology import Pieces
from EmphysemaSVMLib.core.segments import Labels
from EmphysemaSVMLib.emphysema.meaning import Cover, is_nameless, whole_labels

_ANY_EMPHYSEMA = 255
_EDITED = re.compile(r"( \(edited\))+$")
_MAX_OUTSIDE_SHARE = 0.1
_NO_LUNG_SHARE = 0.02
_TRACE_SHARE = 0.02  # A model marks less than this of a healthy lung.


@dataclass(frozen=True)
class Edits:
    labels: Array
    """Each voxel's label, or 0 where nothing is painted."""
    ignored: tuple[str, ...] = ()
    meant_empty: bool = False
    """Whether the user has said what the labels would be, if there were any."""

    @classmethod
    def of(cls, labels: sitk.Image | Labels, cover: Cover, classes: tuple[str, ...]) -> "Edits":
        wanted = "a SimpleITK.Image, or what read_labels() returns"
        require_type("The labels", labels, sitk.Image | Labels, wanted)
        if not isinstance(labels, Labels):
            return cls._numbered(labels, {}, cover, classes)
        if labels.names or labels.numbered is None:
            return cls._named(labels, cover, classes)
        return cls._numbered(labels.numbered, labels.classes, cover, classes)

    @classmethod
    def _numbered(
        cls, image: sitk.Image, assigned: Mapping[str, str], cover: Cover, classes: tuple[str, ...]
    ) -> "Edits":
        stored, values = whole_labels(image, cover.scan)
        if not values:
            return cls(stored.astype(np.uint8), meant_empty=bool(assigned))
        kinds = cover.classes_of(stored, values, classes, assigned)
        if unknown := [value for value, kind in kinds.items() if kind is None]:
            raise EmphysemaSVMError(
                f"The labels must be whole numbers from 0 to {len(classes)}, as in labels.nrrd. "
                f'Or say what each other one is, as in classes={{"{unknown[0]}": "emphysema"}}.'
            )
        numbers = np.array([0, *(_assigned(str(kinds[v]), classes) for v in values)], np.uint8)
        if numbers[1:].tolist() == values:
            return cls(stored.astype(np.uint8, copy=False))
        return cls(np.array([numbers[np.searchsorted([0, *values], plane)] for plane in stored]))

    @classmethod
    def _named(cls, segments: Labels, cover: Cover, classes: tuple[str, ...]) -> "Edits":
        """Emphysema wins over normal lung where they overlap."""
        names, grid = segments.names, cover.scan.grid
        plain = {key: _EDITED.sub("", name) for key, name in names.items()}
        if twice := next(
            (plain[k] for k in names if plain[k] != names[k] and plain[k] in names.values()), None
        ):
            raise EmphysemaSVMError(
                f'There are two versions of "{twice}": one edited, and one from a later run. '
                "Delete the segments that you do not want measured."
            )

        def mask_of(key: Any) -> Mask:
            return on_grid(segments.segment(key, cover.scan), grid) > 0

        said = {key: segments.classes[n] for key, n in names.items() if n in segments.classes}
        if not said and len(names) == 1 and is_nameless(*names.values()):
            said = {key: cover.class_of(mask_of(key), name) for key, name in names.items()}
        values = {key: _label_of(plain[key], classes) for key in names}
        values |= {key: _assigned(kind, classes) for key, kind in said.items()}
        if not (painted := [key for key in names if values[key]]):
            raise EmphysemaSVMError(
                "No segment is named as normal lung or as emphysema. Rename one, or say which it "
                'is with classes={"NAME": "emphysema"}.'
            )
        labels = grid.orient(np.zeros(grid.size[::-1], np.uint8))
        for key in sorted(painted, key=lambda key: (values[key] > 1, -values[key])):
            np.copyto(labels, np.uint8(values[key]), where=mask_of(key))
        others = (names[key] for key in names if key not in painted)
        return cls(labels, tuple(n for n in others if role_of(n) not in (Role.LUNG, Role.LOBE)))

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
                outside += int(np.count_nonzero((own > 0) & (before == 0)))
                labels[index] = np.where(own == _ANY_EMPHYSEMA, np.maximum(before, 2), own.clip(1))
                labels[index] *= (before > 0) & self._lung(own, before)
            painted += np.bincount(sides[index][own > 0], minlength=3)
        if outside > _MAX_OUTSIDE_SHARE * painted.sum():
            raise EmphysemaSVMError(
                "The labels do not fit this CT: much of them lies outside the lungs. If they were "
                "made with a lung mask, give that too."
            )
        if not (painted.any() or self.meant_empty) and (
            np.count_nonzero(found > 1) > _TRACE_SHARE * np.count_nonzero(found)
        ):
            raise EmphysemaSVMError(
                "The labels do not fit this CT: they are empty, and the model finds emphysema. If "
                'there is none, confirm that with classes={"1": "emphysema"}.'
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
        if not (~kept & (before > 0)).any():
            return True
        # Emphysema that was erased together with all the lung around it is no lung either.
        pieces = Pieces(kept[None])
        return ndimage.binary_fill_holes(pieces.select(pieces.count(own[None] > 0) > 0)[0])


def _label_of(name: str, classes: tuple[str, ...]) -> int:
    titles = [describe(own, label).title for label, own in enumerate(classes, 1)]
    kind = classes[titles.index(name)] if name in titles else recognise(name)
    if kind in classes:
        return classes.index(kind) + 1
    return 0 if kind is None else 1 if kind == NORMAL else _ANY_EMPHYSEMA


def _assigned(kind: str, classes: tuple[str, ...]) -> int:
    label = classes.index(kind) + 1 if kind in classes else _label_of(kind, classes)
    if not label and kind != SKIP:
        raise EmphysemaSVMError(
            f'"{kind}" is no class. Use emphysema, {", ".join(classes)} or skip.'
        )
    return label
