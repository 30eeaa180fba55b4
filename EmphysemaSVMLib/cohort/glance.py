"""The cohort's main figures, plotted by group and by scanner."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from EmphysemaSVMLib.cohort.members import EXPIRATION
from EmphysemaSVMLib.cohort.table import Entry
from EmphysemaSVMLib.reports.charts import dot_chart
from EmphysemaSVMLib.reports.html import Markup, tag
from EmphysemaSVMLib.reports.table import COLUMNS

GROUP = "group"
"""The manifest's column that divides the cohort."""

_FIGURES = ("emphysema_percent", "laa950_percent", "harmonised_perc15_hu")
_DIVISIONS = {"By group": (GROUP,), "By scanner and CT kernel": ("scanner", "ct_kernel")}
_MAX_ROWS = 12
_ABOUT = "Each dot is both lungs of one scan, and the bar is the median. Breaths out are left out."


def at_a_glance(rows: Sequence[Entry]) -> Iterator[Markup]:
    rows = [row for row in rows if row.get("both_volume_ml") and row["phase"] != EXPIRATION]
    for title, columns in _DIVISIONS.items():
        if not any(columns[0] in row for row in rows):
            continue
        groups = _divided(rows, columns)
        charts = []
        for figure in _FIGURES:
            values = {
                name: known
                for name, own in groups.items()
                if (known := [v for row in own if (v := row.get(f"both_{figure}")) is not None])
            }
            charts += [dot_chart(COLUMNS[figure], values)] if values else []
        yield tag("h2", title)
        yield tag("div", *charts, class_="plots")
    if rows:
        yield tag("p", _ABOUT, class_="note")


def _divided(rows: Sequence[Entry], columns: Sequence[str]) -> dict[str, list[Entry]]:
    """The rows in groups, sorted by name. If there are too many, the smallest are pooled."""
    groups = defaultdict(list)
    for row in rows:
        groups[", ".join(filter(None, map(row.get, columns))) or "Not stated"].append(row)
    by_size = sorted(groups, key=lambda name: -len(groups[name]))
    divided = {name: groups[name] for name in sorted(by_size[:_MAX_ROWS])}
    pooled = [row for name in by_size[_MAX_ROWS:] for row in groups[name]]
    return divided | ({f"{len(by_size) - _MAX_ROWS} others": pooled} if pooled else {})
