"""Opening a CT, a lung mask or a label image from disk."""

import gzip
import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from EmphysemaSVMLib.core.errors import EmphysemaSVMError, as_path
from EmphysemaSVMLib.core.grid import MAX_VOXELS, Grid, check_layout
from EmphysemaSVMLib.core.interleaving import check_one_breath
from EmphysemaSVMLib.core.memory import memory_explained
from EmphysemaSVMLib.core.progress import Progress, part, silent
from EmphysemaSVMLib.core.scan import (
    CONTRAST_KEY,
    CT_KERNEL_KEY,
    EXPOSURE_KEY,
    KVP_KEY,
    SCANNER_KEY,
    SYNTHETIC_KEY,
    THICKNESS_KEY,
    UNORIENTED_KEY,
    check_hounsfield,
)
from EmphysemaSVMLib.io.dicom.finding import is_study
from EmphysemaSVMLib.io.dicom.quiet import quiet
from EmphysemaSVMLib.io.dicom.study import open_series
from EmphysemaSVMLib.io.files import explained
from EmphysemaSVMLib.io.itk_files import ItkFile
from EmphysemaSVMLib.io.nifti import Nifti, is_nifti

_KEPT_KEYS = {
    SCANNER_KEY,
    CT_KERNEL_KEY,
    THICKNESS_KEY,
    SYNTHETIC_KEY,
    UNORIENTED_KEY,
    KVP_KEY,
    EXPOSURE_KEY,
    CONTRAST_KEY,
}


def read_ct(
    path: str | Path, series: str | None = None, progress: Progress = silent, drawn_on: str = ""
) -> sitk.Image:
    """Read DICOM (a folder, a zip or one file), or a NRRD, NIfTI, MetaImage or TIFF file.

    `series` picks among DICOM series, by name, SeriesInstanceUID or rule. Without it, the series
    with the UID `drawn_on` is taken if it is there. Of the header, the image keeps only the facts
    of an `Acquisition`.
    """
    path = as_path("The CT", path)
    with memory_explained():
        if is_study(path):
            with open_series(path, series, part(progress, 0, 0.2), drawn_on) as chosen:
                image = chosen.image(part(progress, 0.2, 1))
        else:
            progress(0, "Reading")
            image = _read_ct_file(path)
        check_hounsfield(image)
        check_one_breath(Grid.of(image).to_array(image))
    progress(1, "Reading")
    return image


def _read_ct_file(path: Path) -> sitk.Image:
    with _decoding(path):
        header = _header(path, layered=False)
        if not header.states_spacing:
            raise EmphysemaSVMError(
                f"{path} states no spacing, so sizes in it are unknown. Use the original CT."
            )
        image = header.image()
        if not header.states_orientation:
            image.SetMetaData(UNORIENTED_KEY, "true")
    for key in set(image.GetMetaDataKeys()) - _KEPT_KEYS:
        image.EraseMetaData(key)
    return image


@contextmanager
def series_files(path: str | Path, series: str | None = None) -> Iterator[list[Path]]:
    """The chosen series' DICOM files in slice order. A zip stays unpacked until the block ends."""
    path = Path(path)
    if not is_study(path):
        raise EmphysemaSVMError(
            f"{path} is not DICOM, so a DICOM SEG or RTSTRUCT cannot refer to it."
        )
    with open_series(path, series) as chosen:
        yield chosen.files


def read_image(path: Path, layered: bool = False) -> sitk.Image:
    """Read a file of labels. Only a `layered` one (a segmentation) may have several components."""
    with _decoding(path):
        return _nan_as_background(_header(path, layered).image())


def nifti_extensions(path: Path) -> bytes:
    """What a NIfTI file holds between its header and its voxels. Other formats have none."""
    with _decoding(path):
        return Nifti.at(path).extensions() if is_nifti(path) else b""


def _header(path: Path, layered: bool) -> Nifti | ItkFile:
    header = Nifti.at(path) if is_nifti(path) else ItkFile.at(path)
    check_layout(header.size, 1 if layered else header.components)
    if header.components * math.prod(header.size) > 4 * MAX_VOXELS:
        raise EmphysemaSVMError(f"{path} has too many layers for its size: {header.components}.")
    return header


def _nan_as_background(labels: sitk.Image) -> sitk.Image:
    values = sitk.GetArrayViewFromImage(labels)
    if values.dtype.kind != "f" or np.isfinite(values).all():
        return labels
    layered = labels.GetNumberOfComponentsPerPixel() > 1
    cleared = sitk.GetImageFromArray(np.nan_to_num(values, posinf=0, neginf=0), layered)
    for key in labels.GetMetaDataKeys():
        cleared.SetMetaData(key, labels.GetMetaData(key))
    return Grid.of(labels).place(cleared)


@contextmanager
def _decoding(path: Path) -> Iterator[None]:
    with explained("read", path), quiet():
        try:
            with memory_explained():
                yield
        except (RuntimeError, ValueError, EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise EmphysemaSVMError(
                f"Cannot read {path}: it is truncated, damaged, or not NRRD, NIfTI, MetaImage or "
                "DICOM."
            ) from error
