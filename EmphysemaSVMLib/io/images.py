"""Opening a CT, a lung mask or a label image from disk."""

import gzip
import math
import os
import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

import SimpleITK as sitk
from PIL import Image

from EmphysemaSVMLib.core.errors import EmphysemaSVMError, as_path
from EmphysemaSVMLib.core.grid import MAX_VOXELS, check_layout
from EmphysemaSVMLib.core.progress import Progress, part, silent, together
from EmphysemaSVMLib.core.scan import (
    CT_KERNEL_KEY,
    SCANNER_KEY,
    SYNTHETIC_KEY,
    THICKNESS_KEY,
    check_hounsfield,
)
from EmphysemaSVMLib.io.dicom.finding import is_dicom, is_study
from EmphysemaSVMLib.io.dicom.quiet import quiet
from EmphysemaSVMLib.io.dicom.study import open_series
from EmphysemaSVMLib.io.files import explained

_KEPT_KEYS = {SCANNER_KEY, CT_KERNEL_KEY, THICKNESS_KEY, SYNTHETIC_KEY}
_CHUNK = 2**20
_NIFTI_HEADER_BYTES = 348
_SCREEN_DPI = (72, 96)
_ZLIB_OR_GZIP = zlib.MAX_WBITS | 32
_PACKING = {  # how a header says that the voxels are compressed, and that another file holds them
    "Nrrd": (rb"(?mi)^encoding: *gz", rb"(?mi)^data ?file:(.*)"),
    "Meta": (rb"(?mi)^\s*CompressedData\s*=\s*[t1]", rb"(?i)ElementDataFile\s*=(?!\s*LOCAL\s)(.*)"),
}


def read_ct(path: str | Path, series: str | None = None, progress: Progress = silent) -> sitk.Image:
    """Read DICOM (a folder, a zip or one file), or a NRRD, NIfTI, MetaImage or TIFF file.

    `series` picks among DICOM series, by number or SeriesInstanceUID. Of the header, the image
    keeps only the scanner, the CT kernel and the slice thickness.
    """
    path = as_path("The CT", path)
    if is_study(path):
        with open_series(path, series, part(progress, 0, 0.2)) as chosen:
            image = chosen.image(part(progress, 0.2, 1))
        check_hounsfield(image)
    else:
        progress(0, "Reading")
        image = read_image(path)
        check_hounsfield(image)
        with _decoding(path):
            if not _states_spacing(path, image):
                raise EmphysemaSVMError(
                    f"{path} states no spacing, so sizes in it are unknown. Use the original CT."
                )
        for key in set(image.GetMetaDataKeys()) - _KEPT_KEYS:
            image.EraseMetaData(key)
    progress(1, "Reading")
    return image


@contextmanager
def series_files(path: str | Path, series: str | None = None) -> Iterator[list[Path]]:
    """The chosen series' DICOM files in slice order. A zip stays unpacked until the block ends."""
    path = Path(path)
    if not is_study(path):
        raise EmphysemaSVMError(f"{path} is not DICOM, so DICOM SEG cannot refer to it.")
    with open_series(path, series) as chosen:
        yield chosen.files


def read_image(path: Path, layered: bool = False) -> sitk.Image:
    """Read one image file. Only a `layered` one (a segmentation) may have several components."""
    with _decoding(path):
        if is_dicom(path):  # ITK would stack a SEG's frames, whatever their positions
            raise EmphysemaSVMError(
                f"{path} is DICOM, which is not read as labels. Convert it to NRRD or NIfTI."
            )
        reader = _reader(path)
        size, components = reader.GetSize(), reader.GetNumberOfComponents()
        if size[3:] == (1,):
            size = size[:3]
            reader.SetExtractSize((*size, 0))
        check_layout(size, 1 if layered else components)
        if components * math.prod(size) > 4 * MAX_VOXELS:
            raise EmphysemaSVMError(f"{path} has too many layers for its size: {components}.")
        # Side by side, since each inflates the whole file. Execute changes its reader's fields.
        return together(partial(_check_whole, path, _format(path), _reader(path)), reader.Execute)[
            1
        ]


def nifti_extensions(path: Path) -> bytes:
    """What a NIfTI file holds between its header and its voxels. Other formats have none."""
    if _format(path) != "Nifti":
        return b""
    with _decoding(path):
        end = int(float(_reader(path).GetMetaData("vox_offset")))
        return _start(_nifti_part(path, ".hdr"))[_NIFTI_HEADER_BYTES : end or None]


