"""The module's panel: it loads the form, and keeps its sections in step with the scene."""

from typing import Any

import qt
import slicer
import slicer.util
import vtk

from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.resources import RESOURCES
from EmphysemaSVMLib.panel.binding import Binding
from EmphysemaSVMLib.panel.cohort_section import CohortSection
from EmphysemaSVMLib.panel.context import Context
from EmphysemaSVMLib.panel.detect_section import DetectSection
from EmphysemaSVMLib.panel.examples_section import ExamplesSection
from EmphysemaSVMLib.panel.model_section import ModelSection
from EmphysemaSVMLib.panel.recipe_form import RecipeForm
from EmphysemaSVMLib.panel.results_section import ResultsSection
from EmphysemaSVMLib.panel.runner import Runner
from EmphysemaSVMLib.panel.selectors import Selectors
from EmphysemaSVMLib.panel.training_section import TrainingSection
from EmphysemaSVMLib.panel.widgets import Availability
from EmphysemaSVMLib.scene import nodes
from EmphysemaSVMLib.scene.logic import EmphysemaSVMLogic

# This priority makes our observer hear of a node's removal before the selectors do.
_BEFORE_THE_SELECTORS = 100.0


class Panel:
    def __init__(self, layout: Any, logic: EmphysemaSVMLogic) -> None:
        self.widget = slicer.util.loadUI(str(RESOURCES / "UI" / "EmphysemaSVM.ui"))
        layout.addWidget(self.widget)
        self.ui = ui = slicer.util.childWidgetVariables(self.widget)
        self._logic, self._scene, self._entered = logic, slicer.mrmlScene, False
        for widget in (ui.volumeSelector, ui.secondSelector, ui.lungsSelector, ui.examplesSelector):
            widget.setMRMLScene(self._scene)

        # Scene events come in bursts, and in the middle of other work: act once, afterwards.
        self._pending = qt.QTimer(self.widget)
        self._pending.setSingleShot(True)
        self._pending.connect("timeout()", self._catch_up)
        self._settings, self._runner = Binding(ui, self._changed), Runner(ui, self._changed)
        self._selectors = Selectors(ui, self._settings)
        context = Context(ui, logic, self._settings, self._runner, Availability(ui))
        self._models, self._results = ModelSection(context), ResultsSection(context)
        self._detect = DetectSection(context, self._models, self._results)
        self._cohort = CohortSection(context, self._models)
        self._form = RecipeForm(context, self._models)
        self._examples = ExamplesSection(context, self._form, self._detect.lungs)
        self._training = TrainingSection(context, self._form)
        ui.retrainSection.connect("contentsCollapsed(bool)", lambda collapsed: self._later())
        # Slicer cannot quit while a job runs, and would go on with it unseen.
        slicer.app.connect("lastWindowClosed()", self._runner.cancel)

        events = {
            self._scene.StartCloseEvent: self._closing,
            self._scene.StartImportEvent: lambda: self._settings.show(None),
            self._scene.EndCloseEvent: self._attach,
            self._scene.EndImportEvent: self._attach,
            self._scene.NodeAddedEvent: self._later,
            self._scene.NodeRemovedEvent: self._later,
        }
        self._observers = [
            self._scene.AddObserver(event, lambda caller, name, act=act: act())
            for event, act in events.items()
        ]

        @vtk.calldata_type(vtk.VTK_OBJECT)  # type: ignore[untyped-decorator]
        def removing(caller: Any, event: str, node: nodes.Node) -> None:
            self._selectors.removing(node)
            self._results.removing(node)

        event = self._scene.NodeAboutToBeRemovedEvent
        self._observers.append(self._scene.AddObserver(event, removing, _BEFORE_THE_SELECTORS))
        self._attach()

    def enter(self) -> None:
        self._entered = True
        self._attach()

    def exit(self) -> None:
        self._entered = False

    def cleanup(self) -> None:
        self._closing()
        self._pending.stop()
        slicer.app.disconnect("lastWindowClosed()", self._runner.cancel)
        for observer in self._observers:
            self._scene.RemoveObserver(observer)

    def _closing(self) -> None:
        self._runner.cancel()
        self._settings.show(None)
        self._logic.forget()
        self._results.forget()
        self._detect.pairs.forget()
        self._training.forget()
        self._selectors.forget()

    def _attach(self) -> None:
        self._settings.show(self._logic.getParameterNode())
        self._selectors.catch_up()
        self._changed()

    def _later(self) -> None:
        self._pending.start()

    def _changed(self) -> None:
        self._refresh()
        self._later()

    def _catch_up(self) -> None:
        if self._settings.node is not None and not self._runner.busy:
            self._selectors.catch_up()
            self._refresh()
            if self._entered:
                self._examples.count_tiles()

    def _refresh(self) -> None:
        if self._settings.node is None:
            return
        self._models.refresh()
        self._detect.refresh()
        self._results.refresh()
        self._cohort.refresh()
        self._form.refresh()
        try:
            self._examples.refresh(self._later)
            self._training.refresh()
        except EmphysemaSVMError as error:
            # What the scene stored may be damaged, or from a newer version.
            self._runner.say(str(error))
