"""Putting the cohort's tables and pages in place, while other shards may be doing the same."""

import csv
import io
import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from EmphysemaSVMLib.cohort.agreement import agreements
from EmphysemaSVMLib.cohort.follow_up import CHANGE_COLUMNS, Comparison, Visit
from EmphysemaSVMLib.cohort.glance import GROUP, at_a_glance
from EmphysemaSVMLib.cohort.index import Card, write_index
from EmphysemaSVMLib.cohort.members import digest
from EmphysemaSVMLib.cohort.published import (
    CHANGES,
    INDEX,
    REGIONS,
    SHORT,
    SUBJECTS,
    TABLE,
    names_for,
    page_of,
    put_in_place,
)
from EmphysemaSVMLib.cohort.sheets import Sheet, write_sheets
from EmphysemaSVMLib.cohort.store import (
    EARLIER,
    FAILED,
    OK,
    PENDING,
    THUMBNAIL,
    Record,
    Slot,
    failed_scans,
)
from EmphysemaSVMLib.cohort.subject_page import subject_page
from EmphysemaSVMLib.cohort.table import (
    REGION_COLUMNS,
    SHORT_COLUMNS,
    Entry,
    as_reviewed,
    cohort_columns,
    region_rows,
    row_of,
    with_breaths,
)
from EmphysemaSVMLib.cohort.visits import followed
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.io.files import explained, staged
from EmphysemaSVMLib.reports.export import RESULTS
from EmphysemaSVMLib.reports.pair_export import PAIR


def publish(slots: Sequence[Slot], out: Path, scratch: Path, keep: bool = False) -> list[Entry]:
    """With `keep`, a table that says something the new one does not is copied aside first."""
    with explained("write to", out):
        old = (out / TABLE).read_bytes() if keep and (out / TABLE).exists() else b""
        scratch.mkdir(parents=True, exist_ok=True)
        try:
            while True:
                before = _statuses(slots)
                rows = _write(slots, scratch)
                if old and not _findings(old) <= _findings((scratch / TABLE).read_bytes()):
                    with staged(out / EARLIER) as shelf:
                        (shelf / f"cohort-{digest(old)}.csv").write_bytes(old)
                put_in_place(names_for(own.scan for own in slots if not own.pairing), scratch, out)
                # The last shard may have ended meanwhile, and had its full table replaced by ours.
                if PENDING in (now := _statuses(slots)) or now == before:
                    return rows
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _statuses(slots: Sequence[Slot]) -> list[str]:
    lost = failed_scans(slots)
    return [slot.state().status for slot in slots if not slot.needs(lost)]


def _write(slots: Sequence[Slot], folder: Path) -> list[Entry]:
    scans = [slot.scan for slot in slots if not slot.pairing]
    pairs = {slot.pairing: _stored(slot, PAIR)[1] for slot in slots if slot.pairing}
    # A pair has the lobes of its first scan.
    pairs = {key: own and as_reviewed(own, key.first.lobes_accepted) for key, own in pairs.items()}
    trapping = {key.first.id: own for key, own in pairs.items() if key.of_breaths}
    cards, visits, regions = [], {}, []
    for slot in (slot for slot in slots if not slot.pairing):
        record, results = _stored(slot, RESULTS)
        breaths = trapping.get(slot.scan.id)
        with _explaining_damage(slot.folder / RESULTS):
            results = results and as_reviewed(results, slot.scan.lobes_accepted)
            results = results and with_breaths(results, breaths)
            cards.append(card := _card(slot, record, results))
            regions += [*region_rows(card.row, results)] if results else []
        visits[slot.scan.id] = Visit(card.row, card.folder_name, results, breaths)
    rows = [card.row for card in cards]
    tables = {TABLE: Sheet(cohort_columns(scans), rows), REGIONS: Sheet(REGION_COLUMNS, regions)}
    short = [*SHORT_COLUMNS, *[GROUP] * any(GROUP in row for row in rows)]
    tables[SHORT] = Sheet(short, [{name: row.get(name) for name in short} for row in rows])
    subjects = {
        subject: [
            Comparison(visits[p.first.id], visits[p.second.id], p.years, pairs[p]) for p in own
        ]
        for subject, own in followed(scans).items()
    }
    if subjects:
        changes = [row for own in subjects.values() for each in own for row in each.rows()]
        tables[CHANGES] = Sheet(CHANGE_COLUMNS, changes)
        (folder / SUBJECTS).mkdir(exist_ok=True)
    for subject, own in subjects.items():
        (folder / page_of(subject)).write_text(subject_page(subject, own), encoding="utf-8")
    write_sheets(tables, {name for scan in scans for name, _ in scan.facts}, folder)
    write_index(cards, [*subjects], [*at_a_glance(rows), *agreements(scans, rows)], folder / INDEX)
    return rows


def _stored(slot: Slot, name: str) -> tuple[Record, Entry | None]:
    """The slot's record and, if it is finished, its results."""
    if (record := slot.state()).status != OK:
        return record, None
    try:
        with _explaining_damage(slot.folder / name):
            return record, dict(json.loads((slot.folder / name).read_bytes()))
    except FileNotFoundError:  # Another shard has just begun to redo it.
        return Record(), None


@contextmanager
def _explaining_damage(file: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError, TypeError) as error:
        raise EmphysemaSVMError(f"{file} is damaged. Delete it, and it is made again.") from error


def _card(slot: Slot, record: Record, results: Entry | None) -> Card:
    row, thumbnail = row_of(slot, record, results), b""
    if results is None:
        return Card(row, slot.folder.name)
    with suppress(FileNotFoundError):
        thumbnail = (slot.folder / THUMBNAIL).read_bytes()
    return Card(
        row, slot.folder.name, tuple(flag["message"] for flag in results["flags"]), thumbnail
    )


def _findings(table: bytes) -> set[int]:
    rows = csv.DictReader(io.StringIO(table.decode(errors="replace"), newline=""))
    return {
        hash(frozenset((column, str(cell)) for column, cell in row.items() if cell))
        for row in rows
        if row.get("status") not in (FAILED, PENDING)
    }
