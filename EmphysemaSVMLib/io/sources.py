"""The files that one scan is read from."""

import re
from dataclasses import dataclass
from pathlib import Path

from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.io.spreadsheet import Row


@dataclass(frozen=True)
class ScanFiles:
    source: Path
    series: str | None = None
    lung_mask: Path | None = None
    labels: Path | None = None
    """Corrected labels, to measure in place of the model's."""
    fissure_points: Path | None = None

    @property
    def paths(self) -> list[Path]:
        paths = self.source, self.lung_mask, self.labels, self.fissure_points
        return [path for path in paths if path]

    @classmethod
    def listed(cls, row: Row, corrected: bool = False) -> "ScanFiles":
        """From the columns that all manifests share, and what is `corrected` in a cohort."""
        if not row["image"]:
            raise EmphysemaSVMError(f"{row} names no image. Fill it in, or remove the row.")
        mask = row.path("lung_mask") if row["lung_mask"] else None
        labels = row.path("labels") if corrected and row["labels"] else None
        points = row.path("fissure_points") if corrected and row["fissure_points"] else None
        series = re.sub(r"^(\d+)\.0$", r"\1", row["series"])  # pandas writes a column with gaps so
        return cls(row.path("image"), series or None, mask, labels, points)
