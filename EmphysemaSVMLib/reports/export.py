"""Writing a detection's files."""

import gzip
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from EmphysemaSVMLib.anatomy import bronchi
from EmphysemaSVMLib.core.arrays import Array
from EmphysemaSVMLib.core.errors import (
    EmphysemaSVMError,
    as_path,
    require_extra,
    require_type,
    require_within,
)
from EmphysemaSVMLib.core.progress import together
from EmphysemaSVMLib.detection import Detection
from EmphysemaSVMLib.io.files import check_free, remove_ours, staged, write_json
from EmphysemaSVMLib.reports.dicom_sources import source_planes
from EmphysemaSVMLib.reports.overlay import overview
from EmphysemaSVMLib.reports.report import report
from EmphysemaSVMLib.reports.rtstruct import write_rtstruct
from EmphysemaSVMLib.reports.segments import (
    Style,
    bronchus_style,
    class_styles,
    lobe_styles,
    nrrd_fields,
)

RESULTS = "results.json"
REPORT = "report.html"

SEG, RTSTRUCT = "emphysema.seg.dcm", "emphysema.rtstruct.dcm"
_LABELMAPS = ("labels", "lungs", "lobes", "airways", "holes")
_USUAL = (
    RESULTS,
    REPORT,
    "overlay.png",
    "emphysema.seg.nrrd",
    "lobes.seg.nrrd",
    "bronchi.seg.nrrd",
)


def result_files(
    folder: Path, nifti: bool = False, probability: bool = False, laa: bool = False,
    dicom_seg: bool = False, rtstruct: bool = False,
) -> list[Path]:  # fmt: skip
    """The files that `write_results` may write, given these of its options."""
    stems = (*_LABELMAPS, *["probability"] * probability, *["laa"] * laa)
    images = (stem + suffix for stem in stems for suffix in (".nrrd", *[".nii.gz"] * nifti))
    return [
        folder / name for name in (*_USUAL, *images, *[SEG] * dicom_seg, *[RTSTRUCT] * rtstruct)
    ]


def every_result_file(folder: Path) -> list[Path]:
    return result_files(folder, True, True, True, True, True)


def write_results(
    detection: Detection,
    folder: str | Path,
    overwrite: bool = False,
    *,
    nifti: bool = False,
    dicom_sources: Sequence[Path] = (),
    dicom_seg: bool = True,
    rtstruct: bool = False,
    probability: bool = False,
    laa_hu: float | None = None,
    id: str = "",
) -> None:
    """Write every file or none. results.json arrives last, so it marks a finished folder.

    With `dicom_sources`, the CT's own DICOM files, a DICOM SEG is written too unless `dicom_seg`
    is false, and an RTSTRUCT if asked for. With `laa_hu`, so is the mask of the lung below that
    value. `id` names the scan in the report and results.json.
    """
    require_type("The detection", detection, Detection, "what detect() returns")
    folder = as_path("The output folder", folder)
    laa_hu, id = checked_laa(laa_hu), str(id)
    dicom_seg = dicom_seg and bool(dicom_sources)
    if rtstruct and not dicom_sources:
        raise EmphysemaSVMError("An RTSTRUCT must refer to the CT's files. Give dicom_sources.")
    wanted = map(bool, (nifti, probability, laa_hu, dicom_seg, rtstruct))
    check_free(result_files(folder, *wanted), overwrite)
    if nifti:
        _check_nifti(detection)
    with staged(folder, last=RESULTS) as scratch:
        extra = {"id": id or None} | ({} if laa_hu is None else {"laa_mask_hu": laa_hu})
        results = detection.results | extra
        together(
            lambda: _write_labelmaps(detection, scratch, nifti),
            lambda: (scratch / REPORT).write_text(report(detection, id), encoding="utf-8"),
            lambda: overview(detection).save(scratch / "overlay.png", compress_level=1),
        )
        if probability:
            _write_labels(detection.probability, scratch / "probability", nifti)
        if laa_hu is not None:
            _write_labels(detection.laa(laa_hu), scratch / "laa", nifti)
        planes = source_planes(dicom_sources, detection.scan.grid) if rtstruct or dicom_seg else []
        if rtstruct:
            write_rtstruct(detection, planes, scratch / RTSTRUCT)
        if dicom_seg:  # It comes last, since it alters the planes' headers.
            require_extra("dicom-seg", "highdicom")
            from EmphysemaSVMLib.reports.dicom_seg import write_dicom_seg

            write_dicom_seg(detection, planes, scratch / SEG)
        write_json(results, scratch / RESULTS)
        remove_ours(every_result_file(folder))


def checked_laa(laa_hu: float | None) -> float | None:
    return (
        None if laa_hu is None else require_within("The LAA threshold in HU", laa_hu, -1024, -400)
    )


def write_image(image: sitk.Image, path: Path) -> None:
    try:
        sitk.WriteImage(image, str(path), useCompression=True, compressionLevel=1)
        if path.suffix == ".gz":  # ITK's NIfTI writer reports no failure, so the file is read back.
            with gzip.open(path) as written:
                if written.seek(0, os.SEEK_END) < image.GetNumberOfPixels():
                    raise EOFError
    except (RuntimeError, EOFError) as error:
        raise OSError(f"{path.name} could not be written; the disk may be full") from error


def _write_labels(image: sitk.Image, stem: Path, nifti: bool) -> None:
    for suffix in (".nrrd", ".nii.gz") if nifti else (".nrrd",):
        write_image(image, stem.with_suffix(suffix))


def _check_nifti(detection: Detection) -> None:
    """ITK would straighten the axes without a word, and the labels would then lie askew."""
    grid = detection.scan.grid
    axes = np.reshape(grid.direction, (len(grid.size), -1))
    if not np.allclose(axes.T @ axes, np.eye(len(axes)), atol=1e-3):
        raise EmphysemaSVMError(
            "This CT's gantry was tilted, and NIfTI cannot keep that. Use the NRRD files instead."
        )


def as_segments(image: sitk.Image, styles: dict[int, Style]) -> sitk.Image:
    """Give a 3D image, in place, the header that names and colours its labels in Slicer."""
    # Slicer's segmentations are always 3D.
    image = sitk.JoinSeries([image]) if image.GetDimension() == 2 else image
    for key, value in nrrd_fields(styles, image.GetSize()).items():
        image.SetMetaData(key, value)
    return image


def _write_labelmaps(detection: Detection, folder: Path, nifti: bool) -> None:
    """They are written one by one, since several at once would outweigh the CT."""
    anatomy, found, grid = detection.anatomy, detection.emphysema, detection.scan.grid

    def write(
        labels: Array, stem: str, segments: str = "", styles: dict[int, Style] | None = None
    ) -> None:
        image = grid.to_image(labels.view("u1"))
        _write_labels(image, folder / stem, nifti)
        if styles:
            write_image(as_segments(image, styles), folder / f"{segments}.seg.nrrd")

    write(found.labels, "labels", "emphysema", class_styles(detection))
    write(anatomy.sides, "lungs")
    write(found.holes, "holes")
    write(anatomy.airways, "airways")
    if anatomy.lobes is not None:
        write(anatomy.lobes, "lobes", "lobes", lobe_styles(detection))
    named = enumerate(bronchi.NAMES, 1)
    styles = {k: bronchus_style(n, k) for k, n in named if n in anatomy.bronchi_found}
    if styles and anatomy.bronchi is not None:
        image = as_segments(grid.to_image(anatomy.bronchi), styles)
        write_image(image, folder / "bronchi.seg.nrrd")
