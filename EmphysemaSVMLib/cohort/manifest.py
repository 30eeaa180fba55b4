"""Reading a cohort from a spreadsheet."""

from collections import Counter
from pathlib import Path

from EmphysemaSVMLib.cohort.inputs import stem
from EmphysemaSVMLib.cohort.members import Member, folded
from EmphysemaSVMLib.io.sources import ScanFiles
from EmphysemaSVMLib.io.spreadsheet import read_rows


def scans_listed(manifest: Path) -> list[Member]:
    """A row without an ID is named for its image, or its number: never for the path to it."""
    rows = read_rows(manifest, "image")
    ids = [row["id"] or row["subject"] for row in rows]
    pseudonymous = any(ids)  # then one forgotten ID must not let a file's name out
    uses = Counter(folded(stem(row.path("image"))) for row in rows)
    scans = []
    for row, given in zip(rows, ids, strict=True):
        name = former = stem(row.path("image"))
        if uses[folded(name)] > 1:
            name = f"{name}-row-{row.line}"
            former = " ".join(filter(None, [row["image"].replace("\\", "/"), row["series"]]))
        if pseudonymous:
            name = given or f"row-{row.line}"
        scans.append(Member(name, ScanFiles.listed(row), str(row), given or former))
    return scans
