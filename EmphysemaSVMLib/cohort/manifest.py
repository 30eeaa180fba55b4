"""Reading a cohort from a spreadsheet."""

import os
import re
from collections import Counter
from pathlib import Path

from EmphysemaSVMLib.cohort.columns import carried
from EmphysemaSVMLib.cohort.inputs import is_image, stem
from EmphysemaSVMLib.cohort.members import Member, folded
from EmphysemaSVMLib.io.sources import ScanFiles
from EmphysemaSVMLib.io.spreadsheet import Row, read_rows

_READ = ("id", "subject", "visit", "image", "series", "lung_mask", "labels", "fissure_points")
_ROOTED = re.compile(r"([a-z]:|~|\.\.?)?[\\/]+\w", re.IGNORECASE)


def scans_listed(manifest: Path) -> list[Member]:
    """A row without an ID is named for its image, or its number: never for the path to it."""
    rows = read_rows(manifest, "image")
    ids = [row["id"] or row["subject"] for row in rows]
    pseudonymous = any(ids)  # then one forgotten ID must not let a file's name out
    uses = Counter(folded(stem(row.path("image"))) for row in rows)
    others, scans, seen = _other_columns(rows), [], set()
    for row, given in zip(rows, ids, strict=True):
        name = former = stem(row.path("image"))
        if uses[folded(name)] > 1:
            name = f"{name}-row-{row.line}"
            former = " ".join(filter(None, [row["image"].replace("\\", "/"), row["series"]]))
        if pseudonymous:
            name = given or f"row-{row.line}"
        if given and row["visit"] and not row["id"]:
            name = f"{given}_{row['visit']}"
        former = name if given in seen else given or former  # one visit inherits the folder
        seen |= {given} - {""}
        facts = tuple((carried(column), row[column]) for column in others)
        job = ScanFiles.listed(row, corrected=True)
        scans.append(Member(name, job, str(row), former, row["subject"], row["visit"], facts))
    return scans


def _other_columns(rows: list[Row]) -> list[str]:
    """Without those that hold a path, which may hold a patient's name."""
    names = dict.fromkeys(name for row in rows for name in row.cells if name and name not in _READ)
    return [name for name in names if not any(_is_path(row, name) for row in rows)]


def _is_path(row: Row, column: str) -> bool:
    """A slash alone does not make one: "n/a", "mg/dL", "01/02/2020"."""
    text = row[column]
    if _ROOTED.match(text) or is_image(Path(text)):
        return True
    return bool(re.search(r"\w[\\/]", text)) and os.path.exists(row.path(column))  # noqa: PTH110 (never raises)
