"""One scan's or pair's folder in a batch's output, and its record of what is finished.

Every step here may be cut short, and is completed by taking it again.
"""

import json
import shutil
from collections.abc import Iterable, Set
from dataclasses import asdict, dataclass, field, fields
from itertools import count
from pathlib import Path
from typing import Any

from EmphysemaSVMLib.cohort.inputs import stamp
from EmphysemaSVMLib.cohort.job import Choices
from EmphysemaSVMLib.cohort.members import Member, digest, folded, folder_name
from EmphysemaSVMLib.cohort.visits import Pairing
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.version import __version__
from EmphysemaSVMLib.io.files import explained, staged, write_json
from EmphysemaSVMLib.io.receipts import RECEIPT, is_ours

OK, FAILED, PENDING = "ok", "failed", "pending"
SCANS, PAIRS, EARLIER, WORKSPACE = "scans", "pairs", "earlier", ".batch"
RECORD, THUMBNAIL = "batch.json", "thumbnail.jpg"
_SCRATCH = ".unfinished-*"


def is_output(folder: Path) -> bool:
    # Unlike exists(), glob() does not raise for a folder that we may not read.
    return any(folder.glob(WORKSPACE))


@dataclass(frozen=True)
class Record:
    key: str = ""
    """Names the settings, and digests everything that the results depend on."""
    status: str = PENDING
    reason: str = ""
    files: list[str] = field(default_factory=list)

    def write(self, folder: Path) -> None:
        write_json(asdict(self), folder / RECORD)


@dataclass(frozen=True)
class Slot:
    scan: Member
    folder: Path
    key: str
    pairing: Pairing | None = None
    """If the folder is that of a pair. `scan` is then its second."""

    @classmethod
    def of(cls, work: Member | Pairing, choices: Choices, out: Path) -> "Slot":
        scans, model = (
            (work.first, work.second) if isinstance(work, Pairing) else (work,),
            choices.model,
        )
        settings: dict[str, Any] = {f.name: getattr(choices, f.name) for f in fields(choices)}
        settings["model"] = model.fingerprint
        # The results state their ID, so that counts too.
        inputs = [(own.id, own.job, [stamp(path, out) for path in own.job.paths]) for own in scans]
        key = (
            f"{model.detector.kernel.name}_sensitivity-{choices.sensitivity:g}"
            f"_overlap-{choices.overlap:g}_{digest([__version__, settings, inputs])}"
        )
        if isinstance(work, Member):
            return cls(work, out / SCANS / work.folder_name, key)
        folder = (
            out / PAIRS / ("breaths" if work.of_breaths else "visits") / work.second.folder_name
        )
        return cls(work.second, folder, key, work)

    @property
    def title(self) -> str:
        return f"{self.pairing.first.id} with {self.scan.id}" if self.pairing else self.scan.id

    def needs(self, ids: Set[str]) -> bool:
        """Whether it is a pair with one of these scans."""
        return self.pairing is not None and bool({self.pairing.first.id, self.scan.id} & {*ids})

    def state(self) -> Record:
        """Pending, unless the record is of these inputs and settings and its files are there."""
        record = self._stored()
        with explained("read", self.folder):
            whole = all((self.folder / name).is_file() for name in record.files)
        return record if record.key == self.key and whole else Record()

    def check_ours(self) -> None:
        with explained("read", self.folder):
            found = [path.name for path in self.folder.glob("*") if not path.name.startswith(".")]
        if RECORD not in found and set(found) - {EARLIER}:
            raise EmphysemaSVMError(
                f"{self.folder} holds files that no batch wrote. Choose another output folder."
            )

    def adopt(self, in_use: Set[str]) -> None:
        """Take over its folder from under a former ID, unless that name is `in_use` (folded)."""
        former = self.folder.with_name(folder_name(self.scan.former_id or self.scan.id))
        with explained("write to", self.folder):
            free = folded(former.name) not in in_use and not self.folder.exists()
            if free and (former / RECORD).is_file():
                former.rename(self.folder)

    def vacate(self, overwrite: bool) -> bool:
        """Make room for new results, and tell whether earlier ones were kept. Edited ones are."""
        old = self._stored()
        with explained("write to", self.folder):
            files = [path for path in self.folder.glob("*") if path.name in old.files]
            results = (file for file in files if file.name not in (THUMBNAIL, RECEIPT))
            droppable = overwrite and all(map(is_ours, results))
            if keep := bool(files) and old.status == OK and not droppable:
                shelf = self._shelf(old.key)
                for file in files:
                    file.replace(shelf / file.name)
                old.write(shelf)
            else:
                for file in files:
                    file.unlink()
        self.mark(Record(self.key))
        return keep

    def mark(self, record: Record) -> None:
        with staged(self.folder) as scratch:
            record.write(scratch)

    def sweep(self) -> None:
        """Remove what a killed run was writing."""
        for scratch in self.folder.glob(_SCRATCH):
            shutil.rmtree(scratch, ignore_errors=True)

    def _shelf(self, key: str) -> Path:
        names = (f"{key}-{number}" if number > 1 else key for number in count(1))
        shelves = (self.folder / EARLIER / name for name in names)
        shelf = next(each for each in shelves if not (each / RECORD).exists())
        shelf.mkdir(parents=True, exist_ok=True)
        return shelf

    def _stored(self) -> Record:
        with explained("read", self.folder):
            try:
                return Record(**json.loads((self.folder / RECORD).read_bytes()))
            except (FileNotFoundError, ValueError, TypeError):
                return Record()


def failed_scans(slots: Iterable[Slot]) -> set[str]:
    return {own.scan.id for own in slots if not own.pairing and own.state().status == FAILED}
