"""Reading a cohort from a spreadsheet."""

from collections import Counter
from pathlib import Path

from EmphysemaSVMLib.cohort.inputs import stem
from EmphysemaSVMLib.cohort.members import Member, folded
from EmphysemaSVMLib.io.sources import ScanFiles
from EmphysemaSVMLib.io.spreadsheet import read_rows


def scans_listed(manifest: Path) -> list[Member]:
    """A row without an ID is named for its image: by the whole path, if the name is not enough."""
    rows = read_rows(manifest, "image")
    uses = Counter(folded(stem(row.path("image"))) for row in rows)
    scans = []
    for row in rows:
        name = stem(row.path("image"))
        if uses[folded(name)] > 1:
            name = " ".join(filter(None, [row["image"].replace("\\", "/"), row["series"]]))
        scans.append(Member(row["id"] or row["subject"] or name, ScanFiles.listed(row), str(row)))
    return scans
