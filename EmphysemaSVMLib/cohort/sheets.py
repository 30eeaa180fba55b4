"""Writing a batch's tables, with a dictionary of the columns that they turn out to have."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from pathlib import Path

from EmphysemaSVMLib.cohort.columns import meaning
from EmphysemaSVMLib.cohort.published import CHANGES, DICTIONARY, SHORT, TABLE
from EmphysemaSVMLib.cohort.table import Entry
from EmphysemaSVMLib.io.spreadsheet import write_rows

_FROM_MANIFEST = "", "From the manifest, as text"


@dataclass(frozen=True)
class Sheet:
    first_columns: Sequence[str]
    rows: Sequence[Entry]


def write_sheets(sheets: Mapping[str, Sheet], carried: Set[str], folder: Path) -> None:
    """`carried` are the columns of cohort.csv that came from the manifest."""
    entries = []
    for file, sheet in sheets.items():
        header = [*dict.fromkeys([*sheet.first_columns, *(n for row in sheet.rows for n in row)])]
        write_rows(folder / file, header, ([row.get(n) for n in header] for row in sheet.rows))
        figures = dict.fromkeys(row["figure"] for row in sheet.rows) if file == CHANGES else {}
        for name in (*header, *figures):
            theirs = file in (TABLE, SHORT) and name in carried
            entries.append((file, name, *(_FROM_MANIFEST if theirs else meaning(name))))
    write_rows(folder / DICTIONARY, ("file", "name", "unit", "meaning"), entries)
