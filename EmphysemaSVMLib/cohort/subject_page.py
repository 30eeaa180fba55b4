"""One subject's page: the visits, and each later one against the first."""

from collections.abc import Iterator, Sequence
from urllib.parse import quote

from EmphysemaSVMLib.cohort.follow_up import Comparison, Visit
from EmphysemaSVMLib.cohort.store import PAIRS, SCANS
from EmphysemaSVMLib.reports.html import Markup, page, table, tag
from EmphysemaSVMLib.reports.pair_export import PAGE
from EmphysemaSVMLib.reports.pair_table import (
    LIMITS_NOTE,
    NOTE,
    pair_headline,
    pair_remarks,
    pair_table,
)

_STYLE = """
body { max-width: 72em }
td { vertical-align: top }
.words td { overflow-wrap: break-word }
mark { background: #ffe2b8; font-weight: 600 }
"""
_PROTOCOL = {
    "scanner": "Scanner",
    "ct_kernel": "CT kernel",
    "measured_thickness_mm": "Slice (mm)",
    "slice_interval_mm": "Apart (mm)",
    "measured_noise_hu": "Noise (HU)",
    "measured_grain_hu": "Grain (HU)",
    "measured_blur_mm2": "Blur (mm²)",
    "measured_air_hu": "Air (HU)",
    "pixel_mm": "Pixel (mm)",
    "kvp": "kVp",
    "exposure_mas": "Exposure (mAs)",
    "contrast": "Contrast",
    "lung_mask": "Lung mask",
    "corrected": "Corrected",
}


def subject_page(subject: str, comparisons: Sequence[Comparison]) -> str:
    visits: dict[str, tuple[Visit, list[str]]] = {}
    for each in comparisons:
        visits[each.first.row["id"]] = each.first, []
        visits[each.later.row["id"]] = each.later, each.differences
    header = ["Visit", "Scan", *_PROTOCOL.values()]
    body = [
        tag("style", Markup(_STYLE)),
        tag("h1", title := f"Follow-up of {subject}"),
        tag("p", tag("a", "The cohort", href="../index.html")),
        table(header, [_visit(*own) for own in visits.values()], class_="words"),
        *(part for each in comparisons for part in _comparison(each)),
    ]
    return page(title, *body, tag("p", f"{LIMITS_NOTE} {NOTE}", class_="note"))


def _visit(visit: Visit, differs: list[str]) -> list[str]:
    row = visit.row
    if visit.results is None:
        return [row["visit"], f"{row['id']} ({row['status']})", *[""] * len(_PROTOCOL)]
    link = tag("a", row["id"], href=f"../{SCANS}/{quote(visit.folder_name)}/report.html")
    facts = (tag("mark" if n in differs else "span", _fact(row.get(n))) for n in _PROTOCOL)
    return [row["visit"], link, *facts]


def _fact(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:g}" if isinstance(value, float) else str(value or "–")


def _comparison(own: Comparison) -> Iterator[Markup]:
    later, first = own.later.row, own.first.row
    phase = f", on {later['phase']}" * bool(later["phase"])
    yield tag("h2", f"Visit {later['visit']} against visit {first['visit']}{phase}")
    if not (own.pair and own.finished):
        yield tag("p", "Not compared, since one of the two scans, or their pair, is not finished.")
        return
    maps = f"../{PAIRS}/visits/{quote(own.later.folder_name)}/{PAGE}"
    yield tag(
        "p", tag("strong", pair_headline(own.pair)), " ", tag("a", "See the maps.", href=maps)
    )
    remarks = pair_remarks(own.pair)
    if differs := "; ".join(_PROTOCOL[name] for name in own.differences):
        remarks.append(
            f"These visits differ in more than the lungs, which may explain a change: {differs}."
        )
    yield from (tag("p", remark, class_="remark") for remark in remarks)
    yield table(*pair_table(own.pair), class_="figures")
