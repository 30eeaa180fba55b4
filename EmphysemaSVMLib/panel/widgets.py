"""Small helpers over Qt widgets."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import qt
import slicer
import slicer.util
from slicer.i18n import tr as _

from EmphysemaSVMLib.reports.table import Cell, cell_text

_ROW_PADDING_PX = 6


class Availability:
    """Disables a widget with its reason as the tooltip, and gives the tooltip back afterwards."""

    def __init__(self, ui: Any) -> None:
        self._ui = ui
        self._tips: dict[str, str] = {}

    def __call__(self, reason: str, *names: str) -> None:
        """An empty `reason` enables the widgets."""
        for name in names:
            widget = getattr(self._ui, name)
            tip = self._tips.setdefault(name, widget.toolTip)
            widget.enabled, widget.toolTip = not reason, reason or tip


def fill_rows(table: Any, rows: Sequence[Sequence[Cell]], number: str = "{:.3g}") -> None:
    table.rowCount = 0  # Emptying the table first also drops the cells' widgets.
    table.rowCount = len(rows)
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            item = qt.QTableWidgetItem(cell_text(cell, number))
            if cell is None or isinstance(cell, float):
                item.setTextAlignment(qt.Qt.AlignRight | qt.Qt.AlignVCenter)
            table.setItem(row, column, item)
    for column in range(table.columnCount - 1):  # The last column is left out, since it stretches.
        table.resizeColumnToContents(column)


def fit_height(table: Any, rows: int, scrolls: bool = False) -> None:
    """Just tall enough for that many close rows, and a scroll bar below if it `scrolls`."""
    row_px = qt.QFontMetrics(table.font).height() + _ROW_PADDING_PX
    table.verticalHeader().minimumSectionSize = table.verticalHeader().defaultSectionSize = row_px
    bars = [table.horizontalHeader(), *([table.horizontalScrollBar()] if scrolls else [])]
    around_px = sum(bar.sizeHint.height() for bar in bars) + 2 * table.frameWidth
    table.setFixedHeight(rows * row_px + around_px)


def open_in_editor(segmentation: Any, volume: Any) -> None:
    if slicer.util.mainWindow():
        slicer.util.selectModule("SegmentEditor")
        editor = slicer.util.getModuleWidget("SegmentEditor").editor
        editor.setSegmentationNode(segmentation)
        editor.setSourceVolumeNode(volume)


def slider_value(slider: Any) -> float:
    """The value as shown. A dragged ctkSliderWidget reports 0.7 as 0.7000000000000001."""
    return float(round(slider.value, slider.decimals))


def use_fixed_font(text: Any) -> None:
    """For a model's card, whose columns must fit the panel. Points are smaller on macOS."""
    font = qt.QFont("Courier New")
    font.setStyleHint(qt.QFont.Monospace)
    font.setPixelSize(11)
    text.font = font


def ask_save(title: str, kind: str, name: str) -> Path | None:
    """The dialog itself asks before it replaces a file."""
    pattern = f"{kind} (*{Path(name).suffix})"
    # Not the working directory: that is often Slicer's own, which uninstalling deletes.
    start = str(Path(slicer.app.defaultScenePath, name))
    chosen = qt.QFileDialog.getSaveFileName(slicer.util.mainWindow(), title, start, pattern)
    return Path(chosen) if chosen else None


def ask_open(title: str, kind: str, suffix: str) -> Path | None:
    pattern, start = f"{kind} (*{suffix});;" + _("All files (*)"), slicer.app.defaultScenePath
    chosen = qt.QFileDialog.getOpenFileName(slicer.util.mainWindow(), title, start, pattern)
    return Path(chosen) if chosen else None


def ask_folder(title: str) -> Path | None:
    start = slicer.app.defaultScenePath
    chosen = qt.QFileDialog.getExistingDirectory(slicer.util.mainWindow(), title, start)
    return Path(chosen) if chosen else None


def may_replace(paths: Sequence[Path]) -> bool:
    if not any(path.exists() for path in paths):
        return True
    return bool(
        slicer.util.confirmOkCancelDisplay(_("Replace the results already in this folder?"))
    )
