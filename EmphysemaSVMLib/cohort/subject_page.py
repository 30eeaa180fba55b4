"""One subject's page: the visits, and each later one against the first."""

from collections.abc import Sequence
from urllib.parse import quote

from EmphysemaSVMLib.cohort.follow_up import Visit, compared, differences
from EmphysemaSVMLib.cohort.store import SCANS
from EmphysemaSVMLib.cohort.table import flags_in
from EmphysemaSVMLib.measures.change import DECREASE, INCREASE, Change
from EmphysemaSVMLib.measures.limits import LOBE
from EmphysemaSVMLib.reports.html import Markup, page, table, tag
from EmphysemaSVMLib.reports.table import UNCERTAIN

_STYLE = """
body { max-width: 72em }
td { vertical-align: top }
.words td { overflow-wrap: break-word }
td small { display: block; color: #555 }
mark { background: #ffe2b8; font-weight: 600 }
"""
_PROTOCOL = {
    "scanner": "Scanner",
    "ct_kernel": "CT kernel",
    "measured_thickness_mm": "Slice (mm)",
    "measured_noise_hu": "Noise (HU)",
    "measured_blur_mm2": "Blur (mm²)",
    "pixel_mm": "Pixel (mm)",
    "kvp": "kVp",
    "exposure_mas": "Exposure (mAs)",
    "contrast": "Contrast",
    "lung_mask": "Lung mask",
    "corrected": "Corrected",
}
_FIGURES = {  # each with its decimals
    "emphysema_percent": ("Emphysema (%)", 1),
    "holes_percent": ("Holes (%)", 2),
    "adjusted_perc15_g_per_l": ("Adjusted Perc15 (g/L)", 1),
    "adjusted_harmonised_perc15_g_per_l": ("The same, harmonised (g/L)", 1),
    "mass_g": ("Mass (g)", 0),
    "volume_ml": ("Volume (mL)", 0),
}
_ARROWS = {INCREASE: "▲", DECREASE: "▼"}
_ABOUT = (
    "Each cell gives the change and its repeatability limit (±), above the two visits' figures. "
    "▲ and ▼ mark a change beyond its limit. The limits are simulated: they come from altered "
    "copies of a few scans, with the bundled model at its defaults, and real repeat scans may "
    "differ more. They are wider if the images differ in noise, blur or thickness. "
    "Perc15 is adjusted to the first visit's lung volume by the sponge model, which "
    "needs the whole lungs in both scans. For research, not diagnosis."
)


def subject_page(subject: str, visits: Sequence[Visit]) -> str:
    first, *rest = visits
    body = [
        tag("style", Markup(_STYLE)),
        tag("h1", title := f"Follow-up of {subject}"),
        tag("p", tag("a", "The cohort", href="../index.html")),
        table(
            ["Visit", "Scan", *_PROTOCOL.values()],
            [_visit(first, v) for v in visits],
            class_="words",
        ),
    ]
    for visit in visits:
        for flag in flags_in(dict(visit.results or {})):
            body.append(tag("p", f"Visit {visit.row['visit']}: {flag['message']}", class_="remark"))
    for later in rest:
        body += [tag("h2", f"Visit {later.row['visit']} against visit {first.row['visit']}")]
        body += _comparison(first, later)
    return page(title, *body, tag("p", _ABOUT, class_="note"))


def _visit(first: Visit, visit: Visit) -> list[str]:
    row, differs = visit.row, differences(first, visit)
    if visit.results is None:
        return [row["visit"], f"{row['id']} ({row['status']})", *[""] * len(_PROTOCOL)]
    link = tag("a", row["id"], href=f"../{SCANS}/{quote(visit.folder_name)}/report.html")
    facts = (tag("mark" if n in differs else "span", _fact(row.get(n))) for n in _PROTOCOL)
    return [row["visit"], link, *facts]


def _fact(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:g}" if isinstance(value, float) else str(value or "–")


def _comparison(first: Visit, later: Visit) -> list[Markup]:
    regions: dict[str, dict[str, str]] = {}
    lobes = [each for v in (first, later) for each in (v.results or {}).get("lobes", {}).items()]
    uncertain = {name for name, own in lobes if own.get("uncertain")}
    for change in compared(first, later):
        noun = "lobe" if change.kind == LOBE else "lungs" if change.region == "both" else "lung"
        name = f"{change.region.replace('_', ' ')} {noun}".capitalize()
        name += UNCERTAIN * (change.kind == LOBE and change.region in uncertain)
        regions.setdefault(name, {})[change.figure] = _cell(change)
    if not regions:
        return [tag("p", "Not compared, since one of the two scans is not finished.")]
    rows = ([name, *(cells.get(f, "–") for f in _FIGURES)] for name, cells in regions.items())
    parts = [table(["Region", *(title for title, _ in _FIGURES.values())], rows, class_="figures")]
    if differs := "; ".join(_PROTOCOL[name] for name in differences(first, later)):
        warning = (
            f"These visits differ in more than the lungs, which may explain a change: {differs}."
        )
        parts.insert(0, tag("p", warning, class_="remark"))
    return parts


def _cell(change: Change) -> Markup:
    digits = _FIGURES[change.figure][1]
    size: str = f"{round(change.change, digits) + 0:+.{digits}f}"  # + 0, or zero may be negative
    if arrow := _ARROWS.get(change.verdict or ""):
        size = tag("mark", f"{arrow} {size}")
    limit = "" if change.limit is None else f" (±{change.limit:.{digits}f})"
    both = f"{change.baseline:.{digits}f} → {change.value:.{digits}f}"
    return tag("span", size, limit, tag("small", both))
