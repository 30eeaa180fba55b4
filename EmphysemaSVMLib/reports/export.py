"""Writing a detection's files."""

import gzip
import os
from collections.abc import Iterator, Sequence
from functools import partial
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
from EmphysemaSVMLib.io.files import check_free, staged, write_json
from EmphysemaSVMLib.reports.overlay import overview
from EmphysemaSVMLib.reports.report import report
from EmphysemaSVMLib.reports.segments import (
    Style,
    bronchus_style,
    lobe_style,
    nrrd_fields,
    style_of,
)

RESULTS = "results.json"
REPORT = "report.html"

_ALWAYS = (
    RESULTS,
    REPORT,
    "overlay.png",
    "labels.nrrd",
    "lungs.nrrd",
    "airways.nrrd",
    "holes.nrrd",
    "emphysema.seg.nrrd",
)
_SOMETIMES = (
    "labels.nii.gz",
    "lungs.nii.gz",
    "airways.nii.gz",
    "holes.nii.gz",
    "lobes.nrrd",
    "lobes.nii.gz",
    "lobes.seg.nrrd",
    "bronchi.seg.nrrd",
    "probability.nrrd",
    "probability.nii.gz",
    "laa.nrrd",
    "laa.nii.gz",
    "emphysema.seg.dcm",
)


def result_files(folder: Path) -> list[Path]:
    """Every file that `write_results` may replace."""
    return [folder / name for name in (*_ALWAYS, *_SOMETIMES)]


def write_results(
    detection: Detection,
    folder: str | Path,
    overwrite: bool = False,
    *,
    nifti: bool = False,
    dicom_sources: Sequence[Path] = (),
    probability: bool = False,
    laa_hu: float | None = None,
    id: str = "",
) -> None:
    """Write every file or none. results.json arrives last, so it marks a finished folder.

    With `dicom_sources`, the CT's own DICOM files, a DICOM SEG is written too. With `laa_hu`, so
    is the mask of the lung below that value. `id` names the scan in the report and results.json.
    """
    require_type("The detection", detection, Detection, "what detect() returns")
    folder = as_path("The output folder", folder)
    laa_hu, id = checked_laa(laa_hu), str(id)
    check_free(result_files(folder), overwrite)
    if nifti:
        _check_nifti(detection)
    with staged(folder, last=RESULTS) as scratch:
        anatomy, found = detection.anatomy, detection.emphysema
        arrays = {
            "labels": found.labels, "lungs": anatomy.sides, "lobes": anatomy.lobes,
            "airways": anatomy.airways, "holes": found.holes,
        }  # fmt: skip

        def write(name: str) -> None:
            """Each image is let go once written: together they are several times the CT."""
            if (array := arrays[name]) is not None:
                _write_labels(detection.scan.grid.to_image(array.view("u1")), scratch / name, nifti)

        def write_segments(stem: str, labels: Array, styles: dict[int, Style]) -> None:
            write_image(_segmentation(detection, labels, styles), scratch / f"{stem}.seg.nrrd")

        together(
            lambda: _write_pictures(detection, scratch, id),
            *(partial(write_segments, *each) for each in _segmentations(detection)),
            *(partial(write, name) for name in arrays),
        )
        if probability:
            _write_labels(detection.probability, scratch / "probability", nifti)
        if laa_hu is not None:
            _write_labels(detection.laa(laa_hu), scratch / "laa", nifti)
        if dicom_sources:
            require_extra("dicom-seg", "highdicom")
            from EmphysemaSVMLib.reports.dicom_seg import write_dicom_seg

            write_dicom_seg(detection, dicom_sources, scratch / "emphysema.seg.dcm")
        extra = {"id": id or None} | ({} if laa_hu is None else {"laa_mask_hu": laa_hu})
        write_json(detection.results | extra, scratch / RESULTS)
        for name in _SOMETIMES:  # an earlier run's must not pass for this one's
            (folder / name).unlink(missing_ok=True)


def checked_laa(laa_hu: float | None) -> float | None:
    return (
        None if laa_hu is None else require_within("The LAA threshold in HU", laa_hu, -1024, -400)
    )


def write_image(image: sitk.Image, path: Path) -> None:
    try:
        sitk.WriteImage(image, str(path), useCompression=True, compressionLevel=1)
        if path.suffix == ".gz":  # ITK's NIfTI writer reports no failure
            with gzip.open(path) as written:
                if written.seek(0, os.SEEK_END) < image.GetNumberOfPixels():
                    raise EOFError
    except (RuntimeError, EOFError) as error:
        raise OSError(f"{path.name} could not be written; the disk may be full") from error


def _write_labels(image: sitk.Image, stem: Path, nifti: bool) -> None:
    for suffix in (".nrrd", ".nii.gz") if nifti else (".nrrd",):
        write_image(image, stem.with_suffix(suffix))


def _write_pictures(detection: Detection, folder: Path, id: str) -> None:
    sheet = overview(detection)
    sheet.save(folder / "overlay.png", compress_level=1)
    (folder / REPORT).write_text(report(detection, sheet, id), encoding="utf-8")


def _check_nifti(detection: Detection) -> None:
    """ITK would straighten the axes without a word, and the labels would then lie askew."""
    grid = detection.scan.grid
    axes = np.reshape(grid.direction, (len(grid.size), -1))
    if not np.allclose(axes.T @ axes, np.eye(len(axes)), atol=1e-3):
        raise EmphysemaSVMError(
            "This CT's gantry was tilted, and NIfTI cannot keep that. Use the NRRD files instead."
        )


def _segmentation(detection: Detection, labels: Array, styles: dict[int, Style]) -> sitk.Image:
    image = detection.scan.grid.to_image(labels)
    if image.GetDimension() == 2:
        image = sitk.JoinSeries([image])  # Slicer's segmentations are always 3D
    for key, value in nrrd_fields(styles, image.GetSize()).items():
        image.SetMetaData(key, value)
    return image


def _segmentations(detection: Detection) -> Iterator[tuple[str, Array, dict[int, Style]]]:
    """Each file of named segments, with its labels and their styles."""
    anatomy, classes = detection.anatomy, enumerate(detection.model.classes, 1)
    yield "emphysema", detection.emphysema.labels, {k: style_of(name, k) for k, name in classes}
    for stem, labels, names, present, style in (
        ("lobes", anatomy.lobes, anatomy.lobe_names, detection.findings.lobes, lobe_style),
        ("bronchi", anatomy.bronchi, bronchi.NAMES, anatomy.bronchi_found, bronchus_style),
    ):
        if labels is not None and present:
            yield stem, labels, {k: style(n, k) for k, n in enumerate(names, 1) if n in present}
