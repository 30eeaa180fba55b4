"""Slicer's MRML widgets. CALLABLE and SIGNALS list what their headers offer to Python."""

import weakref
from typing import ClassVar

from PyQt5 import QtCore, QtWidgets, sip

from Testing.desktop.properties import row, stored, with_setters

_selectors = weakref.WeakSet()


def _scene_changed(scene, event):
    """Not a method: a dying scene calls it, perhaps after the selector was collected."""
    for selector in list(_selectors):
        if not sip.isdeleted(selector) and selector.mrmlScene() is scene:
            selector._refresh()


class qMRMLWidget(QtWidgets.QWidget):
    CALLABLE = ("mrmlScene", "setMRMLScene")
    SIGNALS: ClassVar = {"mrmlSceneChanged(vtkMRMLScene*)": "_sceneChanged"}
    _sceneChanged = QtCore.pyqtSignal(object)
    _scene = None

    def mrmlScene(self):
        return self._scene

    def setMRMLScene(self, scene):
        self._scene = scene
        self._sceneChanged.emit(scene)


class qMRMLSortFilterProxyModel(QtCore.QObject):
    hiddenNodeIDs = stored("hiddenNodeIDs", "QStringList", [], "_invalidate")

    def _invalidate(self):
        self.parent()._refresh()


@with_setters
class qMRMLNodeComboBox(QtWidgets.QWidget):
    CALLABLE = (
        *("mrmlScene", "setMRMLScene", "currentNode", "setCurrentNode", "setCurrentNodeID"),
        *("nodeCount", "nodeFromIndex", "sortFilterProxyModel"),
    )
    SIGNALS: ClassVar = {
        "currentNodeChanged(vtkMRMLNode*)": "_nodeChanged",
        "currentNodeChanged(bool)": "_validChanged",
    }
    _nodeChanged = QtCore.pyqtSignal(object)
    _validChanged = QtCore.pyqtSignal(bool)
    currentNodeIDChanged = QtCore.pyqtSignal(str)
    nodeTypes = stored("nodeTypes", "QStringList", [], "_refresh")
    showHidden = stored("showHidden", bool, False, "_refresh")
    showChildNodeTypes = stored("showChildNodeTypes", bool, True, "_refresh")
    noneEnabled = stored("noneEnabled", bool, False, "_refresh")
    noneDisplay = stored("noneDisplay", str, "None", "_refresh")
    baseName = stored("baseName", str, "")
    addEnabled = stored("addEnabled", bool, True)
    removeEnabled = stored("removeEnabled", bool, True)
    editEnabled = stored("editEnabled", bool, False)
    renameEnabled = stored("renameEnabled", bool, False)
    selectNodeUponCreation = stored("selectNodeUponCreation", bool, True)
    currentNodeID = QtCore.pyqtProperty(
        str, lambda self: self._id, lambda self, node_id: self._refresh(node_id or "")
    )

    def __init__(self, parent=None):
        super().__init__(parent)
        self._scene, self._id, self._observers = None, "", []
        self._box, self._filter = QtWidgets.QComboBox(), qMRMLSortFilterProxyModel(self)
        row(self, self._box)
        self.setEnabled(False)
        _selectors.add(self)

    def mrmlScene(self):
        return self._scene

    def setMRMLScene(self, scene):
        for observer in self._observers:
            self._scene.RemoveObserver(observer)
        self._scene, self._observers = scene, []
        if scene:
            for event in (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndBatchProcessEvent):
                self._observers.append(scene.AddObserver(event, _scene_changed))
        self.setEnabled(scene is not None)
        self._refresh()

    def currentNode(self):
        return self._scene.GetNodeByID(self._id) if self._id else None

    def setCurrentNode(self, node):
        self._refresh(node.GetID() if node else "")

    def sortFilterProxyModel(self):
        return self._filter

    def nodeCount(self):
        return len(self._nodes())

    def nodeFromIndex(self, index):
        return dict(enumerate(self._nodes())).get(index)

    def _nodes(self):
        return [node for node in self._scene.GetNodes() if self._lists(node)] if self._scene else []

    def _lists(self, node):
        if node.GetHideFromEditors() and not self.showHidden:
            return False
        if node.GetID() in self._filter.hiddenNodeIDs:
            return False
        if self.showChildNodeTypes:
            return any(map(node.IsA, self.nodeTypes))
        return node.GetClassName() in self.nodeTypes

    def _refresh(self, wanted=None):
        """Rows come and go one by one, so that Qt itself picks what follows a removed node."""
        names = {"": self.noneDisplay} if self.noneEnabled else {}
        names |= {node.GetID(): node.GetName() for node in self._nodes()}
        box = self._box
        for index in reversed(range(box.count())):
            if box.itemData(index) not in names:
                box.removeItem(index)
        for index, (key, name) in enumerate(names.items()):
            if box.findData(key) < 0:
                box.insertItem(index, name, key)
            box.setItemText(box.findData(key), name)
        if wanted is not None:
            box.setCurrentIndex(box.findData(wanted if wanted in names else ""))
        if (chosen := box.currentData() or "") != self._id:
            self._id = chosen
            self._nodeChanged.emit(self.currentNode())
            self._validChanged.emit(bool(chosen))
            self.currentNodeIDChanged.emit(chosen)
