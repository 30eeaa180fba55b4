"""slicer.app, with a main window, its layout manager and the Segment Editor."""

import tempfile
from types import SimpleNamespace

import slicer
import vtk
from PyQt5 import QtWidgets

from Testing.desktop.pythonqt import wrap
from Testing.desktop.user import user


class MainWindow(QtWidgets.QWidget):
    CALLABLE = ("moduleSelector",)

    def moduleSelector(self):
        return SimpleNamespace(selectModule=lambda name: setattr(user, "module", name))


class SegmentEditor:
    """qMRMLSegmentEditorWidget."""

    def __init__(self):
        self._segmentation = self._source = self._segment = None

    def segmentationNode(self):
        return self._segmentation

    def setSegmentationNode(self, node):
        self._segmentation = node

    def sourceVolumeNode(self):
        return self._source

    def setSourceVolumeNode(self, node):
        assert self._segmentation, "the editor takes a source volume only after a segmentation"
        self._source = node

    def setCurrentSegmentID(self, segment):
        self._segment = segment


class ScriptedWidget:
    """qSlicerScriptedLoadableModuleWidget."""

    def __init__(self, python_widget):
        self.self = lambda: python_widget


class LayoutManager:
    __slots__ = ("layout",)
    threeDViewCount = 1

    def __init__(self):
        self.layout = slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView

    def setLayout(self, layout):
        self.layout = layout

    def mrmlSliceLogics(self):
        return vtk.vtkCollection()

    def threeDWidget(self, index):
        return SimpleNamespace(threeDView=lambda: SimpleNamespace(resetFocalPoint=lambda: None))


class Modules:
    """slicer.modules."""

    def __init__(self):
        plots = SimpleNamespace(ShowChartInLayout=lambda chart: setattr(user, "chart", chart))
        self.sampleDataSources = {}
        self.plots = SimpleNamespace(logic=lambda: plots)


class Application:
    __slots__ = ("_editor", "_layouts", "_logic", "_qt", "_temporary", "_window")
    applicationName = "Slicer"
    majorVersion, minorVersion = 5, 12

    def __init__(self):
        self._qt = QtWidgets.QApplication.instance() or QtWidgets.QApplication(["Slicer"])
        self._qt.setStyle("Fusion")
        self._temporary = tempfile.TemporaryDirectory()
        self._window = MainWindow(objectName="qSlicerMainWindow")
        self._layouts, self._logic = LayoutManager(), None
        self._editor = ScriptedWidget(SimpleNamespace(editor=SegmentEditor()))

    @property
    def temporaryPath(self):
        return self._temporary.name

    defaultScenePath = temporaryPath

    def connect(self, signature, slot):
        return wrap(self._qt).connect(signature, slot)

    def disconnect(self, signature, slot):
        return wrap(self._qt).disconnect(signature, slot)

    def processEvents(self, *flags):
        self._qt.processEvents()

    def testingEnabled(self):
        return False

    def topLevelWidgets(self):
        return wrap([self._window] if user.has_main_window else [])

    def layoutManager(self):
        return self._layouts if user.has_main_window else None

    def applicationLogic(self):
        if not self._logic or self._logic.GetMRMLScene() is not slicer.mrmlScene:
            self._logic = slicer.vtkSlicerApplicationLogic()
            self._logic.SetMRMLScene(slicer.mrmlScene)
        return self._logic

    def moduleManager(self):
        editor = SimpleNamespace(widgetRepresentation=lambda: self._editor)
        return SimpleNamespace(module={"SegmentEditor": editor}.get)

    def clipboard(self):
        return wrap(self._qt.clipboard())

    def setOverrideCursor(self, cursor):
        self._qt.setOverrideCursor(getattr(cursor, "_raw", cursor))

    def restoreOverrideCursor(self):
        self._qt.restoreOverrideCursor()

    def overrideCursor(self):
        return wrap(self._qt.overrideCursor())
