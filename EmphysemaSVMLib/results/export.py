"""Writing a detection's files."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import SimpleITK as sitk

from EmphysemaSVMLib.files import check_free, staged, write_json
from EmphysemaSVMLib.progress import in_threads
from EmphysemaSVMLib.results.overlay import overview
from EmphysemaSVMLib.results.segments import nrrd_fields

if TYPE_CHECKING:
    from EmphysemaSVMLib.detection import Detection

RESULTS = "results.json"

_WRITERS: dict[str, Callable[["Detection", Path], None]] = {
    "overlay.png": lambda found, path: overview(found).save(path, compress_level=1),
    "labels.nrrd": lambda found, path: write_image(found.labels, path),
    "lungs.nrrd": lambda found, path: write_image(found.lungs, path),
    "emphysema.seg.nrrd": lambda found, path: write_image(_segmentation(found), path),
    RESULTS: lambda found, path: write_json(found.results, path),
}


def result_files(folder: Path) -> list[Path]:
    return [folder / name for name in _WRITERS]


def write_results(detection: "Detection", folder: str | Path, overwrite: bool = False) -> None:
    """Write every file or none. results.json arrives last, so it marks a finished folder."""
    check_free(result_files(Path(folder)), overwrite)
    with staged(Path(folder), last=RESULTS) as scratch:
        in_threads(lambda name: _WRITERS[name](detection, scratch / name), list(_WRITERS))


def write_image(image: sitk.Image, path: Path) -> None:
    try:
        sitk.WriteImage(image, str(path), useCompression=True, compressionLevel=1)
    except RuntimeError as error:
        raise OSError(f"{path.name} could not be written; the disk may be full") from error


def _segmentation(detection: "Detection") -> sitk.Image:
    image = detection.volume.grid.to_image(detection.label_array)
    if image.GetDimension() == 2:
        image = sitk.JoinSeries([image])  # Slicer's segmentations are always 3D
    for key, value in nrrd_fields(detection.model.classes, image.GetSize()).items():
        image.SetMetaData(key, value)
    return image
