"""Showing, re-thresholding and exporting the last detection."""

from functools import partial

import qt
import slicer
from slicer.i18n import tr as _

from EmphysemaSVMLib.core.progress import Progress
from EmphysemaSVMLib.panel import results_table
from EmphysemaSVMLib.panel.context import Context
from EmphysemaSVMLib.panel.widgets import ask_folder, may_replace, slider_value
from EmphysemaSVMLib.reports.export import result_files, write_results
from EmphysemaSVMLib.reports.profiles import PLOTS
from EmphysemaSVMLib.scene import nodes, views
from EmphysemaSVMLib.scene.images import lies_on
from EmphysemaSVMLib.scene.outputs import Outputs
from EmphysemaSVMLib.scene.plots import fill_chart

_SETTLE_MS = 400
_SURFACE = "Closed surface"


class ResultsSection:
    def __init__(self, context: Context) -> None:
        self._context, self._ui = context, context.ui
        self._last: Outputs | None = None
        self._listed: object = None
        ui, slot = context.ui, partial(context.runner.slot, context.ui.resultsSection)
        self._settling = qt.QTimer(ui.sections)
        self._settling.setSingleShot(True)
        self._settling.interval = _SETTLE_MS
        self._settling.connect("timeout()", self._settle)
        ui.sensitivitySlider.connect("valueChanged(double)", self._preview)
        ui.copyButton.connect("clicked()", slot(self._copy))
        ui.exportButton.connect("clicked()", slot(self._export))
        ui.probabilityButton.connect("clicked()", slot(self._show_probability))
        ui.surfaceButton.connect("clicked()", slot(self._show_surface))
        ui.histogramButton.connect("clicked()", lambda: self._plot("histogram"))
        ui.profileButton.connect("clicked()", lambda: self._plot("profile"))

    @property
    def _outputs(self) -> Outputs | None:
        """The last detection, if it is the selected volume's and its nodes are still there."""
        last = self._last
        if last is None or last.volumeNode is not self._ui.volumeSelector.currentNode():
            return None
        kept = last.segmentationNode.GetScene() and last.labelmapNode.GetScene()
        return last if kept and lies_on(last.volumeNode, last.detection.scan.grid) else None

    def forget(self) -> None:
        self._settling.stop()
        self._last = None

    def present(self, outputs: Outputs) -> None:
        self.keep(outputs)
        views.show(outputs)
        views.show_probability(outputs, self._ui.probabilityButton.checked)

    def keep(self, outputs: Outputs) -> None:
        self._last = outputs
        if self._ui.surfaceButton.checked:  # the surfaces went with the segments they replaced
            views.show_in_3d(outputs.segmentationNode, True)
        for name, plot in PLOTS.items():
            if nodes.find_output(outputs.volumeNode, plot.title):
                fill_chart(outputs, name)

    def _preview(self, sensitivity: float) -> None:
        if self._context.settings.by_user and (outputs := self._outputs):
            views.preview(outputs, sensitivity)
            self._settling.start()

    def _settle(self) -> None:
        """Once the slider rests and is let go, bring the whole volume up to date."""
        if self._context.runner.busy or qt.QApplication.mouseButtons():
            self._settling.start()
        elif last := self._last:
            views.end_preview(last)
            self._context.runner.run(
                self._ui.resultsSection, lambda progress: self._apply_sensitivity(last)
            )

    def _apply_sensitivity(self, last: Outputs) -> None:
        self.keep(
            self._context.logic.setSensitivity(last, slider_value(self._ui.sensitivitySlider))
        )

    def _show_probability(self, progress: Progress) -> None:
        if outputs := self._outputs:
            views.show_probability(outputs, self._ui.probabilityButton.checked)

    def _show_surface(self, progress: Progress) -> None:
        views.show_in_3d(self._node(nodes.SEGMENTATION), self._ui.surfaceButton.checked)
        layout = slicer.app.layoutManager()
        if layout and self._ui.surfaceButton.checked:
            if not views.has_3d_view():  # a plot takes its place
                layout.setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
            layout.threeDWidget(0).threeDView().resetFocalPoint()

    def _plot(self, name: str) -> None:
        if outputs := self._outputs:
            slicer.modules.plots.logic().ShowChartInLayout(fill_chart(outputs, name))

    def _copy(self, progress: Progress) -> None:
        slicer.app.clipboard().setText(results_table.as_text(self._node(nodes.TABLE)))
        self._context.runner.say(_("The table is on the clipboard."))

    def _export(self, progress: Progress) -> None:
        outputs, folder = self._outputs, ask_folder(_("Export results to"))
        if outputs and folder and may_replace(result_files(folder)):
            progress(0.5, _("Writing"))
            write_results(outputs.detection, folder, overwrite=True)
            self._context.runner.say(_("Exported to {folder}.").format(folder=folder))

    def _node(self, role: str) -> nodes.Node:
        return nodes.find_output(self._ui.volumeSelector.currentNode(), role)

    def _show_table(self, table: nodes.Node | None) -> None:
        ui = self._ui
        ui.resultsView.visible = ui.sourceLabel.visible = ui.gradeLabel.visible = table is not None
        if table is None:
            ui.headlineLabel.text, self._listed = _("No results yet."), None
        elif self._listed != (table, table.GetMTime()):
            self._listed = table, table.GetMTime()
            ui.headlineLabel.text = results_table.headline(table, ui.volumeSelector.currentNode())
            ui.gradeLabel.text = results_table.grade(table)
            ui.sourceLabel.text = results_table.source(table)
            results_table.show(table, ui.resultsView)

    def refresh(self) -> None:
        ui, unless = self._ui, self._context.unless
        table, segmentation = self._node(nodes.TABLE), self._node(nodes.SEGMENTATION)
        if table and table.GetNumberOfRows() < 3:  # its file was missing when the scene was opened
            table = None
        self._show_table(table)
        first = _("Detect emphysema in this CT first.")
        again = _(
            "Detect emphysema again: the tiles are kept only for the last run, and not saved."
        )
        unless("" if table else first, "copyButton")
        unless("" if segmentation else first, "surfaceButton")
        unless(
            "" if self._outputs else again if table else first,
            "exportButton", "probabilityButton", "histogramButton", "profileButton",
        )  # fmt: skip
        ui.probabilityButton.checked = self._node(nodes.PROBABILITY) is not None
        ui.surfaceButton.checked = bool(
            segmentation and segmentation.GetSegmentation().ContainsRepresentation(_SURFACE)
        )
