"""The base classes of a scripted module, and the Sample Data registry."""

import unittest

import slicer
from PyQt5 import QtWidgets

from Testing.desktop.mrml_widgets import qMRMLWidget
from Testing.desktop.pythonqt import wrap


class ScriptedLoadableModule:
    def __init__(self, parent):
        self.parent, self.moduleName = parent, type(self).__name__


class ScriptedLoadableModuleWidget:
    def __init__(self, parent=None):
        self.moduleName = type(self).__name__.removesuffix("Widget")
        self.parent = parent or module_frame()
        self.layout = self.parent.layout()
        if not parent:
            self.setup()
            self.parent.show()

    def setup(self):
        pass

    def cleanup(self):
        pass


class ScriptedLoadableModuleLogic:
    def __init__(self, parent=None):
        self.moduleName = type(self).__name__.removesuffix("Logic")

    def getParameterNode(self):
        node = slicer.mrmlScene.GetSingletonNode(self.moduleName, "vtkMRMLScriptedModuleNode")
        if not node:
            node = slicer.vtkMRMLScriptedModuleNode()
            node.SetSingletonTag(self.moduleName)
            node.SetAttribute("ModuleName", self.moduleName)
            node = slicer.mrmlScene.AddNode(node)
        return node


class ScriptedLoadableModuleTest(unittest.TestCase):
    def delayDisplay(self, message, requestedDelay=None, msec=None):
        slicer.app.processEvents()


class SampleDataLogic:
    sources = ()

    @staticmethod
    def registerCustomSampleDataSource(
        category="Custom",
        sampleName=None,
        uris=None,
        fileNames=None,
        nodeNames=None,
        customDownloader=None,
        thumbnailFileName=None,
        loadFileTypes=None,
        loadFiles=None,
        checksums=None,
    ):
        source = dict(locals())
        SampleDataLogic.sources += (source,)
        slicer.modules.sampleDataSources[category] = [source]


class SampleDataWidget:
    """It draws the sources that are known when it is first opened, and a box for URLs."""

    def __init__(self):
        self.parent, self.logic = module_frame(), SampleDataLogic()
        self.categoryLayout = wrap(QtWidgets.QVBoxLayout())
        self.parent.layout().addLayout(self.categoryLayout)
        sources = slicer.modules.sampleDataSources
        self.setCategoriesFromSampleDataSources(self.categoryLayout, sources, self.logic)
        self.categoryLayout.addWidget(QtWidgets.QGroupBox("Load data from URL"))

    @staticmethod
    def setCategoriesFromSampleDataSources(categoryLayout, dataSources, logic):
        while categoryLayout.count():
            categoryLayout.itemAt(0).widget().setParent(None)
        for category, sources in dataSources.items():
            frame = QtWidgets.QGroupBox(objectName=f"{category}CollapsibleGroupBox")
            categoryLayout.addWidget(frame)
            for source in sources:
                QtWidgets.QToolButton(frame, text=source["sampleName"])


def module_frame():
    """The empty widget that the application hands to a module."""
    frame = qMRMLWidget()
    QtWidgets.QVBoxLayout(frame)
    return wrap(frame)
