"""One scan, from its files to its result folder."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from EmphysemaSVMLib.analysis import detect
from EmphysemaSVMLib.core import defaults
from EmphysemaSVMLib.core.errors import require_extra, require_type
from EmphysemaSVMLib.core.progress import Progress, part, silent
from EmphysemaSVMLib.detection import Detection
from EmphysemaSVMLib.emphysema.model import Model
from EmphysemaSVMLib.io.files import check_free, explained
from EmphysemaSVMLib.io.images import read_ct, series_files
from EmphysemaSVMLib.io.markups import read_fissure_points
from EmphysemaSVMLib.io.segment_files import read_labels, read_lung_mask
from EmphysemaSVMLib.io.sources import ScanFiles
from EmphysemaSVMLib.reports.export import RESULTS, checked_laa, result_files, write_results


@dataclass(frozen=True)
class Choices:
    """What is the same for every scan of a cohort."""

    model: Model
    sensitivity: float = defaults.SENSITIVITY
    overlap: float = defaults.OVERLAP
    nifti: bool = False
    dicom_seg: bool = False
    probability: bool = False
    laa_hu: float | None = None
    """The threshold of the LAA mask, if one is to be written."""

    def __post_init__(self) -> None:
        require_type("The model", self.model, Model, "a Model, as from bundled_model()")
        object.__setattr__(self, "sensitivity", defaults.checked_sensitivity(self.sensitivity))
        object.__setattr__(self, "overlap", defaults.checked_overlap(self.overlap))
        object.__setattr__(self, "laa_hu", checked_laa(self.laa_hu))
        if self.dicom_seg:
            require_extra("dicom-seg", "highdicom")


def run_job(
    job: ScanFiles,
    choices: Choices,
    folder: Path,
    overwrite: bool = False,
    progress: Progress = silent,
    other_inputs: Sequence[Path] = (),
    id: str = "",
) -> Detection:
    with explained("write to", folder):
        earlier = folder if (folder / RESULTS).is_file() else None
    check_free(result_files(folder), overwrite, [*job.paths, *other_inputs], earlier)
    progress(0, "Reading")
    mask = read_lung_mask(job.lung_mask) if job.lung_mask else None
    labels = read_labels(job.labels) if job.labels else None
    points = read_fissure_points(job.fissure_points) if job.fissure_points else {}
    detection = detect(
        read_ct(job.source, job.series, part(progress, 0, 0.3)), choices.model, mask,
        fissure_points=points, sensitivity=choices.sensitivity, overlap=choices.overlap,
        progress=part(progress, 0.3, 0.9),
    )  # fmt: skip
    detection = detection.corrected(labels) if labels else detection
    progress(0.9, "Writing")
    with series_files(job.source, job.series) if choices.dicom_seg else nullcontext(()) as sources:
        write_results(
            detection,
            folder,
            overwrite,
            nifti=choices.nifti,
            dicom_sources=sources,
            probability=choices.probability,
            laa_hu=choices.laa_hu,
            id=id,
        )
    return detection
