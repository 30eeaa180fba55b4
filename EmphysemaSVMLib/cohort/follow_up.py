"""Each later visit of a subject against the first: the rows of change.csv."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from EmphysemaSVMLib.cohort.table import Entry
from EmphysemaSVMLib.measures.change import Change, Results, changes, unlike

CHANGE_COLUMNS = (
    "subject", "visit", "id", "baseline_visit", "baseline_id", "kind", "region", "figure",
    "baseline", "value", "change", "limit", "verdict", "images", "differs", "visit_flags",
)  # fmt: skip
_STATED = ("scanner", "ct_kernel", "kvp", "lung_mask")
_YES_OR_NO = ("contrast", "corrected")
# Within one protocol, the field of view is set by eye and the tube current follows the patient.
_SAME_WITHIN_RATIO = {"pixel_mm": 1.15, "exposure_mas": 1.5}


@dataclass(frozen=True)
class Visit:
    row: Entry
    """Of cohort.csv."""
    folder_name: str
    results: Results | None
    """None unless the scan is finished."""


def compared(first: Visit, later: Visit) -> list[Change]:
    """Nothing while either is unfinished: no other visit stands in for the first."""
    return changes(first.results, later.results) if first.results and later.results else []


def differences(first: Visit, later: Visit) -> list[str]:
    """The columns in which they were scanned or handled differently, as far as is known."""
    a, b = first.row, later.row
    if not (first.results and later.results):
        return []
    return [
        *(name for name in _STATED if a[name] and b[name] and a[name] != b[name]),
        *(
            name
            for name, ratio in _SAME_WITHIN_RATIO.items()
            if a.get(name) and b.get(name) and not 1 / ratio <= a[name] / b[name] <= ratio
        ),
        *(f"measured_{name}" for name in unlike(first.results, later.results)),
        *(name for name in _YES_OR_NO if bool(a[name]) != bool(b[name])),
    ]


def change_rows(visits: Sequence[Visit]) -> Iterator[Entry]:
    first, *rest = visits
    for later in rest:
        flags = (code for v in (first, later) for code in v.row.get("flags", "").split(";") if code)
        pair = {name: later.row[name] for name in ("subject", "visit", "id")} | {
            "baseline_visit": first.row["visit"],
            "baseline_id": first.row["id"],
            "differs": ";".join(differences(first, later)),
            "visit_flags": ";".join(dict.fromkeys(flags)),
        }
        for change in compared(first, later):
            yield pair | {n: getattr(change, n) for n in CHANGE_COLUMNS if n not in pair}
