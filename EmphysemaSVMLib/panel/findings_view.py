"""The findings of the selected CT, read from the scene: grade, flags, picture and tables."""

import tempfile
from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any

import qt
from slicer.i18n import tr as _

from EmphysemaSVMLib.panel import results_table
from EmphysemaSVMLib.panel.choices import chosen
from EmphysemaSVMLib.panel.context import Context
from EmphysemaSVMLib.panel.widgets import fill_rows, fit_height
from EmphysemaSVMLib.reports.lobe_picture import caption, lobe_picture, parts_for
from EmphysemaSVMLib.reports.table import UNCERTAIN
from EmphysemaSVMLib.scene import nodes, views
from EmphysemaSVMLib.scene.summary import Summary, summary_of

_BULLAE_IN_VIEW = 3
_MAX_PARTS = 6
_TAG_PX = 44, 30
_TAG_STYLE = """
    QToolButton { background: rgba(255, 255, 255, 75%); color: black; font-size: 11px;
                  border: none; border-radius: 4px; padding: 0; }
    QToolButton:hover, QToolButton:focus { background: white; border: 1px solid black; }
"""


class FindingsView:
    def __init__(self, context: Context) -> None:
        self._ui = context.ui
        self._listed: object = None
        self._drawn: dict[str, float] | None = None
        self._summary = Summary()
        self._tags = [self._tag(index) for index in range(_MAX_PARTS)]
        view = self._ui.resultsView
        view.connect("cellClicked(int,int)", lambda row, column: self._to_row(row))
        view.verticalHeader().connect("sectionClicked(int)", self._to_row)
        # The lobe's name gives way, so that the figures need no scroll bar.
        header = self._ui.bullaeTable.horizontalHeader()
        header.stretchLastSection = False
        header.setSectionResizeMode(qt.QHeaderView.ResizeToContents)
        header.setSectionResizeMode(0, qt.QHeaderView.Stretch)
        self._ui.bullaeTable.connect(
            "cellClicked(int,int)", lambda row, column: self._to_bulla(row)
        )

    @property
    def _volume(self) -> nodes.Node | None:
        return self._ui.volumeSelector.currentNode()

    def _tag(self, index: int) -> Any:
        """A button over the picture, so that the keyboard reaches each lobe too."""
        tag = qt.QToolButton(self._ui.lobesPicture)
        tag.styleSheet = _TAG_STYLE
        tag.connect("clicked()", self._going_to_part(index))
        return tag

    def _going_to_part(self, index: int) -> Callable[[], None]:
        return lambda: self._to_region(parts_for(self._drawn or {})[index].title)

    def _to_row(self, row: int) -> None:
        title = self._ui.resultsView.verticalHeaderItem(row).text().replace("\n", " ")
        self._to_region(title.removesuffix(UNCERTAIN))

    def _to_region(self, title: str) -> None:
        if title in self._summary.places:
            views.go_to(self._volume, self._summary.places[title])

    def _to_bulla(self, row: int) -> None:
        views.go_to(self._volume, self._summary.bulla_places[row], centred=True)

    def refresh(self, table: nodes.Node | None) -> None:
        ui = self._ui
        for widget in (ui.figuresGroup, ui.lobesPicture, ui.legendLabel, ui.sourceLabel):
            widget.visible = table is not None
        choices = chosen(ui.figuresCombo), ui.thirdsCheck.checked
        if table is None:
            ui.headlineLabel.text, self._listed = _("No results yet."), None
            self._show_summary(Summary())
            return
        if self._listed != (listed := (table, table.GetMTime(), choices)):
            self._listed = listed
            self._show_summary(summary_of(self._volume))
            ui.headlineLabel.text = results_table.headline(table, self._volume)
            lines = *self._summary.fissures, results_table.source(table)
            ui.sourceLabel.text = "\n".join(lines)
            ui.thirdsCheck.visible = results_table.has_lobes(table)
            results_table.show(table, self._summary, ui.resultsView, *choices)
            self._draw(results_table.percents(table))
        ui.legendLabel.text = "<br>".join(
            f'<span style="color: #{bytes(colour).hex()}">{"■" if filled else "□"}</span>'
            f"&nbsp;{escape(name)}"
            for name, colour, filled in views.legend(self._volume)
        )

    def _show_summary(self, summary: Summary) -> None:
        ui, self._summary = self._ui, summary
        ui.gradeLabel.text, ui.flagsLabel.text = summary.grade, "\n".join(summary.remarks)
        ui.gradeLabel.visible = ui.caveatLabel.visible = bool(summary.grade)
        ui.flagsLabel.visible, ui.bullaeTable.visible = bool(summary.remarks), bool(summary.bullae)
        fill_rows(ui.bullaeTable, summary.bullae, "{:.1f}")
        fit_height(ui.bullaeTable, min(len(summary.bullae), _BULLAE_IN_VIEW))

    def _draw(self, percents: dict[str, float]) -> None:
        parts, (width, height) = parts_for(percents), _TAG_PX
        if percents != self._drawn:
            self._drawn = percents
            # The picture goes through a file, so as not to depend on how PythonQt converts bytes.
            with tempfile.TemporaryDirectory() as folder:
                lobe_picture(percents).save(png := Path(folder, "lobes.png"), compress_level=1)
                self._ui.lobesPicture.setPixmap(qt.QPixmap(str(png)))
        for index, tag in enumerate(self._tags):
            tag.visible = index < len(parts) and parts[index].title in percents
        for tag, part in zip(self._tags, parts, strict=False):
            if (percent := percents.get(part.title)) is not None:
                x, y = map(round, part.centre)
                tag.setGeometry(x - width // 2, y - height // 2, width, height)
                tag.text = caption(part, percent)
                tag.toolTip = tag.accessibleName = f"{part.title}: {percent:.1f}%"
