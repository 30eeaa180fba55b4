"""Small helpers over Qt widgets."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import qt
import slicer.util
from slicer.i18n import tr as _

from EmphysemaSVMLib.results.table import Cell, cell_text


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


def fill_rows(table: Any, rows: Sequence[Sequence[Cell]]) -> None:
    table.rowCount = 0  # also drops the cells' widgets
    table.rowCount = len(rows)
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            table.setItem(row, column, qt.QTableWidgetItem(cell_text(cell, "{:.3g}")))
    for column in range(table.columnCount - 1):  # the last one stretches
        table.resizeColumnToContents(column)


def ask_save(title: str, kind: str, name: str) -> Path | None:
    """The dialog itself asks before it replaces a file."""
    pattern = f"{kind} (*{Path(name).suffix})"
    chosen = qt.QFileDialog.getSaveFileName(slicer.util.mainWindow(), title, name, pattern)
    return Path(chosen) if chosen else None


def ask_open(title: str, kind: str, suffix: str) -> Path | None:
    pattern = f"{kind} (*{suffix});;{_('All files')} (*)"
    chosen = qt.QFileDialog.getOpenFileName(slicer.util.mainWindow(), title, "", pattern)
    return Path(chosen) if chosen else None


def ask_folder(title: str) -> Path | None:
    chosen = qt.QFileDialog.getExistingDirectory(slicer.util.mainWindow(), title)
    return Path(chosen) if chosen else None


def may_replace(paths: Sequence[Path]) -> bool:
    if not any(path.exists() for path in paths):
        return True
    return bool(
        slicer.util.confirmOkCancelDisplay(_("Replace the results already in this folder?"))
    )
