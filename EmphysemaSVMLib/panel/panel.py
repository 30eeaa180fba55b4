"""The module's panel."""

from typing import Any

import slicer
import slicer.util
from slicer.i18n import tr as _

from EmphysemaSVMLib.resources import RESOURCES
from EmphysemaSVMLib.results.table import headline
from EmphysemaSVMLib.scene.logic import EmphysemaSVMLogic


class Panel:
    def __init__(self, layout: Any) -> None:
        self.widget = slicer.util.loadUI(str(RESOURCES / "UI" / "EmphysemaSVM.ui"))
        layout.addWidget(self.widget)
        self.ui = slicer.util.childWidgetVariables(self.widget)
        self.ui.volumeSelector.setMRMLScene(slicer.mrmlScene)
        self.ui.detectButton.connect("clicked()", self._detect)

    def _detect(self) -> None:
        with slicer.util.tryWithErrorDisplay(_("Detection failed."), waitCursor=True):
            outputs = EmphysemaSVMLogic().detect(self.ui.volumeSelector.currentNode())
            self.ui.headlineLabel.text = headline(outputs.detection.results)
