"""Reading a cohort from a spreadsheet."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from EmphysemaSVMLib.cohort.inputs import stem
from EmphysemaSVMLib.cohort.scans import Scan, folded
from EmphysemaSVMLib.errors import EmphysemaSVMError
from EmphysemaSVMLib.job import Job
from EmphysemaSVMLib.spreadsheet import Row, read_rows


def scans_listed(manifest: Path) -> list[Scan]:
    """A row without an ID is named for its image: by the whole path, if the name is not enough."""
    rows = [
        replace(row, cells={re.sub(r"[\s-]+", "_", name): c for name, c in row.cells.items()})
        for row in read_rows(manifest, "image")
    ]
    uses = Counter(folded(stem(row.path("image"))) for row in rows)
    scans = []
    for row in rows:
        name = stem(row.path("image"))
        if uses[folded(name)] > 1:
            name = " ".join(filter(None, [row["image"].replace("\\", "/"), row["series"]]))
        scans.append(Scan(row["id"] or row["subject"] or name, _job(row), str(row)))
    return scans


def _job(row: Row) -> Job:
    if not row["image"]:
        raise EmphysemaSVMError(f"{row} names no image. Fill it in, or remove the row.")
    mask = row.path("lung_mask") if row["lung_mask"] else None
    series = re.sub(r"^(\d+)\.0$", r"\1", row["series"])  # pandas writes a column with gaps so
    return Job(row.path("image"), series or None, mask)
