"""Reading a cohort from a spreadsheet."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path

from EmphysemaSVMLib.cohort.columns import carried
from EmphysemaSVMLib.cohort.identities import may_identify
from EmphysemaSVMLib.cohort.inputs import stem
from EmphysemaSVMLib.cohort.members import Member, folded
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.io.sources import ScanFiles
from EmphysemaSVMLib.io.spreadsheet import column_name, read_rows

_READ = ("id", "subject", "visit", "image", "series", "lung_mask", "labels", "fissure_points")


def scans_listed(manifest: Path, keep_columns: Collection[str] = ()) -> list[Member]:
    """A row without an ID is named for its image, or its number: never for the path to it."""
    rows = read_rows(manifest, "image")
    ids = [row["id"] or row["subject"] for row in rows]
    pseudonymous = any(ids)  # then one forgotten ID must not let a file's name out
    uses = Counter(folded(stem(row.path("image"))) for row in rows)
    columns = [*dict.fromkeys(n for row in rows for n in row.cells if n and n not in _READ)]
    kept = {column_name(str(name)) for name in keep_columns}
    if unknown := kept - {*columns}:
        raise EmphysemaSVMError(f'{manifest} has no column "{min(unknown)}" to carry along.')
    left_out = tuple(name for name in columns if name not in kept and may_identify(name, rows))
    others, scans, seen = [name for name in columns if name not in left_out], [], set()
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
        scans.append(
            Member(name, job, str(row), former, row["subject"], row["visit"], facts, left_out)
        )
    return scans
