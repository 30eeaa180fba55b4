"""What a DICOM file's header says about its images. Nothing about the patient is read."""

import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

import pydicom
from pydicom import uid
from pydicom.dataelem import RawDataElement, convert_raw_data_element
from pydicom.multival import MultiValue
from pydicom.tag import Tag

from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.grid import check_layout
from EmphysemaSVMLib.core.scan import contrast_of, exposure_of, kvp_of, thickness_of
from EmphysemaSVMLib.io.dicom.finding import SUFFIXES, is_dicom
from EmphysemaSVMLib.io.dicom.kinds import other_kind

Numbers = tuple[float, ...]

_CT_CLASSES = (
    uid.CTImageStorage,
    uid.EnhancedCTImageStorage,
    uid.LegacyConvertedEnhancedCTImageStorage,
)
_TAGS = {
    keyword: Tag(keyword)
    for keyword in (
        "BitsAllocated", "BitsStored", "Columns", "ConvolutionKernel", "ImageOrientationPatient",
        "ImagePositionPatient", "ImageType", "Manufacturer", "ManufacturerModelName", "Modality",
        "NumberOfFrames", "PerFrameFunctionalGroupsSequence", "PhotometricInterpretation",
        "PixelPaddingValue", "PixelRepresentation", "PixelSpacing", "RescaleIntercept",
        "RescaleSlope", "RescaleType", "Rows", "SOPClassUID", "SeriesInstanceUID", "SeriesNumber",
        "SharedFunctionalGroupsSequence", "SliceThickness",
        "AcquisitionDateTime", "AcquisitionNumber", "AcquisitionTime", "DerivationDescription",
        "FrameAcquisitionDateTime", "FrameAcquisitionNumber", "FrameType", "SeriesDescription",
        "VolumeBasedCalculationTechnique", "KVP", "Exposure", "ExposureInmAs", "ContrastBolusAgent",
        "ContrastBolusAgentAdministered", "FrameOfReferenceUID", "InstanceNumber",
        "StudyInstanceUID", "TemporalPositionIdentifier", "TemporalPositionIndex",
        "NominalPercentageOfCardiacPhase", "NominalPercentageOfRespiratoryPhase",
    )
}  # fmt: skip
_WANTED = list(_TAGS.values())
_SLICE_TAGS = ("SliceThickness", "ImagePositionPatient", "Rows")
_PHASES = (
    "TemporalPositionIdentifier", "TemporalPositionIndex", "NominalPercentageOfCardiacPhase",
    "NominalPercentageOfRespiratoryPhase",
)  # fmt: skip
_TIMES = {"FrameAcquisitionDateTime": 8, "AcquisitionTime": 0, "AcquisitionDateTime": 8}
"""The tags that may hold a time, each with the length of the date that comes before it."""
_CLOCK = re.compile(r"(\d\d):?(\d\d):?(\d\d(?:\.\d+)?)")
_MAX_FRAMES = 100_000
_ITEM, END_OF_ITEMS = b"\xfe\xff\x00\xe0", b"\xfe\xff\xdd\xe0"


@dataclass(frozen=True)
class Encoding:
    syntax: uid.UID
    rows: int
    columns: int
    bits_allocated: int
    bits_stored: int
    signed: int


@dataclass(frozen=True)
class Frame:
    """One slice. Geometry that the header does not state is empty."""

    file: Path
    encoding: Encoding
    offset: int
    """Where the pixel data starts in the file, in bytes."""
    index: int
    count: int
    position: Numbers
    orientation: Numbers
    pixel_mm: Numbers
    """The distance between rows, then between columns."""
    thickness_mm: float | None
    slope: float
    intercept: float
    padding: int | None
    scanner: str
    ct_kernel: str
    acquisition: str
    time_s: float | None
    """The time since midnight, which is only used to tell acquisitions apart."""
    kvp: float | None
    exposure_mas: float | None
    contrast: str
    phase: str
    instance: int
    study_uid: str
    frame_uid: str


@dataclass(frozen=True)
class Header:
    """A file's header. The file is a CT with `frames`, or `unusable`, or else damaged."""

    file: Path
    series_uid: str = ""
    series_number: str = ""
    frames: Sequence[Frame] = ()
    unusable: str = ""
    """What the file is instead of a CT slice."""
    image_type: str = ""
    no_pixels: bool = False
    """Whether the file names its series, but ends with no pixel data."""


