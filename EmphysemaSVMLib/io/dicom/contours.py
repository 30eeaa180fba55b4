"""Reading the segments of an RTSTRUCT or a DICOM SEG."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.pixels.utils import pixel_array

from EmphysemaSVMLib.core.arrays import Array, Floats, Mask
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.grid import MAX_CONTIGUOUS_MM, check_layout
from EmphysemaSVMLib.core.polygons import filled
from EmphysemaSVMLib.core.segments import Labels
from EmphysemaSVMLib.io.dicom.planes import Shapes
from EmphysemaSVMLib.io.dicom.quiet import quiet

MAKER = "EmphysemaSVM"
_MAX_MB = 2048


def read_contours(path: Path) -> Labels:
    if path.stat().st_size > _MAX_MB * 2**20:
        raise EmphysemaSVMError(f"{path} is over the limit of {_MAX_MB:,} MB for DICOM segments.")
    with _parsing(path):
        file = pydicom.dcmread(path, force=True)
        if "ROIContourSequence" in file or file.get("Modality") == "RTSTRUCT":
            return _structure_set(file, path)
        if "SegmentSequence" in file or file.get("Modality") == "SEG":
            return _segmentation(file, path)
    raise EmphysemaSVMError(f"{path} is DICOM, but neither an RTSTRUCT nor a SEG.")


@contextmanager
def _parsing(path: Path) -> Iterator[None]:
    try:
        with quiet():
            yield
    except (EmphysemaSVMError, MemoryError):
        raise
    except Exception as error:  # pydicom has no one error, and its text may quote the header.
        raise EmphysemaSVMError(
            f"Cannot read {path}: it is truncated or damaged, or states no positions. "
            "Export it again, uncompressed."
        ) from error


def _structure_set(file: pydicom.Dataset, path: Path) -> Labels:
    polygons: list[Floats] = []
    members = defaultdict(list)
    for roi in file.ROIContourSequence:
        for contour in roi.get("ContourSequence") or ():
            if contour.ContourGeometricType in ("CLOSED_PLANAR", "CLOSEDPLANAR_XOR"):
                # pydicom would make an object of each number, which takes many times as long.
                numbers = contour.get_item("ContourData").value.rstrip(b"\0 ").split(b"\\")
                members[int(roi.ReferencedROINumber)].append(len(polygons))
                polygons.append(np.array(numbers, float).reshape(-1, 3))
    if not polygons:
        raise EmphysemaSVMError(f"{path} holds no closed contours.")
    # This sequence comes last, so reading it raises if the file was cut short.
    _ = file.RTROIObservationsSequence
    rois = {int(roi.ROINumber): roi for roi in file.StructureSetROISequence}
    names = {number: rois[number].get("ROIName") or f"ROI {number}" for number in members}
    frame_uid = rois[next(iter(members))].get("ReferencedFrameOfReferenceUID") or ""
    series = _first(
        file, "ReferencedFrameOfReferenceSequence", "RTReferencedStudySequence",
        "RTReferencedSeriesSequence",
    )  # fmt: skip
    shapes = Shapes(polygons, lambda _, points, shape: filled(points, shape), frame_uid)
    return _labels(file, names, dict.fromkeys(names, shapes), members, series)


def _segmentation(file: pydicom.Dataset, path: Path) -> Labels:
    count = int(file.get("NumberOfFrames") or 1)
    check_layout((file.Columns, file.Rows), 1)
    frames, shared = (
        file.PerFrameFunctionalGroupsSequence,
        _first(file, "SharedFunctionalGroupsSequence"),
    )

    def group(index: int, name: str) -> Any:
        return _first(frames[index], name) or _first(shared, name)

    def corners(index: int) -> Floats:
        """The first pixel, and those that lie one frame's height and width from it."""
        across, down = np.reshape(
            group(index, "PlaneOrientationSequence").ImageOrientationPatient, (2, 3)
        )
        row_mm, column_mm = group(index, "PixelMeasuresSequence").PixelSpacing
        sides = [np.zeros(3), down * row_mm * file.Rows, across * column_mm * file.Columns]
        return np.array(sides, float) + group(index, "PlanePositionSequence").ImagePositionPatient

    is_labelmap, points_mm = file.SegmentationType == "LABELMAP", [*map(corners, range(count))]
    floor = file.MaximumFractionalValue / 2 if file.SegmentationType == "FRACTIONAL" else 0
    measures = group(0, "PixelMeasuresSequence")
    stated_mm = measures.get("SpacingBetweenSlices") or measures.get("SliceThickness")
    thickness_mm = min(abs(stated_mm or MAX_CONTIGUOUS_MM), MAX_CONTIGUOUS_MM)

    def shapes(number: int) -> Shapes:
        def paint(indices: list[int], points: list[Floats], shape: tuple[int, ...]) -> Mask:
            with _parsing(path):
                values = [_frame(file, index) for index in indices]
            masks = (own == number if is_labelmap else own > floor for own in values)
            return np.any([_sampled(*each, shape) for each in zip(masks, points, strict=True)], 0)

        return Shapes(points_mm, paint, file.get("FrameOfReferenceUID") or "", thickness_mm)

    names = {
        int(each.SegmentNumber): each.get("SegmentLabel") or f"Segment {each.SegmentNumber}"
        for each in file.SegmentSequence
        if each.SegmentNumber != (file.get("PixelPaddingValue", 0) if is_labelmap else 0)
    }
    owners = [
        group(k, "SegmentIdentificationSequence").get("ReferencedSegmentNumber")
        for k in range(count)
    ]
    members = {n: [k for k in range(count) if is_labelmap or owners[k] == n] for n in names}
    _frame(file, count - 1)  # This raises if the file was cut short.
    series = _first(file, "ReferencedSeriesSequence")
    return _labels(file, names, {number: shapes(number) for number in names}, members, series)


