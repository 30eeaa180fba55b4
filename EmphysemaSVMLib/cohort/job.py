"""One scan or one pair, from its files to its result folder."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from EmphysemaSVMLib.anatomy.finding import anatomy_of
from EmphysemaSVMLib.core import defaults
from EmphysemaSVMLib.core.errors import require_extra, require_type
from EmphysemaSVMLib.core.progress import Progress, part, silent
from EmphysemaSVMLib.core.scan import Scan
from EmphysemaSVMLib.detection import Detection
from EmphysemaSVMLib.emphysema.model import Model
from EmphysemaSVMLib.io.dicom.rules import checked_rule
from EmphysemaSVMLib.io.files import check_apart, check_free, explained
from EmphysemaSVMLib.io.images import series_files
from EmphysemaSVMLib.io.receipts import is_ours
from EmphysemaSVMLib.io.sources import ScanFiles
from EmphysemaSVMLib.pairs.pair import Pair
from EmphysemaSVMLib.reports.export import (
    RESULTS,
    checked_laa,
    every_result_file,
    result_files,
    write_results,
)
from EmphysemaSVMLib.reports.pair_export import PAIR, pair_files, write_pair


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
    rtstruct: bool = False
    series: str | None = None
    """The rule that picks among a study's reconstructions, where no series is named."""
    classes: Mapping[str, str] | None = None
    """What the names or values of corrected labels stand for."""

    def __post_init__(self) -> None:
        require_type("The model", self.model, Model, "a Model, as from bundled_model()")
        object.__setattr__(self, "sensitivity", defaults.checked_sensitivity(self.sensitivity))
        object.__setattr__(self, "overlap", defaults.checked_overlap(self.overlap))
        object.__setattr__(self, "laa_hu", checked_laa(self.laa_hu))
        checked_rule(self.series)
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
    extras = choices.nifti, choices.probability, choices.laa_hu, choices.dicom_seg, choices.rtstruct
    inputs = [*job.paths, *other_inputs]
    check_free(result_files(folder, *map(bool, extras)), overwrite, inputs, earlier)
    check_apart(filter(is_ours, every_result_file(folder)), inputs, earlier=earlier)
    progress(0, "Reading")
    detection = detected(job, choices, part(progress, 0, 0.9))
    progress(0.9, "Writing")
    series, to_dicom = detection.scan.acquisition.series, choices.dicom_seg or choices.rtstruct
    with series_files(job.source, series) if to_dicom else nullcontext(()) as sources:
        write_results(
            detection,
            folder,
            overwrite,
            nifti=choices.nifti,
            dicom_sources=sources,
            dicom_seg=choices.dicom_seg,
            rtstruct=choices.rtstruct,
            probability=choices.probability,
            laa_hu=choices.laa_hu,
            id=id,
        )
    return detection


def run_pair(
    first: ScanFiles, second: ScanFiles, choices: Choices, folder: Path, overwrite: bool = False,
    progress: Progress = silent, other_inputs: Sequence[Path] = (), id: str = "",
) -> Pair:  # fmt: skip
    """Two breaths if only the second is a breath out, and otherwise two visits."""
    with explained("write to", folder):
        earlier = folder if (folder / PAIR).is_file() else None
    check_free(pair_files(folder), overwrite, [*first.paths, *second.paths, *other_inputs], earlier)
    one = detected(first, choices, part(progress, 0, 0.35))
    other = detected(
        replace(second, fissure_points=None), choices, part(progress, 0.35, 0.65), False
    )
    found = Pair.of(
        one, other, second.expiration and not first.expiration, part(progress, 0.65, 0.9)
    )
    progress(0.9, "Writing")
    write_pair(found, folder, overwrite, id=id)
    return found


def detected(job: ScanFiles, choices: Choices, progress: Progress, lobes: bool = True) -> Detection:
    job = replace(job, series=job.series or choices.series)
    files = job.read(choices.classes, part(progress, 0, 0.3))
    scan, points, mask, labels = (
        Scan.of(files.image, job.expiration),
        files.fissure_points,
        files.lung_mask,
        files.labels,
    )
    del files  # The scan has its own copy of the voxels.
    anatomy = anatomy_of(scan, mask, None, part(progress, 0.3, 0.65), lobes)
    marking = choices.model, choices.sensitivity, choices.overlap
    found = Detection.of(scan, anatomy, *marking, part(progress, 0.65, 1)).with_fissure_points(
        points
    )
    return found.corrected(labels) if labels else found
