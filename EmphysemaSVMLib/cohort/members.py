"""A cohort's members, and the names of their folders."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.io.sources import ScanFiles

INSPIRATION, EXPIRATION = "inspiration", "expiration"

_PORTABLE = re.compile(r"\w([\w.-]{0,62}[\w-])?", re.ASCII)
# Windows reserves these names for devices.
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


@dataclass(frozen=True)
class Member:
    id: str
    job: ScanFiles
    origin: str
    """The manifest row or the file name, for messages."""
    former_id: str = ""
    """What release 0.1.0 called it, and so its folder. That may name the patient."""
    subject: str = ""
    visit: str = ""
    facts: tuple[tuple[str, str], ...] = ()
    """The manifest's other cells, by their columns in cohort.csv."""
    left_out: tuple[str, ...] = ()
    """The manifest's columns that may identify a patient, and so are not among those."""

    phase: str = ""
    """INSPIRATION, EXPIRATION, or empty if the manifest does not say."""
    lobes_accepted: bool | None = None
    reader_grades: tuple[tuple[str, int], ...] = ()

    @property
    def shown_id(self) -> str:
        # A file name may hold bytes that are not valid text, so those are escaped.
        return self.id.encode(errors="backslashreplace").decode()

    @property
    def folder_name(self) -> str:
        return folder_name(self.id)


def folder_name(name: str) -> str:
    """The ID if every system allows it. No such ID has a +, so the two kinds never meet."""
    if _PORTABLE.fullmatch(name) and not _DEVICE.match(name):
        return name
    return f"{re.sub(r'[^A-Za-z0-9-]+', '_', name)[:40]}+{digest(name)}"


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:12]


def folded(text: str) -> str:
    """Equal for names that a Windows or macOS disk takes for the same."""
    return unicodedata.normalize("NFC", text).casefold()


def check_distinct(scans: Iterable[Member]) -> None:
    seen: dict[str, Member] = {}
    for scan in scans:
        if (first := seen.setdefault(folded(scan.id), scan)) is not scan:
            case = "" if first.id == scan.id else ", apart from case"
            raise EmphysemaSVMError(
                f'{first.origin} and {scan.origin} have the same ID, "{scan.id}"{case}. '
                'Give each scan its own in a manifest\'s "id" column, '
                'or a "visit" or "phase" beside its "subject".'
            )
