"""Reading a cohort from a spreadsheet."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from EmphysemaSVMLib.cohort.columns import carried
from EmphysemaSVMLib.cohort.identities import may_identify
from EmphysemaSVMLib.cohort.inputs import stem
from EmphysemaSVMLib.cohort.members import EXPIRATION, INSPIRATION, Member, folded
from EmphysemaSVMLib.cohort.reviews import lobes_accepted, reader_grades
from EmphysemaSVMLib.core.classes import words_of
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.io.sources import ScanFiles
from EmphysemaSVMLib.io.spreadsheet import Row, column_name, read_rows

_PHASES = {
    "": "",
    INSPIRATION: r"i|in|ins|insp|inspir(ation|atory)|inhal(e|ation)|breath in|tlc",
    EXPIRATION: r"e|ex|out|exp|expir(ation|atory)|exhal(e|ation)|breath out|rv|frc",
}
_READ = (
    "id",
    "subject",
    "visit",
    "phase",
    "image",
    "series",
    "lung_mask",
    "labels",
    "fissure_points",
)


def scans_listed(manifest: Path, keep_columns: Collection[str] = ()) -> list[Member]:
    """A row without an ID is named for its image, or its number: never for the path to it."""
    rows = read_rows(manifest, "image")
    ids = [row["id"] or row["subject"] for row in rows]
    # If any row has an ID, a row that lacks one must not reveal its file's name.
    pseudonymous = any(ids)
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
        phase = _phase(row)
        if given and not row["id"]:
            name = "_".join(filter(None, [given, row["visit"], phase]))
        former = name if given in seen else given or former  # One visit inherits the folder.
        seen |= {given} - {""}
        scans.append(
            Member(
                id=name,
                job=replace(ScanFiles.listed(row, corrected=True), expiration=phase == EXPIRATION),
                origin=str(row),
                former_id=former,
                subject=row["subject"],
                visit=row["visit"],
                phase=phase,
                facts=tuple((carried(column), row[column]) for column in others),
                left_out=left_out,
                lobes_accepted=lobes_accepted(row),
                reader_grades=reader_grades(row),
            )
        )
    return scans


def _phase(row: Row) -> str:
    for phase, words in _PHASES.items():
        if re.fullmatch(words, words_of(row["phase"])):
            return phase
    raise EmphysemaSVMError(
        f'{row} has the phase "{row["phase"]}". Write inspiration or expiration, or rename the '
        "column if it means something else."
    )
