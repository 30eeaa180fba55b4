"""Lungs, lobes and emphysema as an RTSTRUCT, which names the patient, for a planning system."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import pydicom
from pydicom import uid
from pydicom.dataelem import RawDataElement
from pydicom.tag import Tag

from EmphysemaSVMLib.anatomy.sides import LEFT, RIGHT
from EmphysemaSVMLib.core.arrays import Array
from EmphysemaSVMLib.core.classes import EMPHYSEMA, KNOWN, Colour
from EmphysemaSVMLib.core.morphology import bounding_box
from EmphysemaSVMLib.core.polygons import outlines
from EmphysemaSVMLib.core.version import __version__
from EmphysemaSVMLib.detection import Detection
from EmphysemaSVMLib.io.dicom.contours import MAKER
from EmphysemaSVMLib.io.dicom.quiet import quiet
from EmphysemaSVMLib.reports.dicom_sources import (
    Plane,
    by_series,
    copied,
    item,
    reference_to,
)
from EmphysemaSVMLib.reports.profiles import SIDE_COLOURS
from EmphysemaSVMLib.reports.segments import lobe_styles

_STUDY_CLASS = "1.2.840.10008.3.1.2.3.1"
_CHARACTERS = "ISO_IR 192"
# Planning systems use the names of AAPM's TG-263 report, and some allow only 16 characters.
_LOBE_NAMES = {
    "Right upper lobe": "Lung_RUL", "Right middle lobe": "Lung_RML", "Right lower lobe": "Lung_RLL",
    "Left upper lobe": "Lung_LUL", "Left lower lobe": "Lung_LLL",
}  # fmt: skip


@dataclass(frozen=True)
class _Structure:
    name: str
    colour: Colour
    labels: Array
    values: tuple[int, int]
    """The least and the greatest label."""
    by_user: bool
    kind: str = "ORGAN"


@quiet()
def write_rtstruct(detection: Detection, planes: Sequence[Plane], path: Path) -> None:
    now = datetime.now()
    first, structures = planes[0].image, dict(enumerate(_structures(detection), 1))
    series = [item(SeriesInstanceUID=u, ContourImageSequence=own) for u, own in by_series(planes)]
    study = item(
        ReferencedSOPClassUID=_STUDY_CLASS,
        ReferencedSOPInstanceUID=first.StudyInstanceUID,
        RTReferencedSeriesSequence=series,
    )
    frame_uid = first.FrameOfReferenceUID
    file = item(
        **copied(first),
        SpecificCharacterSet=_CHARACTERS,
        SOPClassUID=uid.RTStructureSetStorage,
        SOPInstanceUID=uid.generate_uid(None),
        SeriesInstanceUID=uid.generate_uid(None),
        Modality="RTSTRUCT",
        SeriesNumber=901,
        InstanceNumber=1,
        SeriesDescription="EmphysemaSVM (research use only)",
        OperatorsName="",
        Manufacturer=MAKER,
        ManufacturerModelName=MAKER,
        SoftwareVersions=__version__,
        StructureSetLabel=MAKER,
        StructureSetDate=f"{now:%Y%m%d}",
        StructureSetTime=f"{now:%H%M%S}",
        ApprovalStatus="UNAPPROVED",
        ReferencedFrameOfReferenceSequence=[
            item(FrameOfReferenceUID=frame_uid, RTReferencedStudySequence=[study])
        ],
        StructureSetROISequence=[
            item(
                ROINumber=number,
                ReferencedFrameOfReferenceUID=frame_uid,
                ROIName=own.name.replace("\\", "/")[:64],
                ROIGenerationAlgorithm="SEMIAUTOMATIC" if own.by_user else "AUTOMATIC",
            )
            for number, own in structures.items()
        ],
        ROIContourSequence=[_roi(*each, planes) for each in structures.items()],
        RTROIObservationsSequence=[
            item(
                ObservationNumber=k,
                ReferencedROINumber=k,
                RTROIInterpretedType=own.kind,
                ROIInterpreter="",
            )
            for k, own in structures.items()
        ],
    )
    # With explicit types, a contour could hold no more than 64 kB of text.
    file.file_meta = pydicom.FileMetaDataset()
    file.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    file.save_as(content := io.BytesIO(), enforce_file_format=True)
    path.write_bytes(content.getbuffer())


def _structures(detection: Detection) -> Iterator[_Structure]:
    anatomy, labels = detection.anatomy, detection.emphysema.labels
    sides = {RIGHT: ("Lung_R", SIDE_COLOURS["right"]), LEFT: ("Lung_L", SIDE_COLOURS["left"])}
    if anatomy.contradiction:
        yield _Structure(
            "Lungs", SIDE_COLOURS["right"], anatomy.sides, (RIGHT, LEFT), anatomy.from_user
        )
    for side, (name, colour) in () if anatomy.contradiction else sides.items():
        yield _Structure(name, colour, anatomy.sides, (side, side), anatomy.from_user)
    for label, style in lobe_styles(detection).items():
        assert anatomy.lobes is not None
        name, by_user = (
            _LOBE_NAMES.get(style.title, style.title),
            bool(anatomy.mended or not anatomy.chest),
        )
        yield _Structure(name, style.colour, anatomy.lobes, (label, label), by_user)
    diseased, corrected = (2, len(detection.model.classes)), bool(detection.uncorrected)
    yield _Structure("Emphysema", KNOWN[EMPHYSEMA].colour, labels, diseased, corrected, "")


def _roi(number: int, own: _Structure, planes: Sequence[Plane]) -> pydicom.Dataset:
    contours = []
    for plane in planes:
        labels = plane.of(own.labels)
        if (mask := (labels >= own.values[0]) & (labels <= own.values[1])).any():
            box, image = bounding_box(mask, (0, 0)), reference_to(plane.image, plane.number)
            for points in outlines(mask[box]):
                pixels = points + [span.start for span in box]
                contours.append(_contour(plane.steps_mm[0] + pixels @ plane.steps_mm[1:], image))
    roi = item(ReferencedROINumber=number, ROIDisplayColor=list(own.colour))
    if contours:
        roi.ContourSequence = contours
    return roi


def _contour(points_mm: Array, image: pydicom.Dataset) -> pydicom.Dataset:
    contour = item(
        ContourImageSequence=[image],
        ContourGeometricType="CLOSED_PLANAR",
        NumberOfContourPoints=len(points_mm),
    )
    # pydicom would make an object of each number, so it is given the text as if it had read that.
    text = "\\".join(map(str, points_mm.round(3).ravel().tolist())).encode()
    text, tag = text + b" " * (len(text) % 2), Tag("ContourData")
    contour[tag] = RawDataElement(tag, "DS", len(text), text, 0, True, True)
    contour.set_original_encoding(True, True, pydicom.charset.default_encoding)
    return contour
