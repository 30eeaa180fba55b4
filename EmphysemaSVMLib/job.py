"""One scan, from its files to its result folder."""

import re
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from EmphysemaSVMLib import defaults
from EmphysemaSVMLib.ct.reading import read_ct, read_lung_mask, series_files
from EmphysemaSVMLib.detection import Detection, detect
from EmphysemaSVMLib.errors import EmphysemaSVMError, needs_extra
from EmphysemaSVMLib.files import check_free
from EmphysemaSVMLib.model import Model
from EmphysemaSVMLib.progress import Progress, part, silent
from EmphysemaSVMLib.results.export import result_files, write_results
from EmphysemaSVMLib.spreadsheet import Row


@dataclass(frozen=True)
class Job:
    source: Path
    series: str | None = None
    lung_mask: Path | None = None

    @classmethod
    def listed(cls, row: Row) -> "Job":
        """From the columns that cohort and training manifests share."""
        if not row["image"]:
            raise EmphysemaSVMError(f"{row} names no image. Fill it in, or remove the row.")
        mask = row.path("lung_mask") if row["lung_mask"] else None
        series = re.sub(r"^(\d+)\.0$", r"\1", row["series"])  # pandas writes a column with gaps so
        return cls(row.path("image"), series or None, mask)


@dataclass(frozen=True)
class Choices:
    """What is the same for every scan of a cohort."""

    model: Model
    sensitivity: float = defaults.SENSITIVITY
    overlap: float = defaults.OVERLAP
    nifti: bool = False
    dicom_seg: bool = False

    def __post_init__(self) -> None:
        defaults.check(self.sensitivity, self.overlap)
        if self.dicom_seg:
            with needs_extra("dicom-seg"):
                import highdicom  # noqa: F401


def run_job(
    job: Job, choices: Choices, folder: Path, overwrite: bool = False, progress: Progress = silent
) -> Detection:
    check_free(result_files(folder), overwrite, inputs=(job.source, job.lung_mask))
    progress(0, "Reading")
    mask, names = read_lung_mask(job.lung_mask) if job.lung_mask else (None, None)
    detection = detect(
        read_ct(job.source, job.series, part(progress, 0, 0.3)), choices.model, mask,
        lobe_names=names, sensitivity=choices.sensitivity, overlap=choices.overlap,
        progress=part(progress, 0.3, 0.9),
    )  # fmt: skip
    progress(0.9, "Writing")
    with series_files(job.source, job.series) if choices.dicom_seg else nullcontext(()) as sources:
        write_results(detection, folder, overwrite, nifti=choices.nifti, dicom_sources=sources)
    return detection
