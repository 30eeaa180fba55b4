"""The real lung that the bundled models learn from, as one region for each piece of a slice."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pydicom

from EmphysemaSVMLib.anatomy.sides import LEFT, RIGHT
from EmphysemaSVMLib.core.arrays import Mask
from EmphysemaSVMLib.core.classes import EMPHYSEMA, NORMAL
from EmphysemaSVMLib.core.morphology import bounding_box
from EmphysemaSVMLib.io.images import read_ct
from EmphysemaSVMLib.scanner.slabs import through_lungs
from EmphysemaSVMLib.training.regions import Crop, Region, Segment, Study
from Testing.real_data import FURTHER, readings
from Tools.models import labels

_CLEAN_SLICES = 16
_MARGIN_MM = 12


def regions() -> list[Region]:
    found: list[Region] = []
    for name in readings():
        if not any(kept_out in name for kept_out in labels.NEVER_TRAINED_ON):
            found += regions_of(name)
    for number, sides in labels.CLEAN_SLICES.items():
        found += _clean(single_slice(number), sides)
    for number, discs in labels.DISEASED_SLICES.items():
        found += _diseased(single_slice(number), [(0, *disc) for disc in discs])
    return found


def regions_of(name: str) -> list[Region]:
    """The regions of a whole scan or a stack. One that was read as unsure has none."""
    scan = readings()[name]
    if scan.reading == "clean":
        sides = (LEFT,) if name == labels.UNSURE_RIGHT_LUNG else (RIGHT, LEFT)
        return list(_clean(Study(read_ct(scan.path), name), sides))
    if scan.reading == "emphysema":
        return list(_diseased(Study(read_ct(scan.path), name), labels.DISEASED[name]))
    return []


def single_slice(number: int) -> Study:
    (path,) = (FURTHER / "TCGA-slices").glob(f"ID_{number:04}_*")
    return Study(read_ct(path), pydicom.dcmread(path, stop_before_pixels=True).PatientID)


def _clean(study: Study, sides: Sequence[int]) -> Iterator[Region]:
    """The lungs take turns, from base to apex."""
    for turn, side in enumerate(sides):
        lung = study.lungs == side
        levels = through_lungs(np.sqrt(lung.sum(axis=(1, 2))).astype(int), _CLEAN_SLICES)
        for index in levels[turn :: len(sides)] if len(levels) > 1 else levels:
            painted = np.zeros_like(lung)
            painted[index] = lung[index]
            yield from map(_tight, _pieces(study, NORMAL, painted))


def _diseased(study: Study, discs: Sequence[tuple[int, ...]]) -> Iterator[Region]:
    painted = np.zeros(study.lungs.shape, bool)
    rows, columns = np.indices(painted.shape[1:])
    for index, row, column, radius in discs:
        painted[max(index - 1, 0) : index + 2] |= np.hypot(rows - row, columns - column) <= radius
    return _pieces(study, EMPHYSEMA, painted)


def _pieces(study: Study, name: str, painted: Mask) -> Iterator[Region]:
    segment = Segment("", name, study.scan.grid.to_image(painted.view(np.uint8)))
    for region in study.painted([segment]).regions:
        for crop in region.crops:
            if crop.painted.sum() * np.prod(region.spacing_mm) > _MARGIN_MM**2:
                yield replace(region, crops=(crop,))


def _tight(region: Region) -> Region:
    """A whole lung needs little around it, and the other lung would only cost time."""
    (crop,) = region.crops
    box = bounding_box(crop.painted, tuple(round(_MARGIN_MM / mm) for mm in region.spacing_mm))
    planes = crop.hu, crop.slab, crop.lungs, crop.painted
    return replace(region, crops=(Crop(*(plane[box] for plane in planes)),))
