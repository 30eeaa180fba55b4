"""The sensitivity slider: a preview while it moves, and every result once it rests."""

from collections.abc import Callable

import qt
from slicer.i18n import tr as _

from EmphysemaSVMLib.panel.context import Context
from EmphysemaSVMLib.panel.widgets import slider_value
from EmphysemaSVMLib.scene import views
from EmphysemaSVMLib.scene.nodes import Node
from EmphysemaSVMLib.scene.outputs import Outputs
from EmphysemaSVMLib.scene.segments import is_as_drawn

_SETTLE_MS = 400


class MarkingSlider:
    def __init__(
        self,
        context: Context,
        outputs: Callable[[], Outputs | None],
        keep: Callable[[Outputs], None],
    ) -> None:
        self._context, self._outputs, self._keep = context, outputs, keep
        self._slider = context.ui.sensitivitySlider
        self._moving: Outputs | None = None
        self._edited = False
        self._hidden: list[Node] = []
        self._settling = qt.QTimer(context.ui.sections)
        self._settling.setSingleShot(True)
        self._settling.interval = _SETTLE_MS
        self._settling.connect("timeout()", self._settle)
        self._slider.connect("valueChanged(double)", self._preview)

    def stop(self) -> None:
        """End any preview, and apply nothing."""
        self._settling.stop()
        if self._moving and not self._edited:
            views.end_preview(self._hidden)
        self._moving, self._hidden = None, []

    def _preview(self, sensitivity: float) -> None:
        if not (self._context.settings.by_user and (outputs := self._outputs())):
            return
        if self._moving is not outputs:
            found, self._moving = outputs.detection, outputs
            drawn = is_as_drawn(outputs.segmentationNode, len(found.model.classes))
            self._edited = found.uncorrected is not None or not drawn
            views.ensure_in_view(outputs.volumeNode)
        if not self._edited:
            self._hidden += views.preview(outputs, sensitivity)
        self._settling.start()

    def _settle(self) -> None:
        """Once the slider rests and is let go, bring the whole volume up to date."""
        context, outputs = self._context, self._moving
        if context.runner.busy or qt.QApplication.mouseButtons():
            self._settling.start()
        elif outputs and self._edited:
            self._slider.value = outputs.detection.emphysema.sensitivity
            self.stop()
            context.runner.run(
                context.ui.resultsSection, lambda progress: context.runner.say(_refusal())
            )
        elif outputs:
            self.stop()
            level = slider_value(self._slider)
            context.runner.run(
                context.ui.resultsSection,
                lambda progress: self._keep(context.logic.setSensitivity(outputs, level)),
            )

    def refresh(self, corrected: bool) -> None:
        self._context.unless(_refusal() if corrected else "", "sensitivitySlider")


def _refusal() -> str:
    text = _("Another marking level would replace your corrections. Detect again to start afresh.")
    return str(text)
