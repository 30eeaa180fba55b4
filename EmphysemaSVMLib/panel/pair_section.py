"""Comparing the selected CT with a breath out, or with a later visit."""

from collections.abc import Callable
from typing import Any

from slicer.i18n import tr as _

from EmphysemaSVMLib.core.progress import Progress
from EmphysemaSVMLib.io.receipts import is_ours
from EmphysemaSVMLib.panel.choices import chosen
from EmphysemaSVMLib.panel.context import Context
from EmphysemaSVMLib.panel.widgets import (
    ask_folder,
    fill_rows,
    fit_height,
    may_replace,
    slider_value,
)
from EmphysemaSVMLib.reports.pair_export import pair_files, write_pair
from EmphysemaSVMLib.reports.pair_table import pair_headline, pair_remarks, pair_table
from EmphysemaSVMLib.scene import nodes
from EmphysemaSVMLib.scene.pair_outputs import PairOutputs, fade, pair_results, show_pair


class PairSection:
    def __init__(self, context: Context, choices: Callable[[Progress], dict[str, Any]]) -> None:
        """`choices` gives the logic's arguments for the lungs and the model."""
        self._context, self._ui, self._choices = context, context.ui, choices
        self._last: PairOutputs | None = None
        self._shown: object = None
        ui = context.ui
        for button, job in ((ui.pairButton, self._pair), (ui.pairExportButton, self._export)):
            button.connect("clicked()", context.runner.slot(ui.pairSection, job))
        context.settings.watch("fadeSlider", self._fade)

    @property
    def _volume(self) -> nodes.Node:
        return self._ui.volumeSelector.currentNode()

    def forget(self) -> None:
        self._last = None

    def _pair(self, progress: Progress) -> None:
        ui, self._last = self._ui, None
        self._last = self._context.logic.pair(
            self._volume,
            ui.secondSelector.currentNode(),
            chosen(ui.pairCombo) == "expiration",
            sensitivity=slider_value(ui.sensitivitySlider),
            overlap=slider_value(ui.overlapSlider),
            **self._choices(progress),
        )
        show_pair(self._last.volumeNode, slider_value(ui.fadeSlider))

    def _fade(self, share: float) -> None:
        if self._context.settings.by_user and nodes.find_output(self._volume, nodes.REGISTERED):
            fade(self._volume, share)

    def _export(self, progress: Progress) -> None:
        folder = ask_folder(_("Export the comparison to"))
        if self._last and folder and may_replace([*filter(is_ours, pair_files(folder))]):
            progress(0.5, _("Writing"))
            write_pair(self._last.pair, folder, overwrite=True)
            self._context.runner.say(_("Exported to {folder}.").format(folder=folder))

    def refresh(self, why_not_detect: str) -> None:
        ui, unless, second = self._ui, self._context.unless, self._ui.secondSelector.currentNode()
        no_second = (
            _("Choose another CT of the same patient.") if second in (None, self._volume) else ""
        )
        unless(why_not_detect or no_second, "pairButton")
        current = self._last and self._last.volumeNode is self._volume
        unless("" if current else _("Compare the scans first."), "pairExportButton")
        registered = nodes.find_output(self._volume, nodes.REGISTERED)
        unless("" if registered else _("Compare the scans first."), "fadeSlider")
        results = pair_results(self._volume)
        ui.pairLabel.visible = ui.pairTable.visible = results is not None
        ui.pairFlagsLabel.visible = bool(results and pair_remarks(results))
        if results is None or results == self._shown:
            return
        self._shown, (header, rows) = results, pair_table(results)
        ui.pairLabel.text, ui.pairFlagsLabel.text = (
            pair_headline(results),
            "\n".join(pair_remarks(results)),
        )
        ui.pairTable.columnCount = len(header) - 1
        ui.pairTable.setHorizontalHeaderLabels(
            ["\n".join(title.rsplit(" ", 1)) for title in header[1:]]
        )
        fill_rows(ui.pairTable, [row[1:] for row in rows])
        ui.pairTable.setVerticalHeaderLabels([str(row[0]) for row in rows])
        ui.pairTable.resizeColumnsToContents()
        fit_height(ui.pairTable, len(rows), scrolls=True)
