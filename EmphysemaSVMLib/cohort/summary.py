"""Putting the cohort's table and index in place, while other shards may be doing the same."""

import csv
import io
import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from EmphysemaSVMLib.cohort.index import Card, write_index
from EmphysemaSVMLib.cohort.members import digest
from EmphysemaSVMLib.cohort.store import EARLIER, FAILED, OK, PENDING, THUMBNAIL, Record, Slot
from EmphysemaSVMLib.cohort.table import Entry, flags_in, row_of, write_table
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.io.files import explained, staged
from EmphysemaSVMLib.reports.export import RESULTS

TABLE, INDEX = "cohort.csv", "index.html"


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
                for name in (INDEX, TABLE):
                    (scratch / name).replace(out / name)
                # The last shard may have ended meanwhile, and had its full table replaced by ours.
                now = [slot.state().status for slot in slots]
                if PENDING in now or now == [row["status"] for row in rows]:
                    return rows
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _write(slots: Sequence[Slot], folder: Path) -> list[Entry]:
    cards = []
    for slot in slots:
        try:
            cards.append(_card(slot, slot.state()))
        except FileNotFoundError:  # another shard has just begun to redo it
            cards.append(_card(slot, Record()))
        except (ValueError, KeyError, TypeError) as error:
            raise EmphysemaSVMError(
                f"{slot.folder / RESULTS} is damaged. Delete it, and the scan is done again."
            ) from error
    rows = [card.row for card in cards]
    write_table(rows, folder / TABLE)
    write_index(cards, folder / INDEX)
    return rows


def _card(slot: Slot, record: Record) -> Card:
    if record.status != OK:
        return Card(row_of(slot, record, None), slot.folder.name)
    results = dict(json.loads((slot.folder / RESULTS).read_bytes()))
    messages = tuple(flag["message"] for flag in flags_in(results))
    thumbnail = (slot.folder / THUMBNAIL).read_bytes()
    return Card(row_of(slot, record, results), slot.folder.name, messages, thumbnail)


def _findings(table: bytes) -> set[int]:
    rows = csv.DictReader(io.StringIO(table.decode(errors="replace"), newline=""))
    return {
        hash(frozenset((column, str(cell)) for column, cell in row.items() if cell))
        for row in rows
        if row.get("status") not in (FAILED, PENDING)
    }
