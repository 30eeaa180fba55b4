"""Putting the cohort's tables and pages in place, while other shards may be doing the same."""

import csv
import io
import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from EmphysemaSVMLib.cohort.follow_up import CHANGE_COLUMNS, Visit, change_rows
from EmphysemaSVMLib.cohort.index import Card, write_index
from EmphysemaSVMLib.cohort.members import digest
from EmphysemaSVMLib.cohort.published import (
    CHANGES,
    INDEX,
    REGIONS,
    SUBJECTS,
    TABLE,
    names_for,
    page_of,
    put_in_place,
)
from EmphysemaSVMLib.cohort.sheets import Sheet, write_sheets
from EmphysemaSVMLib.cohort.store import EARLIER, FAILED, OK, PENDING, THUMBNAIL, Record, Slot
from EmphysemaSVMLib.cohort.subject_page import subject_page
from EmphysemaSVMLib.cohort.table import (
    REGION_COLUMNS,
    Entry,
    cohort_columns,
    flags_in,
    region_rows,
    row_of,
)
from EmphysemaSVMLib.cohort.visits import followed
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.io.files import explained, staged
from EmphysemaSVMLib.reports.export import RESULTS


def publish(slots: Sequence[Slot], out: Path, scratch: Path, keep: bool = False) -> list[Entry]:
    """With `keep`, a table that says something the new one does not is copied aside first."""
    with explained("write to", out):
        old = (out / TABLE).read_bytes() if keep and (out / TABLE).exists() else b""
        scratch.mkdir(parents=True, exist_ok=True)
        try:
            while True:
                rows = _write(slots, scratch)
                if old and not _findings(old) <= _findings((scratch / TABLE).read_bytes()):
                    with staged(out / EARLIER) as shelf:
                        (shelf / f"cohort-{digest(old)}.csv").write_bytes(old)
                put_in_place(names_for(slot.scan for slot in slots), scratch, out)
                # The last shard may have ended meanwhile, and had its full table replaced by ours.
                now = [slot.state().status for slot in slots]
                if PENDING in now or now == [row["status"] for row in rows]:
                    return rows
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _write(slots: Sequence[Slot], folder: Path) -> list[Entry]:
    scans = [slot.scan for slot in slots]
    cards, visits, regions = [], {}, []
    for slot in slots:
        try:
            card, results = _card(slot, slot.state())
        except FileNotFoundError:  # another shard has just begun to redo it
            card, results = _card(slot, Record())
        except (ValueError, KeyError, TypeError) as error:
            raise EmphysemaSVMError(
                f"{slot.folder / RESULTS} is damaged. Delete it, and the scan is done again."
            ) from error
        cards.append(card)
        regions += [*region_rows(card.row, results)] if results else []
        if slot.scan.visit:
            visits[slot.scan.id] = Visit(card.row, card.folder_name, results)
    rows = [card.row for card in cards]
    tables = {TABLE: Sheet(cohort_columns(scans), rows), REGIONS: Sheet(REGION_COLUMNS, regions)}
    subjects = {name: [visits[s.id] for s in own] for name, own in followed(scans).items()}
    if subjects:
        changes = [row for own in subjects.values() for row in change_rows(own)]
        tables[CHANGES] = Sheet(CHANGE_COLUMNS, changes)
        (folder / SUBJECTS).mkdir(exist_ok=True)
    for subject, own in subjects.items():
        (folder / page_of(subject)).write_text(subject_page(subject, own), encoding="utf-8")
    write_sheets(tables, {name for scan in scans for name, _ in scan.facts}, folder)
    write_index(cards, [*subjects], folder / INDEX)
    return rows


def _card(slot: Slot, record: Record) -> tuple[Card, Entry | None]:
    if record.status != OK:
        return Card(row_of(slot, record, None), slot.folder.name), None
    results = dict(json.loads((slot.folder / RESULTS).read_bytes()))
    messages = tuple(flag["message"] for flag in flags_in(results))
    thumbnail = (slot.folder / THUMBNAIL).read_bytes()
    return Card(row_of(slot, record, results), slot.folder.name, messages, thumbnail), results


def _findings(table: bytes) -> set[int]:
    rows = csv.DictReader(io.StringIO(table.decode(errors="replace"), newline=""))
    return {
        hash(frozenset((column, str(cell)) for column, cell in row.items() if cell))
        for row in rows
        if row.get("status") not in (FAILED, PENDING)
    }
