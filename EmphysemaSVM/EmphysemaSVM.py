"""The Slicer module: four thin classes over EmphysemaSVMLib.

Slicer runs this file at every start, so whatever needs NumPy is imported on first use.
"""

import sys
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _, translate
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleLogic,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)

# In a checkout the library is one folder up, and Slicer adds only this file's folder to the path.
_CHECKOUT = Path(__file__).resolve().parents[1]
if (_CHECKOUT / "EmphysemaSVMLib").is_dir() and str(_CHECKOUT) not in sys.path:
    sys.path.insert(0, str(_CHECKOUT))

from EmphysemaSVMLib.core.resources import RESOURCES  # noqa: E402
from EmphysemaSVMLib.panel import registration  # noqa: E402
from EmphysemaSVMLib.scene import logic  # noqa: E402


class EmphysemaSVM(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = _("Emphysema SVM")
        parent.icon = qt.QIcon(str(RESOURCES / "Icons" / "EmphysemaSVM.png"))
        parent.categories = [translate("qSlicerAbstractCoreModule", "Quantification")]
        parent.dependencies = ["SampleData", "Terminologies"]
        parent.contributors = ["The EmphysemaSVM contributors"]
        parent.helpText = _(
            "Segments emphysema in chest CT by its texture, and measures it by region. Load a CT"
            " and click <b>Detect emphysema</b>, or paint examples and train a model of your own."
            " For research, not diagnosis."
        )
        parent.acknowledgementText = _(
            "The method builds on Vasconcelos et al. (IMAGAPP 2011). The bundled models derive from"
            " data of the Chest Imaging Platform, The Cancer Imaging Archive and TotalSegmentator."
            " Resources/Models/README.md has the credits and licences."
        )

    def setup(self) -> None:
        """Slicer calls this once the dependencies have loaded.

        Unlike `startupCompleted()`, it also reaches a module added by drag and drop.
        """
        registration.register()


class EmphysemaSVMLogic(logic.EmphysemaSVMLogic, ScriptedLoadableModuleLogic):
    """The library's logic, under the name and base class that Slicer's scripts expect."""


class EmphysemaSVMWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        from EmphysemaSVMLib.panel.panel import Panel

        super().setup()
        self.logic = EmphysemaSVMLogic()
        self.panel = Panel(self.layout, self.logic)

    def enter(self) -> None:
        self.panel.enter()

    def exit(self) -> None:
        self.panel.exit()

    def cleanup(self) -> None:
        self.panel.cleanup()


class EmphysemaSVMTest(ScriptedLoadableModuleTest):
    def setUp(self) -> None:
        slicer.mrmlScene.Clear()

    def test_detection(self) -> None:
        from EmphysemaSVMLib.scene.self_test import check_detection

        check_detection(self, EmphysemaSVMLogic())

    def test_retraining(self) -> None:
        from EmphysemaSVMLib.scene.self_test import check_retraining

        check_retraining(self, EmphysemaSVMLogic())
