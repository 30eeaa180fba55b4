"""Models and training sets kept in the scene, so that they are saved and reopened with it."""

import base64
from collections.abc import Callable
from typing import Any, Protocol

import slicer


class _Storable(Protocol):
    def to_bytes(self) -> bytes: ...


class Stored[Value: _Storable]:
    """One value, as text in a node. It is decoded only when that text changes."""

    def __init__(self, name: str, load: Callable[[bytes], Value]) -> None:
        self._name, self._load = name, load
        self._decoded: tuple[int, Value] | None = None

    def _node(self) -> Any:
        return slicer.mrmlScene.GetFirstNode(self._name, "vtkMRMLTextNode")

    def get(self) -> Value | None:
        if (node := self._node()) is None:
            return None
        if self._decoded is None or self._decoded[0] != node.GetMTime():
            self._decoded = node.GetMTime(), self._load(base64.b64decode(node.GetText()))
        return self._decoded[1]

    def set(self, value: Value) -> None:
        text = base64.b64encode(value.to_bytes()).decode()
        node = self._node() or slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTextNode", self._name)
        node.SetForceCreateStorageNode(slicer.vtkMRMLTextNode.CreateStorageNodeAlways)
        node.SetText(text)
        self._decoded = node.GetMTime(), value
