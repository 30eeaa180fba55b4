"""Labelled regions: the pixels that training starts from."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from EmphysemaSVMLib.anatomy.anatomy import Anatomy
from EmphysemaSVMLib.anatomy.finding import anatomy_of
from EmphysemaSVMLib.anatomy.lung_mask import AnyMask
from EmphysemaSVMLib.core.arrays import Array, Ints, Mask
from EmphysemaSVMLib.core.errors import EmphysemaSVMError, require_type
from EmphysemaSVMLib.core.grid import on_grid
from EmphysemaSVMLib.core.morphology import bounding_box
from EmphysemaSVMLib.core.scan import Scan
from EmphysemaSVMLib.emphysema.planes import without_pleural_gas
from EmphysemaSVMLib.scanner.harmonising import Measured
from EmphysemaSVMLib.scanner.measuring import measure
from EmphysemaSVMLib.scanner.slabs import slab

_CONTEXT_MM = 36  # This much is kept around a region, for the tiles centred on its edge.
_PATCH_MM = 130  # An image narrower than this is a piece of lung, not a chest.
_MAX_REGIONS = 60  # Only the largest regions of each class in a study are kept.
_MAX_SLICES = 120  # The slices kept for each class in a study are evenly spread.


@dataclass(frozen=True, eq=False)
class Crop:
    """One axial slice through a region, at the CT's own pixel size."""

    hu: Array
    slab: Array
    """`hu` averaged with its neighbours, as harmonising wants it."""
    lungs: Mask
    painted: Mask


@dataclass(frozen=True, eq=False)
class Region:
    """One connected piece of one class."""

    tissue_class: str
    subject: str
    study: str
    """A digest of the CT's voxels."""
    spacing_mm: tuple[float, float]
    measured: Measured
    crops: tuple[Crop, ...]


@dataclass(frozen=True)
class Segment:
    name: str
    tissue_class: str
    mask: sitk.Image
    """The segment's voxels, on any grid."""


@dataclass(frozen=True)
class Painted:
    regions: list[Region]
    conflicting_voxels: int
    """The number of voxels that two classes claim, which are left out."""


class Study:
    """A CT from which to take regions."""

    def __init__(
        self, image: sitk.Image, subject: str = "", lung_mask: AnyMask | None = None
    ) -> None:
        self.scan = scan = Scan.of(image)
        self.digest = hashlib.sha256(scan.hu.data).hexdigest()[:16]
        self._subject = str(subject) or self.digest
        spacing_mm = scan.grid.spacing_mm
        if lung_mask is None and max(np.multiply(scan.hu.shape, spacing_mm)[1:]) < _PATCH_MM:
            lungs = np.ones_like(scan.hu, np.uint8)
            self.anatomy = Anatomy(scan.grid, lungs, measure(scan, lungs))
        else:
            self.anatomy = anatomy_of(scan, lung_mask, lobes=False)
        self.lungs, self.measured = self.anatomy.sides, self.anatomy.measured

    @cached_property
    def _hu(self) -> Array:
        return without_pleural_gas(self.scan, self.anatomy, (slice(None),) * 3)

    def whole(self, tissue_class: str) -> Region:
        """All of the lung in the image as one example."""
        lungs = self.lungs > 0
        return self._region(tissue_class, lungs, (0, 0, 0), _MAX_SLICES)

    def painted(self, segments: Iterable[Segment]) -> Painted:
        """Segments of one class merge. Only what lies in the lungs counts."""
        masks: dict[str, Mask] = {}
        for segment in segments:
            require_type("Each segment", segment, Segment, "a Segment")
            require_type("A segment's mask", segment.mask, sitk.Image, "a SimpleITK.Image")
            mask = on_grid(segment.mask, self.scan.grid) > 0
            if not (in_lungs := mask & (self.lungs > 0)).any():
                fault = "lies outside the lungs" if mask.any() else "is empty, or off the CT"
                raise EmphysemaSVMError(
                    f'Segment "{segment.name}" {fault}. Paint it in the lungs, or leave it out.'
                )
            masks[segment.tissue_class] = in_lungs | masks.get(segment.tissue_class, False)
        claims = np.zeros(self.lungs.shape, np.uint8)
        for mask in masks.values():
            claims += mask
        regions = []
        for tissue_class, mask in masks.items():
            if not (own := mask & (claims == 1)).any():
                raise EmphysemaSVMError(
                    f'All that is painted as "{tissue_class}" is also painted as another class.'
                )
            regions += self._connected(tissue_class, own)
        return Painted(regions, int(np.count_nonzero(claims > 1)))

    def _connected(self, tissue_class: str, mask: Mask) -> list[Region]:
        outer = bounding_box(mask, (0, 0, 0))
        pieces, _ = ndimage.label(mask[outer], np.ones((3, 3, 3)))
        boxes, sizes = ndimage.find_objects(pieces), np.bincount(pieces[mask[outer]])[1:]
        largest = np.sort(np.argsort(-sizes, kind="stable")[:_MAX_REGIONS])
        depths = np.array([boxes[index][0].stop - boxes[index][0].start for index in largest])
        return [
            self._region(
                tissue_class,
                pieces[boxes[index]] == index + 1,
                tuple(a.start + b.start for a, b in zip(outer, boxes[index], strict=True)),
                count,
            )
            for index, count in zip(largest, fair_shares(depths, _MAX_SLICES), strict=True)
        ]

    def _region(
        self, tissue_class: str, mask: Mask, corner: tuple[int, ...], max_slices: int
    ) -> Region:
        slice_mm, row_mm, column_mm = self.scan.grid.spacing_mm
        margins = round(_CONTEXT_MM / row_mm), round(_CONTEXT_MM / column_mm)
        filled = np.flatnonzero(mask.any(axis=(1, 2)))
        crops = []
        for level in filled[evenly(len(filled), max_slices)]:
            painted = np.zeros(self.lungs.shape[1:], bool)
            painted[corner[1] :, corner[2] :][: mask.shape[1], : mask.shape[2]] = mask[level]
            index, box = corner[0] + level, bounding_box(painted, margins)
            hu, lungs = self._hu[:, *box], self.lungs[index, *box] > 0
            averaged = np.rint(slab(hu, index, slice_mm)).astype(np.int16)
            crops.append(Crop(hu[index].copy(), averaged, lungs, painted[box].copy()))
        spacing_mm = row_mm, column_mm
        return Region(
            tissue_class, self._subject, self.digest, spacing_mm, self.measured, tuple(crops)
        )


def checked_regions(regions: Sequence[Region]) -> Sequence[Region]:
    wanted = "a list of regions, as in read_manifest(...).regions"
    require_type("The examples", regions, list | tuple, wanted)
    for region in regions:
        require_type("Each example", region, Region, "a region")
    return regions


def evenly(length: int, count: int) -> Ints:
    """At most `count` indices, spread over `length`."""
    count = min(count, length)
    return ((np.arange(count) + 0.5) * length / max(count, 1)).astype(int)


def fair_shares(sizes: Ints, total: int) -> Ints:
    """Divide `total` equally, passing on what the small cannot use."""
    shares = np.zeros(len(sizes), int)
    for done, index in enumerate(np.argsort(sizes, kind="stable")):
        shares[index] = min(sizes[index], total // (len(sizes) - done))
        total -= shares[index]
    return shares
