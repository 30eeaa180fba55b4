"""The files that one scan is read from."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import SimpleITK as sitk

from EmphysemaSVMLib.anatomy.lung_mask import LungMask
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.progress import Progress, silent
from EmphysemaSVMLib.core.segments import Labels
from EmphysemaSVMLib.io.images import read_ct
from EmphysemaSVMLib.io.markups import read_fissure_points
from EmphysemaSVMLib.io.segment_files import read_labels, read_lung_mask
from EmphysemaSVMLib.io.spreadsheet import Row


@dataclass(frozen=True)
class Contents:
    image: sitk.Image
    lung_mask: LungMask | Labels | None
    labels: Labels | None
    fissure_points: dict[str, list[list[float]]]


@dataclass(frozen=True)
class ScanFiles:
    source: Path
    series: str | None = None
    lung_mask: Path | None = None
    labels: Path | None = None
    """Corrected labels, to measure in place of the model's."""
    fissure_points: Path | None = None
    expiration: bool = False

    @property
    def paths(self) -> list[Path]:
        paths = self.source, self.lung_mask, self.labels, self.fissure_points
        return [path for path in paths if path]

    def read(
        self, classes: Mapping[str, str] | None = None, progress: Progress = silent
    ) -> Contents:
        """The CT comes last, since it takes longest and contours can tell which series it is."""
        mask = read_lung_mask(self.lung_mask) if self.lung_mask else None
        labels = read_labels(self.labels, classes) if self.labels else None
        points = read_fissure_points(self.fissure_points) if self.fissure_points else {}
        uids = (own.series_uid for own in (labels, mask) if isinstance(own, Labels))
        image = read_ct(self.source, self.series, progress, next(filter(None, uids), ""))
        return Contents(image, mask, labels, points)

    @classmethod
    def listed(cls, row: Row, corrected: bool = False) -> "ScanFiles":
        """The files named in a manifest's row. With `corrected`, its labels and points too."""
        if not row["image"]:
            raise EmphysemaSVMError(f"{row} names no image. Fill it in, or remove the row.")
        mask = row.path("lung_mask") if row["lung_mask"] else None
        labels = row.path("labels") if corrected and row["labels"] else None
        points = row.path("fissure_points") if corrected and row["fissure_points"] else None
        # In a column with gaps, pandas writes series 3 as "3.0".
        series = re.sub(r"^(\d+)\.0$", r"\1", row["series"])
        return cls(row.path("image"), series or None, mask, labels, points)
