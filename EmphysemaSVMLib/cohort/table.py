"""The rows of cohort.csv and regions.csv, which never depend on when or where they were made."""

import re
from collections.abc import Iterator
from typing import Any

from EmphysemaSVMLib.anatomy.anatomy import FIVE_LOBES
from EmphysemaSVMLib.cohort.columns import (
    ACQUISITION,
    CORRECTION,
    GRADE,
    IDENTITY,
    REGION,
    SETTINGS,
)
from EmphysemaSVMLib.cohort.members import Member
from EmphysemaSVMLib.cohort.store import Record, Slot
from EmphysemaSVMLib.measures.lobes import UPPER_AND_MIDDLE
from EmphysemaSVMLib.pairs.change import grain_hu
from EmphysemaSVMLib.pairs.limits import LOBE, LUNG

Entry = dict[str, Any]

OF_SCAN = ("id", "subject", "visit", "phase", "flags", "corrected")
"""What regions.csv repeats from cohort.csv."""
REGION_COLUMNS = (*OF_SCAN, *REGION)
SHORT_COLUMNS = (
    "id", "subject", "visit", "phase", "status", "flags", "scanner", "ct_kernel", "thickness_mm",
    *GRADE,
    *(f"both_{figure}" for figure in (
        "emphysema_percent", "holes_percent", "laa950_percent", "perc15_hu",
        "harmonised_laa950_percent", "harmonised_perc15_hu", "volume_ml",
    )),
    "right_emphysema_percent", "left_emphysema_percent",
    *(f"lobe_{name}_{own}" for own in ("emphysema_percent", "volume_ml") for name in FIVE_LOBES),
)  # fmt: skip
"""The columns of cohort.csv that summary.csv repeats."""
_REJECTED = {"code": "lobes_rejected", "message": "The manifest rejects these lobes."}


def cohort_columns(scans: list[Member]) -> list[str]:
    """The columns that come first, and are there even if no scan is finished."""
    theirs = [name for scan in scans for name, _ in scan.facts]
    return [*IDENTITY, *dict.fromkeys(theirs), *ACQUISITION, *SETTINGS, *CORRECTION, *GRADE]


def row_of(slot: Slot, record: Record, results: dict[str, Any] | None) -> Entry:
    """`results` is the content of results.json, if the scan is finished."""
    scan = slot.scan
    row: Entry = {"id": scan.shown_id, "status": record.status, "reason": record.reason}
    row |= {"subject": scan.subject, "visit": scan.visit, "phase": scan.phase, **dict(scan.facts)}
    if results is None:
        return row
    row["flags"] = ";".join(flag["code"] for flag in results["flags"])
    known = results | results["settings"] | results["image"]
    # The scan's pixel size is wanted, not the method's setting of the same name.
    known["pixel_mm"] = results["image"].get("pixel_mm")
    known["model_fingerprint"] = results["model"]["fingerprint"]
    for group in ("corrected", "grade"):
        known |= {f"{group}_{name}": value for name, value in (results.get(group) or {}).items()}
    known["corrected"] = bool(results.get("corrected"))
    row |= {column: known.get(column) for column in (*ACQUISITION, *SETTINGS, *CORRECTION, *GRADE)}
    measured = (results["harmonising"] or {}).get("measured", {})
    row |= {f"measured_{name}": value for name, value in measured.items()}
    row["measured_grain_hu"] = grain_hu(results) if measured else None
    for name, border in results.get("fissures", {}).items():
        row |= {f"fissure_{name}_{key}": value for key, value in border.items()}
    for kind, region, stored in _regions(results):
        _add(row, f"lobe_{region}_" if kind == LOBE else f"{region}_", stored)
    return row


def region_rows(row: Entry, results: dict[str, Any]) -> Iterator[Entry]:
    for kind, region, stored in _regions(results):
        own = {column: row[column] for column in OF_SCAN} | {"kind": kind, "region": region}
        _add(own, "", stored)
        yield own


def _regions(results: dict[str, Any]) -> Iterator[tuple[str, str, Entry | None]]:
    thirds = dict(results["regions"])
    yield from ((LUNG, name, thirds.pop(name)) for name in ("both", "right", "left"))
    yield from ((LOBE, name, figures) for name, figures in results["lobes"].items())
    if joined := results.get(UPPER_AND_MIDDLE):
        yield "lobes_joined", UPPER_AND_MIDDLE, joined
    yield from (("third", name, figures) for name, figures in thirds.items())


def _add(row: Entry, prefix: str, stored: Entry | None) -> None:
    figures = dict(stored or {})
    classes = figures.pop("classes", None) or {}
    sizes = figures.pop("hole_sizes", None) or {}
    figures |= {f"holes_{size}": count for size, count in sizes.items()}
    if len(classes) > 1:
        figures |= {f"{c}_{key}": v for c, of in classes.items() for key, v in (of or {}).items()}
    for name, value in figures.items():
        column = re.sub(r"\W+", "_", f"{prefix}{name}".lower())
        # Names that differ only in case or punctuation would otherwise share a column.
        while column in row:
            column += "_"
        row[column] = value


def with_breaths(results: Entry, pair: Entry | None) -> Entry:
    """A breath in gains the figures and the flags of its pair with a breath out."""
    if pair is None:
        return results
    merged = {
        kind: {name: own | pair[kind].get(name, {}) | own for name, own in results[kind].items()}
        for kind in ("regions", "lobes")
    }
    flags = [flag for flag in pair["flags"] if flag not in results["flags"]]
    return results | merged | {"flags": results["flags"] + flags}


def as_reviewed(results: Entry, accepted: bool | None) -> Entry:
    """The results after review: rejected lobes lose their figures, accepted ones their doubt."""
    if accepted is None:
        return results
    flags = [flag for flag in results["flags"] if flag["code"] != "lobes_uncertain"]
    if not accepted:
        nothing: Entry = {"lobes": {}, "fissures": {}, UPPER_AND_MIDDLE: None, "gone": []}
        return results | nothing | {"flags": [*flags, _REJECTED]}
    lobes = {
        name: own | {"uncertain": False} if "uncertain" in own else own
        for name, own in results["lobes"].items()
    }
    joined = results.get(UPPER_AND_MIDDLE)
    certain: Entry = {
        UPPER_AND_MIDDLE: joined and joined | {"uncertain": False},
        "uncertain_lobes": [],
    }
    return results | certain | {"flags": flags, "lobes": lobes}