@contextmanager
def _decoding(path: Path) -> Iterator[None]:
    with explained("read", path), quiet():
        try:
            yield
        except (RuntimeError, EOFError, zlib.error, gzip.BadGzipFile) as error:
            cause = (
                "its axes are sheared, which is not supported in NIfTI. Use the DICOM or NRRD"
                if "orthonormal" in str(error)
                else "it is truncated, damaged, or not NRRD, NIfTI, MetaImage or DICOM"
            )
            raise EmphysemaSVMError(f"Cannot read {path}: {cause}.") from error


def _reader(path: Path) -> sitk.ImageFileReader:
    """One that has read the header."""
    if re.search("[\\ud800-\\udfff]", str(path)):  # undecodable bytes, which SimpleITK cannot take
        raise EmphysemaSVMError(f"Cannot read {str(path)!a}: its name is not Unicode. Rename it.")
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    return reader


def _format(path: Path) -> str:
    return sitk.ImageFileReader.GetImageIOFromFileName(str(path)).removesuffix("ImageIO")


def _open(path: Path) -> BinaryIO | gzip.GzipFile:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def _start(path: Path) -> bytes:
    with _open(path) as stream:
        return stream.read(_CHUNK)


def _check_whole(path: Path, kind: str, reader: sitk.ImageFileReader) -> None:
    """Raise where ITK would fill in missing voxels, or skip a checksum, without a word."""
    voxels = math.prod(reader.GetSize())
    if kind == "Nifti":
        # Scaled integers are read as floats, so only the header knows their size.
        end = voxels * int(reader.GetMetaData("bitpix")) // 8
        end += int(float(reader.GetMetaData("vox_offset")))
        with _open(_nifti_part(path, ".img")) as stream:
            if stream.seek(end - 1) != end - 1 or not stream.read(_CHUNK):
                raise EOFError
    elif kind in _PACKING:
        header, (packed, data_file) = _text_header(path, kind), _PACKING[kind]
        if re.search(packed, header):
            named = re.search(data_file, header)
            file = path.parent / os.fsdecode(named[1].strip()) if named else path
            pixel = sitk.Image([1, 1], reader.GetPixelID(), reader.GetNumberOfComponents())
            if file.is_file():  # not a list or a pattern of files
                with file.open("rb") as stream:
                    stream.seek(0 if named else len(header))
                    _check_inflates(stream, voxels * sitk.GetArrayViewFromImage(pixel).nbytes)


def _text_header(path: Path, kind: str) -> bytes:
    """Of NRRD or MetaImage, up to the first byte of the voxels."""
    start = _start(path)
    end = re.search(rb"\n\r?\n" if kind == "Nrrd" else rb"ElementDataFile.*\n", start)
    return start[: end.end()] if end else start


def _nifti_part(path: Path, suffix: str) -> Path:
    """The .hdr or .img file of a pair; a .nii file is both."""
    return path.with_name(re.sub(r"\.(hdr|img)(?=(\.gz)?$)", suffix, path.name))


def _check_inflates(stream: BinaryIO, needed: int) -> None:
    inflater = zlib.decompressobj(_ZLIB_OR_GZIP)
    while needed > 0 or not inflater.eof:
        packed = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
        if inflater.eof:  # parallel compressors write several streams in a row
            inflater = zlib.decompressobj(_ZLIB_OR_GZIP)
        if not (packed := packed or stream.read(_CHUNK)) or needed < -_CHUNK:
            raise EOFError
        needed -= len(inflater.decompress(packed, _CHUNK))


def _states_spacing(path: Path, image: sitk.Image) -> bool:
    """ITK reports 1 mm where a file states nothing, so only the header can tell."""
    kind, axes = _format(path), image.GetDimension()
    if kind == "Nrrd":
        header = _text_header(path, kind).lower()
        spacings = re.search(rb"(?m)^spacings:(.*)", header)
        stated = [value for value in spacings[1].split() if value != b"nan"] if spacings else []
        return b"\nspace directions:" in header or len(stated) >= axes
    if kind == "Meta":
        header = _text_header(path, kind)
        return bool(re.search(rb"(?m)^\s*Element(Spacing|Size)\s*=", header))
    if kind == "Nifti":
        header = _start(_nifti_part(path, ".hdr"))
        order = "<" if header.startswith(struct.pack("<i", 348)) else ">"
        return all(
            0 < abs(mm) < math.inf for mm in struct.unpack_from(f"{order}{axes}f", header, 80)
        )
    if kind == "TIFF":
        with Image.open(path) as picture:
            dpi = picture.info.get("dpi", (1,))[0]  # 1 is Pillow's answer for none
        return axes == 2 and dpi > 1 and dpi not in _SCREEN_DPI
    return set(image.GetSpacing()) != {1}
