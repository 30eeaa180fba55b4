"""What people have said of a scan in its manifest: readers' grades, and a verdict on its lobes."""

import re

from EmphysemaSVMLib.core.classes import words_of
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.io.spreadsheet import Row
from EmphysemaSVMLib.measures.grade import CENTRILOBULAR_GRADES

LOBES_REVIEW = "lobes_review"
_READER = re.compile(r"reader\w*_grade\w*")
_VERDICTS = {True: "accept(ed)?|yes|ok|true", False: "reject(ed)?|no|false"}
_MISSING = ("", "na", "n/a", "nan", "-")


def lobes_accepted(row: Row) -> bool | None:
    if (text := row[LOBES_REVIEW].casefold()) in _MISSING:
        return None
    for verdict, words in _VERDICTS.items():
        if re.fullmatch(words, text):
            return verdict
    raise EmphysemaSVMError(
        f'{row} has "{row[LOBES_REVIEW]}" as its {LOBES_REVIEW}. Write accept, reject or nothing.'
    )


def reader_grades(row: Row) -> tuple[tuple[str, int], ...]:
    """Each reader's column, with the place of their grade on the centrilobular scale."""
    columns = (name for name in row.cells if _READER.fullmatch(name))
    return tuple((own, _level(row, own)) for own in columns if row[own].casefold() not in _MISSING)


def _level(row: Row, column: str) -> int:
    words = re.sub(r" (centrilobular|cle|emphysema)\b", "", words_of(row[column]))
    for level, name in enumerate(CENTRILOBULAR_GRADES):
        if words == words_of(name) or row[column] in (str(level), f"{level}.0"):
            return level
    raise EmphysemaSVMError(
        f'{row} has "{row[column]}" as its {column}. Write one of '
        f"{', '.join(map(words_of, CENTRILOBULAR_GRADES))}, or 0 to 5 for those. Rename the column "
        "if it holds another scale."
    )