def read_header(file: Path) -> Header | None:
    """The file's header, or None for a stray file that is not DICOM."""
    if not is_dicom(file):
        return Header(file) if file.suffix.lower() in SUFFIXES else None
    header = Header(file)
    with file.open("rb") as stream:
        try:
            tags = pydicom.dcmread(
                stream, stop_before_pixels=True, force=True, specific_tags=_WANTED
            )
            series_uid, number = _text(tags, "SeriesInstanceUID"), _text(tags, "SeriesNumber")
            no_pixels = bool(series_uid) and not stream.peek(1)
            header = Header(file, series_uid, number, (), "", _text(tags, "ImageType"), no_pixels)
            if unusable := _unusable(tags, no_pixels):
                return replace(header, unusable=unusable)
            frames, unusable = _frames(file, tags, stream)
            return replace(header, frames=frames, unusable=unusable)
        except (EmphysemaSVMError, MemoryError):
            raise
        except Exception:  # There is no single error that pydicom raises for a damaged header.
            return header


def _unusable(tags: pydicom.Dataset, no_pixels: bool) -> str:
    kind = uid.UID(_text(tags, "SOPClassUID") or tags.file_meta.MediaStorageSOPClassUID)
    modality = _text(tags, "Modality")
    if modality not in ("CT", "") and "Rows" in tags:
        return f"its modality is {modality}"
    if other := _other_kind(tags):
        return other
    # A slice states its thickness before its series, so one that is cut short still has that.
    if no_pixels and kind == uid.CTImageStorage and not any(tag in tags for tag in _SLICE_TAGS):
        return "it holds no images"
    # A prefix is enough, since the UID may be cut short.
    if not any(known.startswith(kind) for known in _CT_CLASSES):
        if "Rows" not in tags and ("Image" not in kind.name or modality):
            return "it holds no images"
        if modality != "CT" or "ImagePositionPatient" not in tags or "RescaleSlope" not in tags:
            return "it is a screenshot or a report"
    # This comes first so that a header that stops short raises, and does not pass for colour.
    bits = _whole_number(tags, "BitsAllocated")
    if not _text(tags, "PhotometricInterpretation").startswith("MONOCHROME"):
        return "it is colour"
    if bits <= 8:
        return "it is 8-bit"
    return ""


def _other_kind(tags: pydicom.Dataset) -> str:
    types = ("ImageType", "FrameType", "VolumeBasedCalculationTechnique")
    return other_kind(
        " ".join(_hint(tags, keyword) for keyword in types),
        f"{_hint(tags, 'SeriesDescription')} {_hint(tags, 'DerivationDescription')}",
        _text(tags, "RescaleType"),
    )


def _frames(file: Path, tags: pydicom.FileDataset, stream: BinaryIO) -> tuple[list[Frame], str]:
    """The CT slices. If there are none in a whole file, what its frames are instead."""
    syntax = tags.file_meta.get("TransferSyntaxUID") or (
        uid.ImplicitVRLittleEndian if tags.original_encoding[0] else uid.ExplicitVRLittleEndian
    )
    layout = ("Rows", "Columns", "BitsAllocated", "BitsStored", "PixelRepresentation")
    encoding = Encoding(syntax, *(_whole_number(tags, keyword) for keyword in layout))
    count = int(_text(tags, "NumberOfFrames") or 1)
    check_layout((encoding.columns, encoding.rows, count), 1)
    offset = stream.tell() + (8 if syntax.is_implicit_VR else 12)
    if count > _MAX_FRAMES or not _is_whole(stream, offset, encoding, count):
        return [], ""
    shared = _groups(tags.get("SharedFunctionalGroupsSequence"), 0)
    maker, model = _text(tags, "Manufacturer"), _text(tags, "ManufacturerModelName")
    frames, other = [], ""
    for index in range(count):
        own = pydicom.Dataset(dict(tags.items())) if count > 1 else tags
        groups = (*shared, *_groups(tags.get("PerFrameFunctionalGroupsSequence"), index))
        for group in groups:
            own.update(group)
        if groups and (other := _other_kind(own)):
            continue
        [slope] = _numbers(own, "RescaleSlope", 1) or [1]
        [intercept] = _numbers(own, "RescaleIntercept", 1) or [0]
        frames.append(
            Frame(
                file, encoding, offset, index, count,
                _numbers(own, "ImagePositionPatient", 3),
                _numbers(own, "ImageOrientationPatient", 6),
                _numbers(own, "PixelSpacing", 2),
                thickness_of(_hint(own, "SliceThickness")), slope, intercept,
                _padding(own, encoding),
                f"{maker} {model}".strip(), _text(own, "ConvolutionKernel"),
                _hint(own, "FrameAcquisitionNumber") or _hint(own, "AcquisitionNumber"),
                _time_s(own), kvp_of(_hint(own, "KVP")),
                exposure_of(_hint(own, "ExposureInmAs") or _hint(own, "Exposure")),
                contrast_of(
                    _hint(own, "ContrastBolusAgentAdministered") or _hint(own, "ContrastBolusAgent")
                ),
                "".join(_hint(own, keyword) for keyword in _PHASES),
                int(n) if (n := _hint(own, "InstanceNumber")).isdecimal() else 0,
                _hint(own, "StudyInstanceUID"), _hint(own, "FrameOfReferenceUID"),
            )
        )  # fmt: skip
    return frames, "" if frames else other


