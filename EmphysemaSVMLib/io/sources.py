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

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.source, self.lung_mask, self.labels) if path]

    @classmethod
    def listed(cls, row: Row, corrected: bool = False) -> "ScanFiles":
        """From the columns that cohort and training manifests share. Only cohorts are `corrected`."""
        if not row["image"]:
            raise EmphysemaSVMError(f"{row} names no image. Fill it in, or remove the row.")
        mask = row.path("lung_mask") if row["lung_mask"] else None
        labels = row.path("labels") if corrected and row["labels"] else None
        series = re.sub(r"^(\d+)\.0$", r"\1", row["series"])  # pandas writes a column with gaps so
        return cls(row.path("image"), series or None, mask, labels)
