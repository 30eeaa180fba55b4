"""A spreadsheet of labelled studies, read into regions."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from EmphysemaSVMLib.classes import canonical
from EmphysemaSVMLib.ct.reading import read_ct, read_lung_mask
from EmphysemaSVMLib.errors import EmphysemaSVMError
from EmphysemaSVMLib.progress import Progress, silent
from EmphysemaSVMLib.spreadsheet import Row, read_rows
from EmphysemaSVMLib.training.label_files import SKIP, read_segments
from EmphysemaSVMLib.training.regions import Region, Study


@dataclass(frozen=True)
class Manifest:
    regions: list[Region] = field(default_factory=list)
    images: list[str] = field(default_factory=list)
    """The image that each region came from, as the manifest names it."""
    notes: list[str] = field(default_factory=list)
    """What was left out."""


def read_manifest(
    path: str | Path, classes: Mapping[str, str] | None = None, progress: Progress = silent
) -> Manifest:
    """Columns: `image`, `subject`, either `labels` or `class`, and maybe `series`, `lung_mask`.

    `classes` gives the class, or "skip", for a segment's name, a label value or a `class` cell.
    """
    rows, manifest = read_rows(Path(path), "image"), Manifest()
    assigned = {name: canonical(tissue_class) for name, tissue_class in (classes or {}).items()}
    for row in rows:  # before any image is read, so that a slip in the last row shows at once
        _check(row)
    for done, row in enumerate(rows):
        progress(done / len(rows), "Reading examples")
        try:
            regions, notes = _read(row, assigned)
        except EmphysemaSVMError as error:
            raise EmphysemaSVMError(f"{row}: {error}") from error
        manifest.regions.extend(regions)
        manifest.images.extend([row["image"]] * len(regions))
        manifest.notes.extend(f"{row}: {note}" for note in notes)
    return manifest


def _check(row: Row) -> None:
    for column in ("image", "subject"):
        if not row[column]:
            raise EmphysemaSVMError(f'{row} has no "{column}".')
    if bool(row["labels"]) == bool(row["class"]):
        raise EmphysemaSVMError(f'{row} must have either "labels" or "class", and not both.')


def _read(row: Row, assigned: Mapping[str, str]) -> tuple[list[Region], list[str]]:
    whole = assigned.get(row["class"], canonical(row["class"]))
    if whole == SKIP:
        return [], []
    lung_mask = read_lung_mask(row.path("lung_mask"))[0] if row["lung_mask"] else None
    study = Study(read_ct(row.path("image"), row["series"] or None), row["subject"], lung_mask)
    if whole:
        return [study.whole(whole)], []
    segments, unknown = read_segments(row.path("labels"), assigned)
    painted = study.painted(segments)
    notes = [
        f'left out "{name}", which names no class. Assign it with --class "{name}=CLASS".'
        for name in unknown
    ]
    if painted.conflicting_voxels:
        notes.append(f"left out {painted.conflicting_voxels} voxels painted as two classes.")
    return painted.regions, notes
