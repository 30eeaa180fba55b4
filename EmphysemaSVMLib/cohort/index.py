"""index.html: every scan at a glance, with those that need a look first."""

import base64
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from EmphysemaSVMLib.cohort.outliers import LIMIT_Z, MIN_SCANS, Outlier, outliers
from EmphysemaSVMLib.cohort.published import CHANGES, DICTIONARY, REGIONS, SHORT, TABLE, page_of
from EmphysemaSVMLib.cohort.store import FAILED, OK, PENDING, SCANS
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
.plots { display: grid; gap: 1rem; grid-template-columns: repeat(auto-fit, minmax(22rem, 1fr)) }
.plots svg { max-width: 32rem }
.confusion { width: auto }
.why { color: #9c2f00; font-weight: 600 }
"""
_ABOUT = (
    "A flag says that something about a scan limits its figures. A scan is unlike the others if "
    f"its air value, blur, noise or slice thickness is over {LIMIT_Z} robust standard deviations "
    f"from the cohort's median, which takes at least {MIN_SCANS} scans. "
    "The patient's right is on the left, and in the sagittal views the front."
)
_GROUPS = ("Failed", "Flagged", "Unlike the others", "Not flagged", "Pending")


@dataclass(frozen=True)
class Card:
    row: Entry
    folder_name: str
    flags: tuple[str, ...] = ()
    """The messages of the flags."""
    thumbnail: bytes = b""


def write_index(
    cards: Sequence[Card], subjects: Sequence[str], figures: Sequence[Markup], path: Path
) -> None:
    rows = [card.row for card in cards]
    groups: dict[str, list[str]] = {title: [] for title in _GROUPS}
    for card, found in sorted(zip(cards, outliers(rows), strict=True), key=_worst_first):
        groups[_group(card, found)].append(_article(card, found))
    counts = Counter(row["status"] for row in rows)
    body = [
        tag("style", Markup(_STYLE)),
        tag("h1", "Cohort"),
        tag(
            "p",
            f"{counts[OK]} of {len(rows)} scans finished. The main figures are in ",
            tag("a", SHORT, href=SHORT),
            ", all of them in ",
            tag("a", TABLE, href=TABLE),
            " and ",
            tag("a", REGIONS, href=REGIONS),
            ", and their units in ",
            tag("a", DICTIONARY, href=DICTIONARY),
            ". For research, not diagnosis.",
        ),
        *figures,
    ]
    if subjects:
        links = (part for s in subjects for part in (" · ", tag("a", s, href=quote(page_of(s)))))
        body += [tag("h2", "Follow-up"), tag("p", tag("a", CHANGES, href=CHANGES), *links)]
    body += [tag("h2", "Scans"), tag("p", _ABOUT, class_="note")]
    for title, shown in groups.items():
        if shown:
            body += [tag("h2", f"{title} ({len(shown)})"), tag("div", *shown, class_="cards")]
    path.write_text(page("Cohort", *body), encoding="utf-8")


def _worst_first(entry: tuple[Card, Sequence[Outlier]]) -> tuple[int, float]:
    card, found = entry
    return -len(card.flags), -max((outlier.z for outlier in found), default=0)


def _group(card: Card, found: Sequence[Outlier]) -> str:
    finished = "Flagged" if card.flags else "Unlike the others" if found else "Not flagged"
    return {FAILED: "Failed", PENDING: "Pending", OK: finished}[card.row["status"]]


def _article(card: Card, found: Sequence[Outlier]) -> str:
    row = card.row
    reasons = filter(None, [row["reason"], *card.flags, *(outlier.why for outlier in found)])
    why = [tag("p", reason, class_="why") for reason in reasons]
    if row["status"] != OK:
        return tag("article", tag("h3", row["id"]), *why)
    jpeg = base64.b64encode(card.thumbnail).decode()
    picture = tag("img", src=f"data:image/jpeg;base64,{jpeg}", alt="Emphysema and lobes")
    report = f"{SCANS}/{quote(card.folder_name)}/report.html"
    thickness = row["thickness_mm"] and f"{row['thickness_mm']:g} mm"
    percent, volume = row.get("both_emphysema_percent"), row.get("both_volume_ml")
    figures = "Emphysema not measured" if percent is None else f"{percent:.1f}% emphysema"
    return tag(
        "article",
        tag("a", tag("h3", row["id"]), picture, href=report),
        tag("p", figures if volume is None else f"{figures} in {volume:.0f} mL"),
        tag("p", " · ".join(filter(None, [row["scanner"], row["ct_kernel"], thickness]))),
        *why,
    )
