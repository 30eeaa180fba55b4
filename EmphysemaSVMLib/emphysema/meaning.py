"""What a user's labels stand for, where no name says so: judged by what they cover."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import SimpleITK as sitk

from EmphysemaSVMLib.anatomy.anatomy import Anatomy
from EmphysemaSVMLib.core.arrays import Array, Mask
from EmphysemaSVMLib.core.classes import EMPHYSEMA, MAX_CLASSES, NORMAL, words_of
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.grid import on_grid
from EmphysemaSVMLib.core.scan import Scan

_FILLS, _AGREES, _ONE_REGION = 0.9, 1 / 3, 0.85
_DARKEST_PERCENT = 90  # This much of a thresholded mask is darker than the lungs' median.
_NAMELESS = re.compile(r"(segment(ation)?|roi|label|mask|contour|structure|untitled)? ?\d*")


def is_nameless(name: str) -> bool:
    """Whether it is a name that a program gives to any new segment."""
    return bool(_NAMELESS.fullmatch(words_of(name)))


def whole_labels(image: sitk.Image, scan: Scan) -> tuple[Array, list[int]]:
    """A labelmap on the CT's grid, and the values above zero that it holds."""
    labels, values = on_grid(image, scan.grid), set[float]()
    for plane in labels:
        flat = plane.ravel()
        values |= {flat[0], *np.unique(flat[1:][flat[1:] != flat[:-1]]).tolist()}
        if len(values) > MAX_CLASSES + 1 or any(
            abs(v - round(v)) > 0.01 or v < -0.5 for v in values
        ):
            raise EmphysemaSVMError(
                f"The labels must be whole numbers from 0, and at most {MAX_CLASSES} of them."
            )
    if labels.dtype.kind == "f":
        labels = np.rint(labels).astype(np.int32)
    return labels, sorted({round(value) for value in values} - {0})


@dataclass(frozen=True)
class Cover:
    """The lungs that labels are judged against."""

    scan: Scan
    anatomy: Anatomy
    find: Callable[[], Array]
    """Gives a model's labels. It is called only if the anatomy cannot tell."""
    examples: bool = False
    """Whether the labels may be a few dabs, which are often normal lung that the model marks."""

    def classes_of(
        self, labels: Array, values: Collection[int], numbering: tuple[str, ...],
        assigned: Mapping[str, str],
    ) -> dict[int, str | None]:  # fmt: skip
        """The class of each label value. `numbering` is what 1, 2… mean in labels.nrrd."""
        usual = dict(enumerate(numbering, 1))
        known = {value: assigned.get(str(value), usual.get(value)) for value in values}
        if not values or assigned.keys() & map(str, values):
            return known
        first, *others = values
        if not others and (first == 1 or first not in usual):
            return {first: self.class_of(labels > 0, str(first))}
        if others and self._are_regions(self._sampled(labels)):
            raise EmphysemaSVMError(
                "The labels are the lungs or their lobes, not disease. Give them as the lung mask. "
                f'If they do mark disease, say which with classes={{"{others[0]}": "emphysema"}}.'
            )
        return known

    def class_of(self, mask: Mask, name: str) -> str:
        """Whether the only label is emphysema or normal lung. Raises if it could be either."""
        own = self._sampled(mask) & (lungs := self._sides > 0)
        if not own.any():
            return EMPHYSEMA  # The caller judges a label that is tiny or off the lungs.
        marked, hu = self._marked, self._sampled(self.scan.hu)
        reached, shared = self._reached(own), np.count_nonzero(own & marked)
        agrees = shared > _AGREES * own.sum()
        if np.array_equal(own, marked):
            return EMPHYSEMA
        if name == "1" and np.array_equal(own, lungs):  # These are our labels, with disease erased.
            return NORMAL
        if own.sum() >= _FILLS * np.count_nonzero(reached & (own | ~marked)):
            if shared < own.sum() / 2:
                return NORMAL
            agrees &= own.sum() < _FILLS * reached.sum()
        if agrees and (shared > marked.sum() / 2 or not self.examples):
            return EMPHYSEMA
        scattered = not self.examples or np.mean(own.any(axis=(1, 2))) > 1 / 2
        if scattered and np.percentile(hu[own], _DARKEST_PERCENT) < np.median(hu[lungs]):
            return EMPHYSEMA
        raise EmphysemaSVMError(
            f'What label "{name}" covers does not tell whether it is emphysema or normal lung. '
            f'Say which with classes={{"{name}": "emphysema"}}, or "normal" in its place.'
        )

    def _are_regions(self, labels: Array) -> bool:
        """Whether they fill the lungs, and change only from one lung or lobe to the next."""
        labels = labels * (self._sides > 0)
        if not labels.any() or np.count_nonzero(labels) < _FILLS * self._reached(labels > 0).sum():
            return False
        inside = labels > 0
        if len(np.unique(self._sides[inside])) > 1:
            pure = min(_purities(self._sides[inside], labels[inside]))
        elif self.anatomy.lobes is not None:
            pure = min(_purities(labels[inside], self._sampled(self.anatomy.lobes)[inside]))
            pure *= (
                len(np.unique(labels[inside])) > 1 and np.mean(labels[inside] == 1) < _ONE_REGION
            )
        else:
            return False
        agreeing = float(np.mean((labels > 1)[inside] == self._marked[inside]))
        return bool(pure > _ONE_REGION) and agreeing < _FILLS

    def _reached(self, own: Mask) -> Mask:
        """Each lung, in the slices where it has some of `own`."""
        lungs = (self._sides == side for side in (1, 2))
        return np.any([lung & (own & lung).any(axis=(1, 2), keepdims=True) for lung in lungs], 0)

    def _sampled(self, voxels: Array) -> Array:
        return voxels[self.anatomy.box][:, ::2, ::2]

    @cached_property
    def _sides(self) -> Array:
        return self._sampled(self.anatomy.sides)

    @cached_property
    def _marked(self) -> Mask:
        return self._sampled(self.find()) > 1


def _purities(values: Array, groups: Array) -> Iterator[float]:
    """For each group, the share of it that has its commonest value."""
    for group in np.unique(groups):
        counts = np.unique(values[groups == group], return_counts=True)[1]
        yield counts.max() / counts.sum()
