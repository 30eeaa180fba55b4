"""The last detection of the selected CT: its views, and exporting it."""

from functools import partial

import slicer
from slicer.i18n import tr as _

from EmphysemaSVMLib.core.progress import Progress
from EmphysemaSVMLib.io.receipts import is_ours
from EmphysemaSVMLib.panel import results_table
from EmphysemaSVMLib.panel.context import Context
from EmphysemaSVMLib.panel.findings_view import FindingsView
from EmphysemaSVMLib.panel.marking_slider import MarkingSlider
from EmphysemaSVMLib.panel.widgets import ask_folder, may_replace, open_in_editor
from EmphysemaSVMLib.reports.export import every_result_file, write_results
from EmphysemaSVMLib.reports.profiles import PLOTS
from EmphysemaSVMLib.scene import nodes, slab, views
from EmphysemaSVMLib.scene.dicom_sources import dicom_sources, instances_of
from EmphysemaSVMLib.scene.images import lies_on
from EmphysemaSVMLib.scene.outputs import Outputs, fill_laa
from EmphysemaSVMLib.scene.plots import fill_chart
from EmphysemaSVMLib.scene.summary import summary_of

_SURFACE = "Closed surface"
_LAA_HU = -950


class ResultsSection:
    def __init__(self, context: Context) -> None:
        self._context, self._ui = context, context.ui
        self._last: Outputs | None = None
        self._findings = FindingsView(context)
        self._slider = MarkingSlider(context, lambda: self._outputs, self._keep)
        ui, slot = context.ui, partial(context.runner.slot, context.ui.resultsSection)
        jobs = {
            "copyButton": self._copy,
            "exportButton": self._export,
            "editButton": self._edit,
            "narrowButton": self._set_window,
            "slabButton": self._show_slab,
            "laaButton": self._show_laa,
            "probabilityButton": self._show_probability,
            "surfaceButton": self._show_surface,
        }
        for name, job in jobs.items():
            getattr(ui, name).connect("clicked()", slot(job))
        ui.histogramButton.connect("clicked()", lambda: self._plot("histogram"))
        ui.profileButton.connect("clicked()", lambda: self._plot("profile"))

    @property
    def _volume(self) -> nodes.Node:
        return self._ui.volumeSelector.currentNode()

    @property
    def _outputs(self) -> Outputs | None:
        """The last detection, if it is the selected volume's and its nodes are still there."""
        last = self._last
        if last is None or last.volumeNode is not self._volume:
            return None
        kept = last.segmentationNode.GetScene() and last.labelmapNode.GetScene()
        return last if kept and lies_on(last.volumeNode, last.detection.scan.grid) else None

    def forget(self) -> None:
        self._slider.stop()
        self._last = None

    def removing(self, node: nodes.Node) -> None:
        if self._last and node is self._last.volumeNode:
            self.forget()

    def present(self, outputs: Outputs) -> None:
        self._keep(outputs)
        views.show(outputs, self._ui.narrowButton.checked)
        views.show_probability(outputs, self._ui.probabilityButton.checked)
        if slab.shows_slab():  # Its samples follow the slices of the CT on view.
            slab.show_slab(outputs.volumeNode, True)

    def measured(self, outputs: Outputs) -> None:
        self._keep(outputs)
        views.ensure_in_view(outputs.volumeNode)
        views.show_marking(outputs.volumeNode)
        self._ui.sensitivitySlider.value = outputs.detection.emphysema.sensitivity
        self._slider.stop()

    def _keep(self, outputs: Outputs) -> None:
        self._slider.stop()
        self._last = outputs
        # The 3D surfaces were removed with the old segments, so they are made again.
        if self._ui.surfaceButton.checked:
            views.show_in_3d(outputs.segmentationNode, True)
        for name, plot in PLOTS.items():
            if nodes.find_output(outputs.volumeNode, plot.title):
                fill_chart(outputs, name)

    def _edit(self, progress: Progress) -> None:
        views.show_for_editing(self._volume)
        open_in_editor(self._node(nodes.SEGMENTATION), self._volume)

    def _set_window(self, progress: Progress) -> None:
        views.set_window(self._volume, self._ui.narrowButton.checked)
        views.ensure_in_view(self._volume)

    def _show_slab(self, progress: Progress) -> None:
        slab.show_slab(self._volume, self._ui.slabButton.checked)

    def _show_laa(self, progress: Progress) -> None:
        visible = self._ui.laaButton.checked
        if not self._node(nodes.LAA) and (outputs := self._outputs):
            fill_laa(outputs.volumeNode, outputs.detection)
        views.ensure_in_view(self._volume)
        views.show_laa(self._volume, visible)

    def _show_probability(self, progress: Progress) -> None:
        if outputs := self._outputs:
            views.ensure_in_view(outputs.volumeNode)
            views.show_probability(outputs, self._ui.probabilityButton.checked)

    def _show_surface(self, progress: Progress) -> None:
        views.show_in_3d(self._node(nodes.SEGMENTATION), self._ui.surfaceButton.checked)
        layout = slicer.app.layoutManager()
        if layout and self._ui.surfaceButton.checked:
            if not views.has_3d_view():  # A plot may have taken the place of the 3D view.
                layout.setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
            layout.threeDWidget(0).threeDView().resetFocalPoint()

    def _plot(self, name: str) -> None:
        if outputs := self._outputs:
            slicer.modules.plots.logic().ShowChartInLayout(fill_chart(outputs, name))

    def _copy(self, progress: Progress) -> None:
        text = results_table.as_text(self._node(nodes.TABLE), self._volume)
        slicer.app.clipboard().setText(text)
        self._context.runner.say(_("The figures are on the clipboard."))

    def _export(self, progress: Progress) -> None:
        ui, outputs = self._ui, self._outputs
        sources = (
            dicom_sources(self._volume) if ui.dicomSegBox.checked or ui.rtstructBox.checked else []
        )
        folder = ask_folder(_("Export results to"))
        if outputs and folder and may_replace([*filter(is_ours, every_result_file(folder))]):
            progress(0.5, _("Writing"))
            write_results(
                outputs.detection,
                folder,
                overwrite=True,
                dicom_sources=sources,
                dicom_seg=ui.dicomSegBox.checked,
                rtstruct=ui.rtstructBox.checked,
                probability=ui.exportProbabilityCheck.checked,
                laa_hu=_LAA_HU if ui.exportLaaCheck.checked else None,
            )
            self._context.runner.say(_("Exported to {folder}.").format(folder=folder))

    def _node(self, role: str) -> nodes.Node:
        return nodes.find_output(self._volume, role)

    def refresh(self) -> None:
        ui, unless, summary = self._ui, self._context.unless, summary_of(self._volume)
        table, segmentation = self._node(nodes.TABLE), self._node(nodes.SEGMENTATION)
        # A table this short means that its file was missing when the scene was opened.
        if table and table.GetNumberOfRows() < 3:
            table = None
        self._findings.refresh(table)
        self._slider.refresh(summary.corrected and segmentation is not None)
        first = _("Detect emphysema in this CT first.")
        again = _("Detect emphysema again: this needs the last run, which a scene does not save.")
        no_run = "" if self._outputs else again if table else first
        unless("" if table else first, "copyButton")
        unless("" if self._volume else _("Load a chest CT first."), "slabButton")
        unless("" if segmentation else first, "surfaceButton")
        unless("" if segmentation and summary.model_fingerprint else first, "editButton")
        unless(no_run, "exportButton", "probabilityButton", "histogramButton", "profileButton")
        unless("" if self._node(nodes.LAA) else no_run, "laaButton")
        unless("" if summary.narrow_window_hu else first, "narrowButton")
        from_dicom = bool(instances_of(self._volume))
        unless(
            "" if from_dicom else _("This CT is not from the DICOM database."),
            "dicomSegBox",
            "rtstructBox",
        )
        ui.narrowButton.checked = views.has_window(self._volume, summary.narrow_window_hu)
        ui.slabButton.checked = slab.shows_slab()
        ui.laaButton.checked = views.shows_laa(self._volume)
        ui.probabilityButton.checked = self._node(nodes.PROBABILITY) is not None
        ui.surfaceButton.checked = bool(
            segmentation and segmentation.GetSegmentation().ContainsRepresentation(_SURFACE)
        )
