"""A folder or manifest → each scan's results, cohort.csv and index.html."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from EmphysemaSVMLib.cohort.folder import scans_in
from EmphysemaSVMLib.cohort.inputs import is_image
from EmphysemaSVMLib.cohort.job import Choices
from EmphysemaSVMLib.cohort.manifest import scans_listed
from EmphysemaSVMLib.cohort.members import Member, check_distinct
from EmphysemaSVMLib.cohort.pool import Worker, in_workers
from EmphysemaSVMLib.cohort.store import (
    EARLIER,
    FAILED,
    OK,
    PENDING,
    SCANS,
    WORKSPACE,
    Record,
    Slot,
)
from EmphysemaSVMLib.cohort.summary import INDEX, TABLE, publish
from EmphysemaSVMLib.cohort.table import Entry
from EmphysemaSVMLib.core.errors import EmphysemaSVMError, as_path, require_type, require_within
from EmphysemaSVMLib.core.progress import Progress, in_threads, part, silent
from EmphysemaSVMLib.emphysema.model import bundled_model
from EmphysemaSVMLib.io.files import check_free, explained


@dataclass(frozen=True)
class Batch:
    """What a run did. All but `rows` and `pending` concern its own shard only."""

    rows: list[Entry]
    """Those of cohort.csv."""
    failures: dict[str, str]
    """Reasons by ID."""
    computed: int
    reused: int
    kept: int
    """Scans whose earlier results were moved aside."""

    @property
    def pending(self) -> int:
        return sum(row["status"] == PENDING for row in self.rows)

    def __str__(self) -> str:
        text = f"{self.computed} done, {self.reused} already finished, {len(self.failures)} failed."
        if self.kept:
            text += (
                f" {self.kept} had results from other settings or inputs,"
                f' now kept in each scan\'s "{EARLIER}" folder.'
            )
        if self.pending:
            text += f" {self.pending} pending in other shards; the last to end completes {TABLE}."
        return text


def run_batch(
    source: str | Path,
    out: str | Path,
    choices: Choices | None = None,
    *,
    jobs: int = 1,
    shard: tuple[int, int] = (1, 1),
    overwrite: bool = False,
    progress: Progress = silent,
) -> Batch:
    """Detect in every scan of a folder or manifest that has no current results in `out`.

    A scan that fails becomes a row with its reason. `shard` (I, N) takes every Nth scan from the
    Ith, counted from 1. `overwrite` redoes every scan, and drops earlier results instead of keeping
    them.
    """
    choices = choices or Choices(bundled_model())
    require_type("choices", choices, Choices, "Choices(model)")
    jobs = require_within("The number of jobs", jobs, 1, 1024, whole=True)
    require_type("shard", shard, tuple | list, "a pair (I, N)")
    number, shards = (require_within("A shard", each, 0, 10**6, whole=True) for each in shard)
    if not 1 <= number <= shards:
        raise EmphysemaSVMError(
            f"There is no shard {number}/{shards}: shards count from 1/N to N/N, not from 0."
        )
    out = as_path("The output folder", out).resolve()
    progress(0, "Listing the scans")
    slots = in_threads(
        lambda scan: Slot.of(scan, choices, out),
        _scans(as_path("The source", source).resolve(), out),
        part(progress, 0, 0.01),
        "Looking for earlier results",
    )
    mine = slots[number - 1 :: shards]
    scratch = _prepare(out, mine, shard, overwrite)
    todo = [slot for slot in mine if overwrite or slot.state().status != OK]
    kept: list[bool] = []
    failures: dict[str, str] = {}

    def process(slot: Slot, worker: Worker) -> None:
        kept.append(slot.vacate(overwrite))
        if reason := worker.run(slot):
            failures[slot.scan.id] = reason = _without_places(reason, slot)
            slot.vacate(overwrite=True)
            slot.mark(Record(slot.key, FAILED, reason))
            slot.sweep()

    publish(slots, out, scratch, keep=not overwrite)
    try:
        in_workers(process, todo, choices, jobs, part(progress, 0.01, 1))
    finally:
        for slot in todo:
            slot.sweep()
        rows = publish(slots, out, scratch)
    in_order = {slot.scan.id: failures[slot.scan.id] for slot in todo if slot.scan.id in failures}
    return Batch(rows, in_order, len(todo) - len(failures), len(mine) - len(todo), sum(kept))


def _scans(source: Path, out: Path) -> list[Member]:
    if source in (out, out / TABLE, out / INDEX):
        raise EmphysemaSVMError(
            f"The results would go into {source}. Choose another output folder."
        )
    with explained("read", source):
        is_folder = source.is_dir()
    if not is_folder and is_image(source):
        raise EmphysemaSVMError(
            f"{source} is one file, not a folder or a manifest. Use detect for a single scan."
        )
    scans = scans_in(source, out) if is_folder else scans_listed(source)
    check_distinct(scans)
    for scan in scans:
        if any(out / SCANS in Path(os.path.realpath(path)).parents for path in scan.paths):
            raise EmphysemaSVMError(
                f"{scan.origin} lies in {out / SCANS}, where the results go. "
                "Choose another output folder."
            )
    return scans


def _prepare(out: Path, mine: list[Slot], shard: tuple[int, int], overwrite: bool) -> Path:
    """Claim `out`, clear up after killed runs, and name this shard's scratch folder."""
    workspace = out / WORKSPACE
    with explained("write to", out):
        # In this order, since another shard makes the workspace before the files.
        present = [path for path in (out / TABLE, out / INDEX) if path.exists()]
        if not workspace.exists():
            check_free(present, overwrite)
        for slot in mine:
            slot.check_ours()
        workspace.mkdir(parents=True, exist_ok=True)
        for slot in mine:
            slot.sweep()
        for leftover in workspace.iterdir() if shard[1] == 1 else ():
            shutil.rmtree(leftover, ignore_errors=True)
    return workspace / "{}-of-{}".format(*shard)


def _without_places(reason: str, slot: Slot) -> str:
    """The same words wherever the scans and the results lie."""
    reason = re.sub(rf"{re.escape(str(slot.folder))}(.\.unfinished-\w+)*", "its folder", reason)
    reason = reason.replace("with series=", 'in a manifest\'s "series" column')
    for path in slot.scan.paths:
        if path.parent.name:
            reason = reason.replace(f"{path.parent}{os.sep}", "")
    return " ".join(reason.encode(errors="replace").decode().split())
