"""cohort.csv: a row for each scan, with nothing that depends on when or where it was made."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from EmphysemaSVMLib.cohort.store import Record, Slot
from EmphysemaSVMLib.io.spreadsheet import write_rows

Entry = dict[str, Any]

_FIRST = ("id", "status", "reason", "flags")
_ACQUISITION = ("scanner", "ct_kernel", "thickness_mm")
_SETTINGS = ("model_fingerprint", "sensitivity", "overlap", "lung_mask", "version")


def row_of(slot: Slot, record: Record, results: dict[str, Any] | None) -> Entry:
    """`results` is the content of results.json, if the scan is finished."""
    name = slot.scan.id.encode(errors="backslashreplace").decode()  # a file name may be any bytes
    row = {"id": name, "status": record.status, "reason": record.reason}
    if results is None:
        return row
    row["flags"] = ";".join(flag["code"] for flag in flags_in(results))
    known = results | results["image"] | results["settings"]
    known["model_fingerprint"] = results["model"]["fingerprint"]
    row |= {column: known.get(column) for column in (*_ACQUISITION, *_SETTINGS)}
    measured = (results["harmonising"] or {}).get("measured", {})
    row |= {f"measured_{name}": value for name, value in measured.items()}
    lobes = {f"lobe_{name}": figures for name, figures in results["lobes"].items()}
    for name, border in results.get("fissures", {}).items():
        row |= {f"fissure_{name}_{key}": value for key, value in border.items()}
    whole = {name: results["regions"][name] for name in ("both", "right", "left")}
    for region, stored in (whole | lobes | results["regions"]).items():
        figures = dict(stored or {})
        classes = figures.pop("classes", None) or {}
        sizes = figures.pop("hole_sizes", None) or {}
        figures |= {f"holes_{size}": count for size, count in sizes.items()}
        if len(classes) > 1:
            figures |= {
                f"{c}_{key}": v for c, of in classes.items() for key, v in (of or {}).items()
            }
        for name, value in figures.items():
            column = re.sub(r"\W+", "_", f"{region}_{name}".lower())
            while column in row:  # names that differ only in case or punctuation
                column += "_"
            row[column] = value
    return row


def flags_in(results: dict[str, Any]) -> list[dict[str, str]]:
    """The results of release 0.1.0 have none."""
    return results.get("flags") or []


def write_table(rows: Sequence[Entry], path: Path) -> None:
    header = list(
        dict.fromkeys([*_FIRST, *_ACQUISITION, *_SETTINGS, *(name for row in rows for name in row)])
    )
    write_rows(path, header, ([row.get(column) for column in header] for row in rows))
