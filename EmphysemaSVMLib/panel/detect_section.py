"""The inputs of detection, and its button."""

from collections.abc import Callable
from typing import Any

import qt
from slicer.i18n import tr as _

from EmphysemaSVMLib.core.progress import Progress
from EmphysemaSVMLib.panel.context import Context
from EmphysemaSVMLib.panel.mending_section import MendingSection
from EmphysemaSVMLib.panel.model_section import ModelSection
from EmphysemaSVMLib.panel.pair_section import PairSection
from EmphysemaSVMLib.panel.results_section import ResultsSection
from EmphysemaSVMLib.panel.widgets import fill_rows, slider_value
from EmphysemaSVMLib.scene.lung_segments import suggest_lungs
from EmphysemaSVMLib.scene.nodes import SEGMENTATION, find_output, segments_of
from EmphysemaSVMLib.scene.summary import summary_of

_TICKS = "lungSegments"


class DetectSection:
    def __init__(self, context: Context, models: ModelSection, results: ResultsSection) -> None:
        self._context, self._ui, self._models, self._results = context, context.ui, models, results
        self._listed: object = None
        self._mending = MendingSection(context, results, self._choices)
        self.pairs = PairSection(context, self._choices)
        self._ui.detectButton.connect(
            "clicked()", context.runner.slot(self._ui.detectSection, self._detect)
        )
        self._ui.measureButton.connect(
            "clicked()", context.runner.slot(self._ui.resultsSection, self._measure)
        )

    def _detect(self, progress: Progress) -> None:
        ui = self._ui
        outputs = self._context.logic.detect(
            ui.volumeSelector.currentNode(),
            sensitivity=slider_value(ui.sensitivitySlider),
            overlap=slider_value(ui.overlapSlider),
            **self._choices(progress),
        )
        self._results.present(outputs)

    def _measure(self, progress: Progress) -> None:
        volume = self._ui.volumeSelector.currentNode()
        self._results.measured(self._context.logic.measure(volume, **self._choices(progress)))

    def _choices(self, progress: Progress) -> dict[str, Any]:
        return self.lungs() | {"model": self._models.model(), "progress": progress}

    def lungs(self) -> dict[str, Any]:
        """The user's own lungs, as the logic's arguments."""
        return {"lungsNode": self._ui.lungsSelector.currentNode(), "lungSegmentIDs": self._ticked()}

    def _ticked(self) -> list[str]:
        node = self._ui.lungsSelector.currentNode()
        ticks, suggested = self._context.settings.get(_TICKS, {}), suggest_lungs(node)
        return [
            key for key in segments_of(node) if ticks.get(f"{node.GetID()}/{key}", key in suggested)
        ]

    def _ticking(self, key: str) -> Callable[[bool], None]:
        def tick(checked: bool) -> None:
            settings, node = self._context.settings, self._ui.lungsSelector.currentNode()
            settings.set(_TICKS, settings.get(_TICKS, {}) | {f"{node.GetID()}/{key}": checked})
            self._enable()

        return tick

    def refresh(self) -> None:
        node, table = self._ui.lungsSelector.currentNode(), self._ui.lungsTable
        names = {key: segment.GetName() for key, segment in segments_of(node).items()}
        table.visible = node is not None
        if self._listed != (node, names):
            self._listed, ticked = (node, names), self._ticked()
            fill_rows(table, [["", name] for name in names.values()])
            for row, key in enumerate(names):
                box = qt.QCheckBox()
                box.checked, box.toolTip = key in ticked, _("This segment is a lung or a lobe.")
                box.connect("toggled(bool)", self._ticking(key))
                table.setCellWidget(row, 0, box)
        self._enable()

    def _enable(self) -> None:
        reason = self._models.problem
        if self._ui.volumeSelector.currentNode() is None:
            reason = _("Load a chest CT, and choose it above.")
        elif self._ui.lungsSelector.currentNode() is not None and not self._ticked():
            reason = _("Tick the segments that are lungs or lobes.")
        self._context.unless(reason, "detectButton")
        self._context.unless(why_not_measure := reason or self._why_not_measure(), "measureButton")
        self._mending.refresh(why_not_measure)
        self.pairs.refresh(reason)
        self._ui.detectHint.text, self._ui.detectHint.visible = reason, bool(reason)

    def _why_not_measure(self) -> str:
        """A correction is the difference from the model that drew the segments, and no other."""
        volume = self._ui.volumeSelector.currentNode()
        fingerprint = summary_of(volume).model_fingerprint
        if not (find_output(volume, SEGMENTATION) and fingerprint):
            return str(_("Detect emphysema in this CT first."))
        if fingerprint != self._models.model().fingerprint:
            return str(_("Another model drew these segments. Choose it again, or detect again."))
        return ""
