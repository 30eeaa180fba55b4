"""A folder or manifest → each scan's results, and the cohort's tables and pages."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from EmphysemaSVMLib.cohort.claim import claimed
from EmphysemaSVMLib.cohort.folder import scans_in
from EmphysemaSVMLib.cohort.inputs import is_image
from EmphysemaSVMLib.cohort.job import Choices
from EmphysemaSVMLib.cohort.manifest import scans_listed
from EmphysemaSVMLib.cohort.members import Member, check_distinct, folded
from EmphysemaSVMLib.cohort.pool import Worker, in_workers
from EmphysemaSVMLib.cohort.published import INDEX, TABLE, names_for, ours
from EmphysemaSVMLib.cohort.reasons import shareable
from EmphysemaSVMLib.cohort.store import (
    EARLIER,
    FAILED,
    OK,
    PAIRS,
    PENDING,
    RECORD,
    SCANS,
    THUMBNAIL,
    WORKSPACE,
    Record,
    Slot,
    failed_scans,
    is_output,
)
from EmphysemaSVMLib.cohort.summary import publish
from EmphysemaSVMLib.cohort.table import Entry
from EmphysemaSVMLib.cohort.visits import Pairing, breaths, followed
from EmphysemaSVMLib.core.errors import EmphysemaSVMError, as_path, require_type, require_within
from EmphysemaSVMLib.core.progress import Progress, in_threads, part, silent
from EmphysemaSVMLib.emphysema.model import bundled_model
from EmphysemaSVMLib.io.files import check_apart, check_free, explained
from EmphysemaSVMLib.io.inputs import real
from EmphysemaSVMLib.reports.export import every_result_file


@dataclass(frozen=True)
class Batch:
    """What a run did. All but `rows` and `pending` concern its own shard only."""

    rows: list[Entry]
    """The rows of cohort.csv."""
    failures: dict[str, str]
    """Why each failed scan failed, by its ID."""
    computed: int
    reused: int
    kept: int
    """Scans whose earlier results were moved aside."""
    left_out: tuple[str, ...] = ()
    """The manifest's columns that were not carried into the tables."""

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
        if self.left_out:
            text += (
                f" Left out of {TABLE}, since they may identify a patient: "
                f"{', '.join(self.left_out)}. To keep one, name it in keep_columns=."
            )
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
    other_inputs: Sequence[str | Path] = (),
    keep_columns: Sequence[str] = (),
) -> Batch:
    """Detect in every scan of a folder or manifest that has no current results in `out`.

    A scan that fails becomes a row with its reason. `shard` (I, N) takes every Nth scan from the
    Ith, counted from 1. `overwrite` redoes every scan, and drops earlier results instead of keeping
    them. `other_inputs`, such as the model's file, are kept from harm as the scans are.
    `keep_columns` are carried from the manifest although they look like identities or paths.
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
    source, out = real(as_path("The source", source)), real(as_path("The output folder", out))
    require_type("other_inputs", other_inputs, tuple | list, "a list of paths")
    others = [as_path("Each other input", path) for path in other_inputs]
    require_type("keep_columns", keep_columns, tuple | list, "a list of names")
    progress(0, "Listing the scans")
    scans = _scans(source, out, keep_columns)
    pairings = [*breaths(scans), *(each for own in followed(scans).values() for each in own)]
    works: list[Member | Pairing] = [*scans, *pairings]
    everything = in_threads(
        lambda work: Slot.of(work, choices, out),
        works,
        part(progress, 0, 0.01),
        "Looking for earlier results",
    )
    slots, pairs = everything[: len(scans)], everything[len(scans) :]
    mine = [*slots[number - 1 :: shards], *pairs[number - 1 :: shards]]
    with explained("read", source):
        _check_inputs_safe(out, slots, others if source.is_dir() else [source, *others])
    _check_ours(out, slots, mine)
    with claimed(out, everything, (number, shards)):
        scratch = _prepare(out, slots, mine, (number, shards))
        done = _run(everything, mine, out, scratch, choices, jobs, overwrite, progress)
    return replace(done, left_out=scans[0].left_out)


def _run(
    slots: list[Slot], mine: list[Slot], out: Path, scratch: Path,
    choices: Choices, jobs: int, overwrite: bool, progress: Progress,
) -> Batch:  # fmt: skip
    todo = [slot for slot in mine if overwrite or slot.state().status != OK]
    scans = [slot for slot in todo if not slot.pairing]
    kept: list[bool] = []
    failures: dict[str, str] = {}

    def process(slot: Slot, worker: Worker) -> None:
        kept.append(slot.vacate(overwrite) and not slot.pairing)
        if reason := worker.run(slot):
            failures[slot.title] = reason = shareable(reason, slot)
            slot.vacate(overwrite=True)
            slot.mark(Record(slot.key, FAILED, reason))
            slot.sweep()

    publish(slots, out, scratch, keep=not overwrite)
    try:
        half_way = 0.01 + 0.99 * len(scans) / max(3 * len(todo) - 2 * len(scans), 1)
        in_workers(process, scans, choices, jobs, part(progress, 0.01, half_way))
        lost = failed_scans(slots)
        if pairs := [slot for slot in todo if slot.pairing and not slot.needs(lost)]:
            in_workers(process, pairs, choices, jobs, part(progress, half_way, 1))
    finally:
        for slot in todo:
            slot.sweep()
        rows = publish(slots, out, scratch)
    in_order = {slot.title: failures[slot.title] for slot in todo if slot.title in failures}
    computed = sum(slot.title not in failures for slot in scans)
    reused = sum(not slot.pairing for slot in mine) - len(scans)
    return Batch(rows, in_order, computed, reused, sum(kept))


def _scans(source: Path, out: Path, keep_columns: Sequence[str]) -> list[Member]:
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
    scans = scans_in(source, out) if is_folder else scans_listed(source, keep_columns)
    check_distinct(scans)
    return scans


def _check_inputs_safe(out: Path, slots: list[Slot], others: list[Path]) -> None:
    """Refuse to overwrite any shard's input, since it may be another shard's output."""
    files = [out, *(out / name for name in {*names_for(slot.scan for slot in slots), *ours(out)})]
    for slot in slots:
        if (labels := slot.scan.job.labels) and real(labels).is_relative_to(real(out / SCANS)):
            raise EmphysemaSVMError(
                f"The labels of {slot.scan.origin} lie in {out / SCANS}, where new results would "
                "replace them. Copy the file out of that folder, and name the copy."
            )
        files += [*every_result_file(slot.folder), slot.folder / RECORD, slot.folder / THUMBNAIL]
    inputs = [*others, *(path for slot in slots for path in slot.scan.job.paths)]
    folders = [out / SCANS, out / PAIRS, out / WORKSPACE]
    # Emptiness is tested first, since another shard may fill the folder meanwhile.
    with explained("write to", out):
        is_ours = not any(out.glob("*")) or is_output(out)
    check_apart(files, inputs, folders, earlier=out if is_ours else None)


def _check_ours(out: Path, slots: list[Slot], mine: list[Slot]) -> None:
    with explained("write to", out):
        # Files are listed before claims are read, since a shard claims a file before writing it.
        present = {name for name in names_for(slot.scan for slot in slots) if (out / name).exists()}
        check_free([out / name for name in sorted(present - ours(out))], False)
        for slot in mine:
            slot.check_ours()


def _prepare(out: Path, slots: list[Slot], mine: list[Slot], shard: tuple[int, int]) -> Path:
    """Clear up after earlier runs, and name this shard's scratch folder."""
    workspace, in_use = out / WORKSPACE, {folded(slot.folder.name) for slot in slots}
    with explained("write to", out):
        for slot in mine:
            if not slot.pairing:
                slot.adopt(in_use)
            slot.sweep()
        for leftover in filter(Path.is_dir, workspace.iterdir()) if shard[1] == 1 else ():
            shutil.rmtree(leftover, ignore_errors=True)
    return workspace / "{}-of-{}".format(*shard)
