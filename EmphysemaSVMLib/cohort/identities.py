"""Which columns of a manifest may identify a patient, by their names or by what they hold."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from EmphysemaSVMLib.cohort.inputs import is_image
from EmphysemaSVMLib.core.classes import words_of
from EmphysemaSVMLib.io.spreadsheet import Row

_WHOSE = r"(patients?|pat|pt|participant|subject|first|last|middle|full|family|given|maiden)"
_NUMBER = r"(id|no|nr|num|number)"
# Words may be joined, as in "PatientName". "Scanner name" and "birth weight" identify nobody.
_IDENTITY = re.compile(
    rf"^(name|nom|nombre|nome|naam|patient)$|{_WHOSE} ?(s )?name|(sur|fore|vor|nach)name|initials"
    r"|\bd ?o ?b\b|birth ?(date|day|year)|(date|year) ?of ?birth|^(birth|born)$|geburts|naissance"
    rf"|\b(mrn|ssn|nhs|urn|pid)|accession|medical ?record|social ?security|^acc ?{_NUMBER}"
    rf"|(patient|pat|hospital|record|chart|insurance|national) ?{_NUMBER}\b"
    r"|address|post(al)? ?code|\bzip|phone|e ?mail|uid\b"
)
_PERSON = re.compile(r"[^\W\d]{2,}\^[^\W\d]|\w@\w+\.\w|^\d(\.\d+){5,}$")
_PATH = re.compile(
    r"^([a-z]:|~|\.\.?)?[\\/]+\w|\w\\\w|[^\W\d]{4,}/.*\w/\w|\w\.(dcm|pdf|docx?|xlsx?|csv|png|jpe?g)$",
    re.IGNORECASE,
)


def may_identify(column: str, rows: Sequence[Row]) -> bool:
    named = _IDENTITY.search(words_of(column))
    return bool(named) or any(_PERSON.search(row[column]) or _is_path(row, column) for row in rows)


def _is_path(row: Row, column: str) -> bool:
    """Whether a cell holds a path. A slash alone, as in "n/a" or "mg/dL", does not make one."""
    text = row[column]
    if _PATH.search(text) or is_image(Path(text)):
        return True
    return bool(re.search(r"\w/", text)) and os.path.exists(row.path(column))  # noqa: PTH110 (never raises)
