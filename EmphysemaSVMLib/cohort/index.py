"""index.html: every scan at a glance, with those that need a look first."""

import base64
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from EmphysemaSVMLib.cohort.outliers import LIMIT_Z, MIN_SCANS, Outlier, flags
from EmphysemaSVMLib.cohort.store import FAILED, OK, PENDING, SCANS, Slot
from EmphysemaSVMLib.cohort.table import Entry
from EmphysemaSVMLib.reports.html import Markup, page, tag

_STYLE = """
body { max-width: 90rem }
.cards { display: grid; gap: .8rem; grid-template-columns: repeat(auto-fill, minmax(19rem, 1fr)) }
article { border: 1px solid #ccc; border-radius: 4px; padding: .6rem; break-inside: avoid;
  overflow-wrap: anywhere }
article h3, article p { margin: .2rem 0 }
article p { font-size: .85rem }
article img { display: block; width: 100% }
.why { color: #9c2f00; font-weight: 600 }
"""
_ABOUT = (
    f"A scan is flagged if a measure is over {LIMIT_Z} robust standard deviations from the "
    f"cohort's median, which takes at least {MIN_SCANS} scans, or if one lung is very small. "
    "A flag asks for a look; it may be true disease. The patient's right is on the left."
)


def write_index(
    slots: Sequence[Slot], rows: Sequence[Entry], thumbnails: Sequence[bytes], path: Path
) -> None:
    groups: dict[str, list[str]] = {"Failed": [], "Flagged": [], "Not flagged": [], "Pending": []}
    entries = zip(slots, rows, flags(rows), thumbnails, strict=True)
    worst_first = sorted(entries, key=lambda entry: -max((f.z for f in entry[2]), default=0))
    for slot, row, found, thumbnail in worst_first:
        titles = {FAILED: "Failed", PENDING: "Pending", OK: "Flagged" if found else "Not flagged"}
        groups[titles[row["status"]]].append(_card(slot, row, found, thumbnail))
    counts = Counter(row["status"] for row in rows)
    body = [
        tag("style", Markup(_STYLE)),
        tag("h1", "Cohort quality control"),
        tag(
            "p",
            f"{counts[OK]} of {len(rows)} scans finished. All figures are in ",
            tag("a", "cohort.csv", href="cohort.csv"),
            ". For research, not diagnosis.",
        ),
        tag("p", _ABOUT),
    ]
    for title, cards in groups.items():
        if cards:
            body += [tag("h2", f"{title} ({len(cards)})"), tag("div", *cards, class_="cards")]
    path.write_text(page("Cohort quality control", *body), encoding="utf-8")


def _card(slot: Slot, row: Entry, found: Sequence[Outlier], thumbnail: bytes) -> str:
    reasons = filter(None, [row["reason"], *(flag.why for flag in found)])
    why = [tag("p", reason, class_="why") for reason in reasons]
    if row["status"] != OK:
        return tag("article", tag("h3", row["id"]), *why)
    jpeg = base64.b64encode(thumbnail).decode()
    picture = tag("img", src=f"data:image/jpeg;base64,{jpeg}", alt="Coronal and axial overlays")
    report = f"{SCANS}/{quote(slot.folder.name)}/report.html"
    thickness = row["thickness_mm"] and f"{row['thickness_mm']:g} mm"
    figures = f"{row['both_emphysema_percent']:.1f}% emphysema in {row['both_volume_ml']:.0f} mL"
    return tag(
        "article",
        tag("a", tag("h3", row["id"]), picture, href=report),
        tag("p", figures),
        tag("p", " · ".join(filter(None, [row["scanner"], row["ct_kernel"], thickness]))),
        *why,
    )
