"""A table node of results, in words, on screen and as text for a spreadsheet."""

import io
import re
import textwrap
from collections.abc import Sequence
from typing import Any

import qt
from slicer.i18n import tr as _

from EmphysemaSVMLib.anatomy.sides import SIDES
from EmphysemaSVMLib.core.scan import SYNTHETIC_KEY
from EmphysemaSVMLib.io.spreadsheet import write_to
from EmphysemaSVMLib.measures.grade import NOTE
from EmphysemaSVMLib.panel.widgets import fill_rows, fit_height
from EmphysemaSVMLib.reports.table import (
    BORDER,
    BULLAE_HEADER,
    COLUMNS,
    MAIN,
    REGION,
    UNCERTAIN,
    Cell,
    region_title,
)
from EmphysemaSVMLib.scene.nodes import Node
from EmphysemaSVMLib.scene.outputs import MODEL_KEY, SENSITIVITY_KEY, read_table
from EmphysemaSVMLib.scene.summary import Summary, summary_of

_LUNGS = [region_title(name) for name in ("both", *SIDES)]
_THIRDS = [region_title(f"{side}_{at}") for side in SIDES for at in ("upper", "middle", "lower")]
_FIGURES = {
    "main": MAIN,
    # These stand in where there are no subtypes or no lobes.
    "subtypes": ("emphysema_percent",),
    "thresholds": ("volume_ml", "laa910_percent", "laa920_percent", "laa950_percent"),
    "volumes": ("volume_ml", "emphysema_ml", "emphysema_percent"),
    "density": ("laa950_percent", "laa910_percent", "perc15_hu", "mean_hu"),
    "harmonised": ("harmonised_laa950_percent", "harmonised_perc15_hu"),
}
_BY_LOBE = {"thresholds": r"^(Volume|LAA-\d+) \(", "neighbours": "minus", "boundaries": "^Boundary"}
"""These patterns pick columns of the report's table by lobe."""
_ROOM_PX = 430  # This is the room in a panel of Slicer's usual width.


def _regions(table: Node) -> dict[str, dict[str, Any]]:
    header, rows = read_table(table)
    return {str(row[0]): dict(zip(header, row, strict=True)) for row in rows}


def percents(table: Node) -> dict[str, float]:
    """The percent of emphysema in each region that has a figure, by its title."""
    shares = {title: row[COLUMNS["emphysema_percent"]] for title, row in _regions(table).items()}
    return {title: share for title, share in shares.items() if share is not None}


def has_lobes(table: Node) -> bool:
    return bool(_regions(table).keys() - {*_LUNGS, *_THIRDS})


def headline(table: Node, volume: Node) -> str:
    """The command line's sentence, spelt out here so that Slicer's translators find it."""
    regions = _regions(table)
    both, right, left = (_share(regions[title]) for title in _LUNGS)
    sentence = _("{both} of the lungs show an emphysema pattern (right {right}, left {left}).")
    sentence = sentence.format(both=both, right=right, left=left)
    if volume.GetAttribute(SYNTHETIC_KEY):
        return str(_("Synthetic phantom: {result}").format(result=sentence))
    return str(sentence)


def _share(row: dict[str, Any]) -> str:
    if row[COLUMNS["volume_ml"]] is None:
        return str(_("not given"))
    share = row[COLUMNS["emphysema_percent"]]
    return str(_("not found")) if share is None else f"{share:.1f}%"


def source(table: Node) -> str:
    """The model and marking level behind the table. The panel's may have changed since."""
    model, level = table.GetAttribute(MODEL_KEY), table.GetAttribute(SENSITIVITY_KEY)
    return str(_("{model}, at marking level {level}.").format(model=model, level=level))


def show(table: Node, summary: Summary, view: Any, figures: str, with_thirds: bool) -> None:
    """The lobes, then the lungs. Without lobes, the thirds are always given."""
    if figures in _BY_LOBE and summary.by_lobe:
        header, *lines = summary.by_lobe
        shown = [k for k, name in enumerate(header) if re.search(_BY_LOBE[figures], str(name))]
        # The list of figures has the words that these headings share.
        names = (re.sub("minus neighbour's |^Boundary ", "", str(header[k])) for k in shown)
        headings = [textwrap.fill(name[0].upper() + name[1:], 10) for name in names]
        _fill(view, headings, [[line[k] for k in (0, *shown)] for line in lines])
        return
    regions = _regions(table)
    lobes = [title for title in regions if title not in (*_LUNGS, *_THIRDS)]
    titles = [*lobes, *_LUNGS, *(_THIRDS if with_thirds or not lobes else ())]
    columns = _columns([*regions[_LUNGS[0]]], figures)
    rows = [
        [title + UNCERTAIN * bool(own.get(BORDER)), *(own[key] for key in columns)]
        for title in titles
        if (own := regions.get(title))
    ]
    _fill(view, [*columns.values()], rows)


def _fill(view: Any, columns: list[str], rows: list[list[Cell]]) -> None:
    view.columnCount = len(columns)
    view.setHorizontalHeaderLabels(columns)
    fill_rows(view, [row[1:] for row in rows], "{:.1f}")
    titles = [textwrap.fill(str(row[0]), 18) for row in rows]
    view.setVerticalHeaderLabels(titles)
    header = view.horizontalHeader()
    header.setSectionResizeMode(qt.QHeaderView.Interactive)
    view.resizeColumnsToContents()
    widths = [view.columnWidth(index) for index in range(len(columns))]
    room_px = _ROOM_PX - view.verticalHeader().sizeHint.width()
    for index, width in enumerate(widths):
        view.setColumnWidth(index, width + max(room_px - sum(widths), 0) // len(widths))
    # If equal columns fit, they can stretch to follow the panel's width.
    if max(widths) * len(widths) <= room_px:
        header.setSectionResizeMode(qt.QHeaderView.Stretch)
    lines = [title.count("\n") + 1 for title in titles]
    fit_height(view, sum(lines), scrolls=sum(widths) > room_px)
    for row, count in enumerate(lines):
        view.setRowHeight(row, count * view.verticalHeader().defaultSectionSize)


def _columns(header: list[str], figures: str) -> dict[str, str]:
    """Their headings on screen, by their names in the node. Earlier versions saved fewer."""
    subtypes = [name for name in header if name not in (REGION, BORDER, *COLUMNS.values())]
    if figures == "subtypes" and subtypes:
        unit = _("(% of lung)")
        return {s: f"{s.removesuffix(' (%)').removesuffix(' share')}\n{unit}" for s in subtypes}
    names = (COLUMNS[key] for key in _FIGURES.get(figures, MAIN) if COLUMNS[key] in header)
    return {name: "\n".join(name.split(" ", 1)) for name in names}


def as_text(table: Node, volume: Node) -> str:
    """The figures, unrounded and with tabs, and under them all that the panel says of them."""
    text, summary = io.StringIO(), summary_of(volume)
    write_to(text, *read_table(table), dialect="excel-tab")
    bullae: list[Sequence[Cell]] = [BULLAE_HEADER, *summary.bullae] if summary.bullae else []
    grade = f"{summary.grade} {NOTE}" if summary.grade else ""
    words = grade, headline(table, volume), *summary.remarks, *summary.fissures, source(table)
    blocks: list[Sequence[Sequence[Cell]]] = [summary.by_lobe, bullae, [[w] for w in words if w]]
    for rows in filter(None, blocks):
        write_to(text, [], rows, dialect="excel-tab")
    return text.getvalue()
