"""A spreadsheet of labelled studies, read into regions."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from EmphysemaSVMLib.core.classes import SKIP, canonical, is_certain, may_deny_disease
from EmphysemaSVMLib.core.errors import EmphysemaSVMError, as_path
from EmphysemaSVMLib.core.progress import Progress, silent
from EmphysemaSVMLib.io.sources import ScanFiles
from EmphysemaSVMLib.io.spreadsheet import Row, read_rows
from EmphysemaSVMLib.training.label_files import segments_in
from EmphysemaSVMLib.training.regions import Region, Segment, Study


@dataclass(frozen=True)
class Manifest:
    regions: list[Region] = field(default_factory=list)
    images: list[str] = field(default_factory=list)
    """The image that each region came from, as the manifest names it."""
    notes: list[str] = field(default_factory=list)
    """What was left out."""


class _Classes:
    """The user's assignments. Names and classes that differ only in case are the same."""

    def __init__(self, assigned: Mapping[str, str]) -> None:
        if doubtful := next(filter(may_deny_disease, assigned.values()), None):
            raise EmphysemaSVMError(
                f'The class "{doubtful}" would count as a kind of emphysema. '
                'Call it "normal" if it is that, or else give it a name that denies nothing.'
            )
        self.assigned = {_key(name): canonical(to) for name, to in assigned.items()}
        self._spellings = {SKIP: SKIP}
        self.unused = {_key(name): name for name in assigned}

    def of(self, name: str, suggested: str | None) -> str | None:
        self.unused.pop(_key(name), None)
        chosen = self.assigned.get(_key(name), suggested)
        return chosen and self._spellings.setdefault(_key(chosen), chosen)

    def of_row(self, row: Row) -> str | None:
        """What a `class` cell says. Every class but normal is disease, so none is guessed."""
        if not (name := row["class"]):
            return None
        sure = is_certain(name) or _key(name) == SKIP
        if not (chosen := self.of(name, canonical(name) if sure else None)):
            raise EmphysemaSVMError(
                f'{row}: it is not certain whether "{name}" is normal lung or emphysema. Assign it '
                f'with classes={{"{name}": "CLASS"}}: normal, emphysema, a kind of it, or skip.'
            )
        return chosen


def listed_files(path: Path) -> list[Path]:
    """Every image, labels file and lung mask that a manifest names."""
    columns = "image", "labels", "lung_mask"
    return [row.path(each) for row in read_rows(path, "image") for each in columns if row[each]]


def read_manifest(
    path: str | Path, classes: Mapping[str, str] | None = None, progress: Progress = silent
) -> Manifest:
    """Columns: `image`, `subject`, either `labels` or `class`, and maybe `series`, `lung_mask`.

    `classes` gives the class, or "skip", for a segment's name, a label value or a `class` cell.
    """
    rows, manifest = read_rows(as_path("The manifest", path), "image"), Manifest()
    assigned = _Classes(classes or {})
    # Every row is checked before any image is read, so that a slip shows at once.
    jobs = [*map(_checked, rows)]
    wholes = [*map(assigned.of_row, rows)]
    for done, (row, job, whole) in enumerate(zip(rows, jobs, wholes, strict=True)):
        progress(done / len(rows), "Reading examples")
        try:
            regions, notes = _read(row, job, whole, assigned)
        except EmphysemaSVMError as error:
            raise EmphysemaSVMError(f"{row}: {error}") from error
        manifest.regions.extend(regions)
        manifest.images.extend([row["image"]] * len(regions))
        manifest.notes.extend(f"{row}: {note}" for note in notes)
    if unused := [*assigned.unused.values()]:
        raise EmphysemaSVMError(
            f'classes= names "{unused[0]}", but no segment, label value or class in {path} does.'
        )
    return manifest


def _checked(row: Row) -> ScanFiles:
    job = ScanFiles.listed(row)
    if not row["subject"]:
        raise EmphysemaSVMError(f'{row} has no "subject".')
    if bool(row["labels"]) == bool(row["class"]):
        raise EmphysemaSVMError(f'{row} must have either "labels" or "class", and not both.')
    return job


def _read(
    row: Row, job: ScanFiles, whole: str | None, classes: _Classes
) -> tuple[list[Region], list[str]]:
    if whole == SKIP:
        return [], []
    files = replace(job, labels=None if whole else row.path("labels")).read(classes.assigned)
    study = Study(files.image, _spaced(row["subject"]), files.lung_mask)
    if files.labels is None:
        return [study.whole(str(whole))], []
    segments, notes = [], []
    for name, suggested, mask in segments_in(files.labels, study):
        if (tissue_class := classes.of(name, suggested)) is None:
            notes.append(
                f'left out "{name}", which names no class for certain. '
                f'Assign it with classes={{"{name}": "CLASS"}}.'
            )
        elif tissue_class != SKIP:
            segments.append(Segment(name, tissue_class, mask))
    painted = study.painted(segments)
    if painted.conflicting_voxels:
        notes.append(f"left out {painted.conflicting_voxels} voxels painted as two classes.")
    return painted.regions, notes


def _spaced(text: str) -> str:
    """A doubled or no-break space must not make two subjects, or two classes, of one."""
    return " ".join(text.split())


def _key(name: str) -> str:
    return _spaced(name).casefold()
