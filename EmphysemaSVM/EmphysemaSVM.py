"""The Slicer module: four thin classes over EmphysemaSVMLib."""

import sys
from pathlib import Path
from typing import Any

from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import ScriptedLoadableModule, ScriptedLoadableModuleWidget

# In a checkout the library is one folder up, and Slicer adds only this file's folder to the path.
_CHECKOUT = Path(__file__).resolve().parents[1]
if (_CHECKOUT / "EmphysemaSVMLib").is_dir():
    sys.path.insert(0, str(_CHECKOUT))


class EmphysemaSVM(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = _("Emphysema SVM")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Quantification")]
        parent.contributors = ["The EmphysemaSVM contributors"]
        parent.helpText = _("Finds emphysema in chest CT by its texture. For research only.")


class EmphysemaSVMWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        from EmphysemaSVMLib.panel.panel import Panel

        super().setup()
        self.panel = Panel(self.layout)
