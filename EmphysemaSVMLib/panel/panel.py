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
from EmphysemaSVMLib.panel.training_section import TrainingSection
from EmphysemaSVMLib.panel.widgets import Availability
from EmphysemaSVMLib.scene import nodes
from EmphysemaSVMLib.scene.logic import EmphysemaSVMLogic

_BEFORE_THE_SELECTORS = 100.0  # an observer's priority


class Panel:
    def __init__(self, layout: Any, logic: EmphysemaSVMLogic) -> None:
        self.widget = slicer.util.loadUI(str(RESOURCES / "UI" / "EmphysemaSVM.ui"))
        layout.addWidget(self.widget)
        self.ui = ui = slicer.util.childWidgetVariables(self.widget)
        self._logic, self._scene, self._entered = logic, slicer.mrmlScene, False
        for widget in (ui.volumeSelector, ui.lungsSelector, ui.examplesSelector):
            widget.setMRMLScene(self._scene)

        # Scene events come in bursts, and in the middle of other work: act once, afterwards.
        self._pending = qt.QTimer(self.widget)
        self._pending.setSingleShot(True)
        self._pending.connect("timeout()", self._catch_up)
        self._settings, self._runner = Binding(ui, self._changed), Runner(ui, self._changed)
        context = Context(ui, logic, self._settings, self._runner, Availability(ui))
        self._models, self._results = ModelSection(context), ResultsSection(context)
        self._detect = DetectSection(context, self._models, self._results)
        self._cohort = CohortSection(context, self._models)
        self._form = RecipeForm(context, self._models)
        self._examples = ExamplesSection(context, self._form, self._detect.lungs)
        self._training = TrainingSection(context, self._form)
        ui.retrainSection.connect("contentsCollapsed(bool)", lambda collapsed: self._later())
        self._volume: nodes.Node | None = None
        self._settings.watch("volumeSelector", lambda node_id: self._follow_volume())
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
            """A selector would move on to the next segmentation, which nobody chose."""
            for selector in (ui.lungsSelector, ui.examplesSelector):
                if selector.currentNode() is node:
                    selector.setCurrentNode(None)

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
        self._training.forget()
        self._volume = None

    def _attach(self) -> None:
        self._settings.show(self._logic.getParameterNode())
        self._preselect()
        self._changed()

    def _follow_volume(self) -> None:
        """Segments chosen for one CT must not be laid over the next one unasked."""
        volume = self.ui.volumeSelector.currentNode()
        if volume is None or volume is self._volume:
            return
        earlier, self._volume = self._volume, volume
        if earlier is not None and self._settings.by_user:
            self.ui.lungsSelector.setCurrentNode(None)
            self.ui.examplesSelector.setCurrentNode(nodes.find_output(volume, nodes.EXAMPLES))

    def _preselect(self) -> None:
        volumes = [
            node
            for node in slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")
            if node.GetClassName() == "vtkMRMLScalarVolumeNode"
            and not node.GetHideFromEditors()
            and not nodes.has_role(node, nodes.PROBABILITY)
        ]
        if volumes and self.ui.volumeSelector.currentNode() not in volumes:
            self.ui.volumeSelector.setCurrentNode(volumes[-1])

    def _later(self) -> None:
        self._pending.start()

    def _changed(self) -> None:
        self._refresh()
        self._later()

    def _catch_up(self) -> None:
        if self._settings.node is not None and not self._runner.busy:
            self._preselect()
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
        except EmphysemaSVMError as error:  # what the scene stored is damaged or too new
            self._runner.say(str(error))
