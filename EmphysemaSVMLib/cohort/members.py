"""A cohort's members, and the names of their folders."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.io.sources import ScanFiles

_PORTABLE = re.compile(r"\w([\w.-]{0,62}[\w-])?", re.ASCII)
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)  # on Windows


@dataclass(frozen=True)
class Member:
    id: str
    job: ScanFiles
    origin: str
    """The manifest row or the file name, for messages."""

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.job.source, self.job.lung_mask) if path]

    @property
    def folder_name(self) -> str:
        """The ID if every system allows it. No such ID has a +, so the two kinds never meet."""
        if _PORTABLE.fullmatch(self.id) and not _DEVICE.match(self.id):
            return self.id
        return f"{re.sub(r'[^A-Za-z0-9-]+', '_', self.id)[:40]}+{digest(self.id)}"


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
                'Give each scan its own in a manifest\'s "id" column.'
            )
