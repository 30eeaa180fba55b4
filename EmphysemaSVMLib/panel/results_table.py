"""A table node of results, in words, on screen and as text for a spreadsheet."""

import io
from typing import Any

import qt
from slicer.i18n import tr as _

from EmphysemaSVMLib.anatomy.sides import SIDES
from EmphysemaSVMLib.core.scan import SYNTHETIC_KEY
from EmphysemaSVMLib.io.spreadsheet import write_to
from EmphysemaSVMLib.panel.widgets import fill_rows, fit_height
from EmphysemaSVMLib.reports.table import BORDER, COLUMNS, REGION, region_title
from EmphysemaSVMLib.scene.nodes import Node
from EmphysemaSVMLib.scene.outputs import MODEL_KEY, SENSITIVITY_KEY, read_table

_LUNGS = [region_title(name) for name in ("both", *SIDES)]
_THIRDS = [region_title(f"{side}_{at}") for side in SIDES for at in ("upper", "middle", "lower")]
_FIGURES = {
    "main": ("emphysema_percent", "holes_percent", "laa950_percent", "volume_ml"),
    "subtypes": ("emphysema_percent",),  # if the model has none
    "volumes": ("volume_ml", "emphysema_ml", "emphysema_percent"),
    "density": ("laa950_percent", "laa910_percent", "perc15_hu", "mean_hu"),
    "harmonised": ("harmonised_laa950_percent", "harmonised_perc15_hu"),
}
DOUBTFUL = " (?)"
"""Follows an uncertain lobe's title. There is no room for the word, which the flag gives."""
_ROOM_PX = 430  # in a panel of Slicer's usual width


def _regions(table: Node) -> dict[str, dict[str, Any]]:
    header, rows = read_table(table)
    return {str(row[0]): dict(zip(header, row, strict=True)) for row in rows}


def percents(table: Node) -> dict[str, float]:
    """Of emphysema, in the regions that have a figure."""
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
    """The panel's settings may have changed since."""
    model, level = table.GetAttribute(MODEL_KEY), table.GetAttribute(SENSITIVITY_KEY)
    return str(_("{model}, at marking level {level}.").format(model=model, level=level))


def show(table: Node, view: Any, figures: str, with_thirds: bool) -> None:
    """The lobes, then the lungs. Without lobes, the thirds are always given."""
    regions = _regions(table)
    lobes = [title for title in regions if title not in (*_LUNGS, *_THIRDS)]
    titles = [*lobes, *_LUNGS, *(_THIRDS if with_thirds or not lobes else ())]
    titles = [title for title in titles if title in regions]
    columns = _columns([*regions[_LUNGS[0]]], figures)
    view.columnCount = len(columns)
    view.setHorizontalHeaderLabels([*columns.values()])
    fill_rows(view, [[regions[title][key] for key in columns] for title in titles], "{:.1f}")
    view.setVerticalHeaderLabels([t + DOUBTFUL * bool(regions[t].get(BORDER)) for t in titles])
    header = view.horizontalHeader()
    header.setSectionResizeMode(qt.QHeaderView.Interactive)
    view.resizeColumnsToContents()
    widths = [view.columnWidth(index) for index in range(len(columns))]
    room_px = _ROOM_PX - view.verticalHeader().sizeHint.width()
    for index, width in enumerate(widths):
        view.setColumnWidth(index, width + max(room_px - sum(widths), 0) // len(widths))
    if max(widths) * len(widths) <= room_px:  # then they can follow the panel's width
        header.setSectionResizeMode(qt.QHeaderView.Stretch)
    fit_height(view, len(titles), scrolls=sum(widths) > room_px)


def _columns(header: list[str], figures: str) -> dict[str, str]:
    """Their headings on screen, by their names in the node. Earlier versions saved fewer."""
    subtypes = [name for name in header if name not in (REGION, BORDER, *COLUMNS.values())]
    if figures == "subtypes" and subtypes:
        unit = _("(% of lung)")
        return {s: f"{s.removesuffix(' (%)').removesuffix(' share')}\n{unit}" for s in subtypes}
    names = (COLUMNS[key] for key in _FIGURES[figures] if COLUMNS[key] in header)
    return {name: "\n".join(name.split(" ", 1)) for name in names}


def as_text(table: Node) -> str:
    """Unrounded, with tabs. A region with no lung has empty cells."""
    text = io.StringIO()
    write_to(text, *read_table(table), dialect="excel-tab")
    return text.getvalue()