def _labels(
    file: pydicom.Dataset, names: dict[int, str], shapes: Mapping[int, Shapes],
    members: Mapping[int, Sequence[int]], series: pydicom.Dataset,
) -> Labels:  # fmt: skip
    if not all(np.isfinite(own).all() for each in shapes.values() for own in each.points_mm):
        raise ValueError("a position is not a number")
    return Labels(
        names,
        lambda number, scan: shapes[number].drawn(members[number], scan),
        results=names if file.get("Manufacturer") == MAKER else (),
        series_uid=series.get("SeriesInstanceUID") or "",
    )


def _first(item: pydicom.Dataset, *sequences: str) -> pydicom.Dataset:
    """The first item of each nested sequence. It is empty if one of them is."""
    for name in sequences:
        item = (item.get(name) or [pydicom.Dataset()])[0]
    return item


def _frame(file: pydicom.Dataset, index: int) -> Array:
    if file.BitsAllocated > 1 or file.file_meta.TransferSyntaxUID.is_encapsulated:
        return pixel_array(file, index=index)
    # Frames of single bits follow each other with no padding, so one may begin inside a byte.
    size = file.Rows * file.Columns
    start, skipped = divmod(index * size, 8)
    packed = np.frombuffer(file.PixelData, np.uint8)[start : start + size // 8 + 2]
    bits = np.unpackbits(packed, bitorder="little")[skipped : skipped + size]
    return bits.reshape(file.Rows, file.Columns)


def _sampled(frame: Mask, corners: Floats, shape: tuple[int, ...]) -> Mask:
    """A frame on the plane of the CT in which its three corners lie."""
    to_frame = np.linalg.inv((corners[1:] - corners[0]) / np.array(frame.shape)[:, None])
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    at = (rows - corners[0, 0], columns - corners[0, 1])
    # An axis that adds nothing is left out, which keeps the indices to one row and one column.
    index = [
        np.floor(sum(own * by for own, by in zip(at, weights, strict=True) if abs(by) > 1e-5) + 1.5)
        for weights in to_frame.T
    ]
    padded = np.pad(frame, 1)
    return padded[
        tuple(k.clip(0, n - 1).astype(int) for k, n in zip(index, padded.shape, strict=True))
    ]
