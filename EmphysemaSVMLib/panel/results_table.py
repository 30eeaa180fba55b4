"""A table node of results, in words, on screen and as text for a spreadsheet."""

import io
from typing import Any

import qt
from slicer.i18n import tr as _

from EmphysemaSVMLib.core.scan import SYNTHETIC_KEY
from EmphysemaSVMLib.io.spreadsheet import write_to
from EmphysemaSVMLib.panel.widgets import fill_rows
from EmphysemaSVMLib.reports.table import COLUMNS, REGION, region_title
from EmphysemaSVMLib.scene.nodes import Node
from EmphysemaSVMLib.scene.outputs import (
    GRADE_KEY,
    LOBES_KEY,
    MODEL_KEY,
    REMARKS_KEY,
    SENSITIVITY_KEY,
    read_table,
)

_ROW_PADDING_PX = 6


def headline(table: Node, volume: Node) -> str:
    """The command line's sentence, spelt out here so that Slicer's translators find it."""
    header, rows = read_table(table)
    cells = (dict(zip(header, row, strict=True)) for row in rows)
    shares = {row[REGION]: _share(row) for row in cells}
    both, right, left = (shares[region_title(name)] for name in ("both", "right", "left"))
    sentence = _("{both} of the lungs show an emphysema pattern (right {right}, left {left}).")
    sentence = sentence.format(both=both, right=right, left=left)
    if volume.GetAttribute(SYNTHETIC_KEY):
        return str(_("Synthetic phantom: {result}").format(result=sentence))
    return str(sentence)


def grade(table: Node) -> str:
    """Empty for a table that an earlier version saved."""
    sentence = table.GetAttribute(GRADE_KEY)
    caveat = _("Computed after the Fleischner scale, and not validated against readers.")
    return f"{sentence}\n{caveat}" if sentence else ""


def _share(row: dict[str, Any]) -> str:
    if row[COLUMNS["volume_ml"]] is None:
        return str(_("not given"))
    share = row[COLUMNS["emphysema_percent"]]
    return str(_("not found")) if share is None else f"{share:.1f}%"


def source(table: Node) -> str:
    """The panel's settings may have changed since."""
    model, sensitivity = table.GetAttribute(MODEL_KEY), table.GetAttribute(SENSITIVITY_KEY)
    text = _("{model}, at sensitivity {sensitivity}")
    lines = [
        table.GetAttribute(REMARKS_KEY),
        table.GetAttribute(LOBES_KEY),
        text.format(model=model, sensitivity=sensitivity),
    ]
    return "\n".join(filter(None, lines))


def show(table: Node, view: Any) -> None:
    """The regions are the row headers, so they stay in view while the figures scroll."""
    (_region, *titles), rows = read_table(table)
    view.columnCount = len(titles)
    view.setHorizontalHeaderLabels(["\n".join(title.rsplit(" ", 1)) for title in titles])
    fill_rows(view, [row[1:] for row in rows], "{:.1f}")
    view.setVerticalHeaderLabels([row[0] for row in rows])
    view.resizeColumnsToContents()
    row_px = qt.QFontMetrics(view.font).height() + _ROW_PADDING_PX
    view.verticalHeader().minimumSectionSize = view.verticalHeader().defaultSectionSize = row_px
    bars = view.horizontalHeader(), view.horizontalScrollBar()
    around_px = sum(bar.sizeHint.height() for bar in bars) + 2 * view.frameWidth
    view.setFixedHeight(len(rows) * row_px + around_px)


def as_text(table: Node) -> str:
    """Unrounded, with tabs. A region with no lung has empty cells."""
    text = io.StringIO()
    write_to(text, *read_table(table), dialect="excel-tab")
    return text.getvalue()