def _time_s(tags: pydicom.Dataset) -> float | None:
    for keyword, date in _TIMES.items():
        if clock := _CLOCK.match(_hint(tags, keyword), date):
            return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3])
    return None


def _padding(tags: pydicom.Dataset, encoding: Encoding) -> int | None:
    """The padding value, read like a pixel since writers often give it the wrong signedness."""
    for value in _values(tags, "PixelPaddingValue"):
        raw = value if isinstance(value, bytes) else (value % 2**16).to_bytes(2, "little")
        return int.from_bytes(raw, "little", signed=bool(encoding.signed))
    return None


def _groups(sequence: Any, index: int) -> list[pydicom.Dataset]:
    """An enhanced file keeps the usual tags one level down, in functional groups."""
    groups = sequence[index] if sequence else ()
    return [g.value[0] for g in groups if g.VR == "SQ" and g.value and not g.is_private]


def _is_whole(stream: BinaryIO, offset: int, encoding: Encoding, count: int) -> bool:
    """Codecs fill in what is missing from a truncated image, so this is checked beforehand."""
    if encoding.syntax.is_deflated:  # Reading the header has already inflated the whole file.
        return True
    if not encoding.syntax.is_encapsulated:
        size = count * encoding.rows * encoding.columns * encoding.bits_allocated // 8
        return stream.seek(0, os.SEEK_END) >= offset + size
    stream.seek(offset)
    while (tag := stream.read(4)) == _ITEM:
        stream.seek(int.from_bytes(stream.read(4), "little"), os.SEEK_CUR)
    return tag == END_OF_ITEMS


def _values(tags: pydicom.Dataset, keyword: str) -> Sequence[Any]:
    element = tags.get_item(_TAGS[keyword], keep_deferred=True)
    if isinstance(element, RawDataElement):
        value = _parsed(element._replace(value_tell=0))
    else:
        value = None if element is None else element.value
    return value if isinstance(value, MultiValue) else [] if value in (None, "") else [value]


@lru_cache(maxsize=256)
def _parsed(element: RawDataElement) -> Any:
    """pydicom is slow to parse a value, and slices share all but their position."""
    return convert_raw_data_element(element).value


def _whole_number(tags: pydicom.Dataset, keyword: str) -> int:
    return int(_values(tags, keyword)[0])


def _text(tags: pydicom.Dataset, keyword: str) -> str:
    """A tag's value as text, kept short and on one line since it may be shown."""
    text = " ".join(map(str, _values(tags, keyword)))
    return "".join(filter(str.isprintable, text)).strip()[:80]


def _hint(tags: pydicom.Dataset, keyword: str) -> str:
    """The text of a value that we can do without, so that damage to it costs only the value."""
    try:
        return " ".join(map(str, _values(tags, keyword)))
    except Exception:  # There is no single error that pydicom raises for a damaged value.
        return ""


def _numbers(tags: pydicom.Dataset, keyword: str, count: int) -> Numbers:
    numbers = tuple(map(float, _values(tags, keyword)))
    if len(numbers) not in (0, count) or not all(map(math.isfinite, numbers)):
        raise ValueError(keyword)
    return numbers
