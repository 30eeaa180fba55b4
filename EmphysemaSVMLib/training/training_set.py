"""Examples gathered across studies, and their file."""

import hashlib
import math
import secrets
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from EmphysemaSVMLib.core.arrays import Array
from EmphysemaSVMLib.core.errors import as_path, require_within
from EmphysemaSVMLib.io.archive import Archive, Header
from EmphysemaSVMLib.scanner.harmonising import Measured
from EmphysemaSVMLib.training.regions import Crop, Region, checked_regions

SUFFIX = ".esvmset"

_ARCHIVE = Archive("training set", version=2, max_mb=2048)
_PLANES = {"hu": np.int16, "slab": np.int16, "lungs": np.bool_, "painted": np.bool_}


@dataclass(frozen=True)
class StudySummary:
    study: str
    subject: int
    """The subject's number, counted from 1 in order of appearance."""
    regions: dict[str, int]
    """The number of regions of each class."""
    pixel_mm: float
    thickness_mm: float | None
    lung_hu: float | None
    """The lungs' median. With the sizes, it tells studies apart and names nobody."""


@dataclass(frozen=True)
class TrainingSet:
    """Immutable. It keeps pixels rather than features, so it serves any later method."""

    regions: tuple[Region, ...] = ()
    salt: str = field(default_factory=lambda: secrets.token_hex(16))

    def added(self, regions: Sequence[Region]) -> "TrainingSet":
        """A study added again replaces its earlier regions. Subjects are kept only as digests."""
        kept = self.without({region.study for region in checked_regions(regions)}).regions
        new = (replace(region, subject=self._pseudonym(region.subject)) for region in regions)
        return replace(self, regions=(*kept, *new))

    def _pseudonym(self, subject: str) -> str:
        return hashlib.sha256(f"{self.salt}{subject.casefold()}".encode()).hexdigest()[:16]

    def without(self, studies: Collection[str], tissue_class: str | None = None) -> "TrainingSet":
        """Prune these studies, or only one class of theirs."""
        kept = (
            region
            for region in self.regions
            if region.study not in studies or tissue_class not in (None, region.tissue_class)
        )
        return replace(self, regions=tuple(kept))

    def studies(self) -> list[StudySummary]:
        subjects = list(dict.fromkeys(region.subject for region in self.regions))
        return [
            StudySummary(
                study,
                subjects.index(one.subject) + 1,
                dict(Counter(r.tissue_class for r in self.regions if r.study == study)),
                one.spacing_mm[0],
                one.measured.thickness_mm,
                one.measured.lung_hu,
            )
            for study, one in {r.study: r for r in self.regions}.items()
        ]

    def to_bytes(self) -> bytes:
        regions = [
            {
                "class": region.tissue_class,
                "subject": region.subject,
                "study": region.study,
                "spacing_mm": region.spacing_mm,
                "measured": region.measured.numbers(),
                "shapes": [crop.hu.shape for crop in region.crops],
            }
            for region in self.regions
        ]
        crops = [crop for region in self.regions for crop in region.crops]
        arrays = {
            name: np.concatenate([np.empty(0, kind), *(getattr(c, name).ravel() for c in crops)])
            for name, kind in _PLANES.items()
        }
        return _ARCHIVE.to_bytes({"salt": self.salt, "regions": regions}, arrays)

    def save(self, path: str | Path) -> None:
        _ARCHIVE.save(self.to_bytes(), as_path("The training set file", path))


def load_training_set(source: str | Path | bytes) -> TrainingSet:
    """Open a training set file, or the result of `TrainingSet.to_bytes`."""
    return _ARCHIVE.read(
        source if isinstance(source, bytes) else as_path("The training set", source), _restore
    )


def _restore(header: Header, arrays: dict[str, Array]) -> TrainingSet:
    flat: list[Array] = [
        arrays[name].astype(kind, casting="no", copy=False) for name, kind in _PLANES.items()
    ]
    regions, start = [], 0
    for entry in header["regions"]:
        crops = []
        for height, width in entry["shapes"]:
            stop = start + math.prod((height, width))
            crops.append(Crop(*(plane[start:stop].reshape(height, width) for plane in flat)))
            start = stop
        if not crops or not all(crop.painted.any() for crop in crops):
            raise ValueError("a region is empty")
        row_mm, column_mm = map(float, entry["spacing_mm"])
        for step_mm in (row_mm, column_mm):
            require_within("A pixel size", step_mm, 0.01, 20)
        tissue_class, subject, study = (str(entry[key]) for key in ("class", "subject", "study"))
        measured = Measured(**entry["measured"])
        regions.append(
            Region(tissue_class, subject, study, (row_mm, column_mm), measured, tuple(crops))
        )
    return TrainingSet(tuple(regions), str(header["salt"]))
