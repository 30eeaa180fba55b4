"""The headers of the images that a DICOM SEG or RTSTRUCT refers to, and our labels on them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import config, uid
from pydicom.valuerep import format_number_as_ds, validate_value

from EmphysemaSVMLib.core.arrays import Array, Floats
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.grid import Grid
from EmphysemaSVMLib.io.dicom.headers import read_header
from EmphysemaSVMLib.io.dicom.quiet import quiet

IDENTITY = (
    "PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID",
    "StudyDate", "StudyTime", "ReferringPhysicianName", "PositionReferenceIndicator",
)  # fmt: skip
"""These may be empty but not absent, and anonymisers often remove them."""
_OPTIONAL = (
    "IssuerOfPatientID", "PatientAge", "PatientSize", "PatientWeight", "StudyDescription",
    "PatientIdentityRemoved", "DeidentificationMethod", "LossyImageCompression",
)  # fmt: skip
_AS_THEY_ARE = (
    "SOPClassUID", "SOPInstanceUID", "SeriesInstanceUID", "StudyInstanceUID", "FrameOfReferenceUID",
    "Rows", "Columns", "NumberOfFrames", "SharedFunctionalGroupsSequence",
    "PerFrameFunctionalGroupsSequence", "DimensionIndexSequence",
)  # fmt: skip
_LONGEST = {"SH": 16, "LO": 64, "PN": 64}


@dataclass(frozen=True)
class Plane:
    """One image, or one frame of an enhanced image."""

    image: pydicom.Dataset
    number: int | None
    steps_mm: Floats
    """The first pixel's place in LPS, and the steps to the next row and to the next column."""
    grid: Grid

    @cached_property
    def _corner(self) -> Floats:
        """The grid's (i, j, k) of the first pixel, the one below it and the one beside it."""
        return self.grid.index_at(self.steps_mm[0] + np.vstack([[0, 0, 0], self.steps_mm[1:]]))

    @cached_property
    def _is_a_slice(self) -> bool:
        origin, down, across = self._corner[:, :2]
        fits = np.allclose([origin, across - origin, down - origin], np.eye(3, 2, -1), atol=0.5)
        return fits and (self.image.Columns, self.image.Rows) == self.grid.size[:2]

    def of(self, labels: Array) -> Array:
        """The plane of an oriented array that lies here, in this image's own pixels."""
        grid, (origin, down, across) = self.grid, self._corner
        if self._is_a_slice:
            index = min(max(round(origin[2]), 0), grid.size[2] - 1)
            return grid.stored(labels)[index] * (abs(origin[2] - index) <= 1)
        pixels = np.moveaxis(np.indices((self.image.Rows, self.image.Columns)), 0, 2)
        at = np.rint(origin + pixels @ [down - origin, across - origin]).astype(int)
        inside = ((at >= 0) & (at < grid.size)).all(axis=2)
        return grid.stored(labels)[*at.clip(0, np.subtract(grid.size, 1)).T[::-1]].T * inside


@quiet()
def source_planes(sources: Sequence[Path], grid: Grid) -> list[Plane]:
    """Their headers are made anew from what is sound in the files, so no stray tag can harm."""
    planes: list[Plane] = []
    for source in sources:
        header = read_header(Path(source))
        if header is None or not (frames := header.frames) or not frames[0].position:
            raise EmphysemaSVMError(
                "The DICOM sources must be the CT's own slices, with positions."
            )
        wanted = [*_AS_THEY_ARE] if planes else None  # Only the first image names the patient.
        tags = pydicom.dcmread(source, stop_before_pixels=True, force=True, specific_tags=wanted)
        image = _sound(tags, not planes)
        if not (multi := "PerFrameFunctionalGroupsSequence" in image):
            image.ImagePositionPatient = _decimals(frames[0].position)
            image.ImageOrientationPatient = _decimals(frames[0].orientation)
            image.PixelSpacing = _decimals(frames[0].pixel_mm)
            image.SliceThickness = _decimals([frames[0].thickness_mm or grid.spacing[2]])
        for frame in frames:
            across, down = np.reshape(frame.orientation, (2, 3))
            steps_mm = [frame.position, down * frame.pixel_mm[0], across * frame.pixel_mm[1]]
            planes.append(
                Plane(image, frame.index + 1 if multi else None, np.array(steps_mm), grid)
            )
    first = planes[0].image
    for keyword in ("StudyInstanceUID", "FrameOfReferenceUID"):
        shared = first.get(keyword) or uid.generate_uid(None, [keyword, first.SOPInstanceUID])
        for plane in planes:
            setattr(plane.image, keyword, shared)
    return planes


def images_of(planes: Sequence[Plane]) -> list[pydicom.Dataset]:
    return list({id(plane.image): plane.image for plane in planes}.values())


def by_series(planes: Sequence[Plane]) -> Iterator[tuple[str, list[pydicom.Dataset]]]:
    """There is one series, unless an anonymiser gave each slice its own."""
    series = defaultdict(list)
    for image in images_of(planes):
        series[image.SeriesInstanceUID].append(reference_to(image))
    yield from series.items()


def reference_to(image: pydicom.Dataset, frame: int | None = None) -> pydicom.Dataset:
    return item(
        ReferencedSOPClassUID=image.SOPClassUID,
        ReferencedSOPInstanceUID=image.SOPInstanceUID,
        **({"ReferencedFrameNumber": frame} if frame else {}),
    )


def item(**values: Any) -> pydicom.Dataset:
    dataset = pydicom.Dataset()
    for keyword, value in values.items():
        setattr(dataset, keyword, value)
    return dataset


def copied(image: pydicom.Dataset) -> dict[str, Any]:
    """What a derived object takes over of the patient and the study."""
    keywords = (*IDENTITY, *_OPTIONAL[:-1], "StudyInstanceUID", "FrameOfReferenceUID")
    return {keyword: image[keyword].value for keyword in keywords if keyword in image}


def _decimals(values: Sequence[float]) -> list[str]:
    return [format_number_as_ds(float(value)) for value in values]


def _sound(source: pydicom.Dataset, with_identity: bool) -> pydicom.Dataset:
    image = item(Modality="CT", SpecificCharacterSet="ISO_IR 192", SeriesInstanceUID="2.25.0")
    for keyword in _AS_THEY_ARE:
        if source.get(keyword):
            image.add(source[keyword])
    for keyword in (*IDENTITY, *_OPTIONAL) if with_identity else ():
        if (value := _mended(source, keyword)) or keyword in IDENTITY:
            setattr(image, keyword, value)
    return image


def _mended(source: pydicom.Dataset, keyword: str) -> str:
    """A tag's text as the standard wants it, or empty if that would take a guess."""
    with suppress(Exception):  # pydicom has no one error for a damaged value.
        value, kind = source[keyword].value, pydicom.datadict.dictionary_VR(keyword)
        text = str((value[0] if source[keyword].VM > 1 else value) or "").strip()
        if keyword == "PatientSex":
            return {"M": "M", "MALE": "M", "F": "F", "FEMALE": "F", "O": "O"}[text.upper()]
        if kind == "DA":
            text = re.sub(r"^(\d{4})\D(\d\d)\D(\d\d)$", r"\1\2\3", text)
        if kind == "TM":
            text = text.replace(":", "")
        if kind in ("DA", "TM"):
            getattr(pydicom.valuerep, kind)(text)  # This raises for the 31st of February.
        validate_value(kind, text := text[: _LONGEST.get(kind)], config.RAISE)
        return text
    return ""
