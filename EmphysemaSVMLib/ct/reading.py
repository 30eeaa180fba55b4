"""Opening a CT, a lung mask or a label image from disk."""

import gzip
import math
import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import SimpleITK as sitk
from PIL import Image

from EmphysemaSVMLib.ct.dicom.finding import is_study
from EmphysemaSVMLib.ct.dicom.quiet import quiet
from EmphysemaSVMLib.ct.dicom.study import open_series
from EmphysemaSVMLib.ct.masks import lung_labelmap
from EmphysemaSVMLib.ct.phantom import SYNTHETIC_KEY
from EmphysemaSVMLib.ct.volume import (
    CT_KERNEL_KEY,
    MAX_VOXELS,
    SCANNER_KEY,
    THICKNESS_KEY,
    check_hounsfield,
    check_layout,
)
from EmphysemaSVMLib.errors import EmphysemaSVMError
from EmphysemaSVMLib.files import explained
from EmphysemaSVMLib.progress import Progress, part, silent

_KEPT_KEYS = {SCANNER_KEY, CT_KERNEL_KEY, THICKNESS_KEY, SYNTHETIC_KEY}
_CHUNK = 2**20
_SCREEN_DPI = (72, 96)


def read_ct(path: str | Path, series: str | None = None, progress: Progress = silent) -> sitk.Image:
    """Read DICOM (a folder, a zip or one file), or a NRRD, NIfTI, MetaImage or TIFF file.

    `series` picks among DICOM series, by number or SeriesInstanceUID. Of the header, the image
    keeps only the scanner, the CT kernel and the slice thickness.
    """
    path = Path(path)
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
        raise EmphysemaSVMError(f"{path} is not DICOM. Give the study's folder or zip.")
    with open_series(path, series) as chosen:
        yield chosen.files


def read_lung_mask(path: str | Path) -> tuple[sitk.Image, dict[int, str]]:
    """A labelmap of lungs or lobes, and its labels' names if the file has them."""
    return lung_labelmap(read_image(Path(path), layered=True))


def read_image(path: Path, layered: bool = False) -> sitk.Image:
    """Read one image file. Only a `layered` one (a segmentation) may have several components."""
    with _decoding(path):
        path.open("rb").close()
        reader = sitk.ImageFileReader()
        reader.SetFileName(_itk_name(path))
        reader.ReadImageInformation()
        size, components = reader.GetSize(), reader.GetNumberOfComponents()
        if size[3:] == (1,):
            size = size[:3]
            reader.SetExtractSize((*size, 0))
        check_layout(size, 1 if layered else components)
        if components * math.prod(size) > 4 * MAX_VOXELS:
            raise EmphysemaSVMError(f"{path} has too many layers for its size: {components}.")
        _check_whole(path, reader)
        return reader.Execute()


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


def _itk_name(path: Path) -> str:
    try:
        return str(path).encode().decode()
    except UnicodeError:
        raise EmphysemaSVMError(
            f"Cannot read {str(path)!a}: its name is not Unicode. Rename it."
        ) from None


def _format(path: Path) -> str:
    return sitk.ImageFileReader.GetImageIOFromFileName(str(path)).removesuffix("ImageIO")


def _open(path: Path) -> BinaryIO | gzip.GzipFile:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def _start(path: Path) -> bytes:
    with _open(path) as stream:
        return stream.read(_CHUNK)


def _check_whole(path: Path, reader: sitk.ImageFileReader) -> None:
    """Raise EOFError where ITK would fill in missing or damaged voxels without a word."""
    one = sitk.Image([1, 1], reader.GetPixelID(), reader.GetNumberOfComponents())
    needed = math.prod(reader.GetSize()) * sitk.GetArrayViewFromImage(one).nbytes
    kind = _format(path)
    if kind == "Nifti":
        # Scaled integers are read as floats, so only the header knows their size.
        needed = math.prod(reader.GetSize()) * int(reader.GetMetaData("bitpix")) // 8
        needed += int(float(reader.GetMetaData("vox_offset")))
        with _open(path.with_suffix(".img") if path.suffix == ".hdr" else path) as stream:
            if stream.seek(needed - 1) != needed - 1 or not stream.read(_CHUNK):
                raise EOFError
    elif kind == "Meta":
        start = _start(path)
        data = re.search(rb"(?m)^\s*ElementDataFile\s*=\s*(.*?)\s*?\n", start)
        if data and re.search(rb"(?mi)^\s*CompressedData\s*=\s*[t1]", start[: data.end()]):
            local = data[1].upper() == b"LOCAL"
            with (path if local else path.parent / data[1].decode(errors="replace")).open(
                "rb"
            ) as f:
                f.seek(data.end() if local else 0)
                _check_inflates(f, needed)


def _check_inflates(stream: BinaryIO, needed: int) -> None:
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)  # either a zlib or a gzip header
    while not inflater.eof and needed >= 0:
        if not (packed := inflater.unconsumed_tail or stream.read(_CHUNK)):
            raise EOFError
        needed -= len(inflater.decompress(packed, _CHUNK))
    if needed:
        raise EOFError


def _states_spacing(path: Path, image: sitk.Image) -> bool:
    """ITK reports 1 mm where a file states nothing, so only the header can tell."""
    kind, axes = _format(path), image.GetDimension()
    if kind == "Nrrd":
        header = re.split(rb"\r?\n\r?\n", _start(path))[0].lower()
        spacings = re.search(rb"(?m)^spacings:(.*)", header)
        stated = [value for value in spacings[1].split() if value != b"nan"] if spacings else []
        return b"\nspace directions:" in header or len(stated) >= axes
    if kind == "Meta":
        header = _start(path).partition(b"ElementDataFile")[0]
        return bool(re.search(rb"(?m)^\s*Element(Spacing|Size)\s*=", header))
    if kind == "Nifti":
        header = _start(path.with_suffix(".hdr") if path.suffix == ".img" else path)
        order = "<" if header.startswith(struct.pack("<i", 348)) else ">"
        return all(
            0 < abs(mm) < math.inf for mm in struct.unpack_from(f"{order}{axes}f", header, 80)
        )
    if kind == "TIFF":
        with Image.open(path) as picture:
            dpi = picture.info.get("dpi", (1,))[0]  # 1 is Pillow's answer for none
        return axes == 2 and dpi > 1 and dpi not in _SCREEN_DPI
    return set(image.GetSpacing()) != {1}
