"""The files that speak of the whole cohort, and which of those in a folder a batch wrote."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import quote, unquote

from EmphysemaSVMLib.cohort.members import Member, folder_name
from EmphysemaSVMLib.cohort.store import WORKSPACE, is_output
from EmphysemaSVMLib.cohort.visits import followed

TABLE, SHORT, INDEX = "cohort.csv", "summary.csv", "index.html"
REGIONS, CHANGES, DICTIONARY, SUBJECTS = "regions.csv", "change.csv", "dictionary.csv", "subjects"
_RECEIPT = "wrote-"


def page_of(subject: str) -> str:
    return f"{SUBJECTS}/{folder_name(subject)}.html"


def names_for(scans: Iterable[Member]) -> list[str]:
    """The names of the cohort's files. cohort.csv is last, so no other is older than it."""
    pages = [page_of(subject) for subject in followed(scans)]
    return [*pages, *[CHANGES] * bool(pages), REGIONS, SHORT, DICTIONARY, INDEX, TABLE]


def ours(out: Path) -> set[str]:
    """Release 0.1.0 wrote only two, with no receipt, so a regions.csv beside them is a user's."""
    receipts = out.glob(f"{WORKSPACE}/{_RECEIPT}*")
    names = {unquote(receipt.name.removeprefix(_RECEIPT)) for receipt in receipts}
    pages = {f"{SUBJECTS}/{page.name}" for page in out.glob(f"{SUBJECTS}/*.html")}
    return names & {REGIONS, SHORT, CHANGES, DICTIONARY, *pages} | (
        {TABLE, INDEX} if is_output(out) else set()
    )


def put_in_place(names: Sequence[str], scratch: Path, out: Path) -> None:
    """What an earlier manifest called for, and this one does not, is removed."""
    for stale in ours(out) - set(names):
        (out / stale).unlink(missing_ok=True)
        _receipt(out, stale).unlink(missing_ok=True)
    for name in names:
        _receipt(out, name).touch()
        (out / name).parent.mkdir(exist_ok=True)
        (scratch / name).replace(out / name)


def _receipt(out: Path, name: str) -> Path:
    return out / WORKSPACE / f"{_RECEIPT}{quote(name, safe='')}"
