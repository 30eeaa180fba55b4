"""Reading a cohort from a spreadsheet."""

from collections import Counter
from pathlib import Path

from EmphysemaSVMLib.cohort.inputs import stem
from EmphysemaSVMLib.cohort.scans import Scan, folded
from EmphysemaSVMLib.job import Job
from EmphysemaSVMLib.spreadsheet import read_rows


def scans_listed(manifest: Path) -> list[Scan]:
    """A row without an ID is named for its image: by the whole path, if the name is not enough."""
    rows = read_rows(manifest, "image")
    uses = Counter(folded(stem(row.path("image"))) for row in rows)
    scans = []
    for row in rows:
        name = stem(row.path("image"))
        if uses[folded(name)] > 1:
            name = " ".join(filter(None, [row["image"].replace("\\", "/"), row["series"]]))
        scans.append(Scan(row["id"] or row["subject"] or name, Job.listed(row), str(row)))
    return scans
