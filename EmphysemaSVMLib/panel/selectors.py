"""Keeps the node selectors on what the user chose."""

from typing import Any

import slicer.util

from EmphysemaSVMLib.panel.binding import Binding
from EmphysemaSVMLib.scene import nodes
from EmphysemaSVMLib.scene.nodes import Node

_NOT_OFFERED = {
    "volumeSelector": nodes.DERIVED_VOLUMES,
    "secondSelector": nodes.DERIVED_VOLUMES,
    "lungsSelector": (nodes.HOLES, nodes.LAA, nodes.TRAPPING, nodes.NEW_HOLES),
    "examplesSelector": (nodes.HOLES, nodes.LAA, nodes.LOBES, nodes.TRAPPING, nodes.NEW_HOLES),
}


class Selectors:
    def __init__(self, ui: Any, settings: Binding) -> None:
        self._ui, self._settings = ui, settings
        self._volume: Node | None = None
        self._passed_over: set[str] = set()
        """The CTs that were there when the selection was emptied."""
        settings.watch("volumeSelector", lambda node_id: self._follow_volume())

    def forget(self) -> None:
        self._volume, self._passed_over = None, set()

    def removing(self, node: Node) -> None:
        """A selector would move on to its next row, which nobody chose."""
        for name in _NOT_OFFERED:
            if (selector := getattr(self._ui, name)).currentNode() is node:
                selector.setCurrentNode(None)

    def catch_up(self) -> None:
        """Keep our own results off the lists, and offer a CT that was just loaded."""
        present = slicer.util.getNodesByClass("vtkMRMLDisplayableNode")
        for name, roles in _NOT_OFFERED.items():
            hidden = [n.GetID() for n in present if any(nodes.has_role(n, role) for role in roles)]
            selector = getattr(self._ui, name)
            if selector.currentNodeID in hidden:
                selector.setCurrentNode(None)
            if list(selector.sortFilterProxyModel().hiddenNodeIDs) != hidden:
                selector.sortFilterProxyModel().hiddenNodeIDs = hidden
        new = [volume for volume in _cts() if volume.GetID() not in self._passed_over]
        if new and self._ui.volumeSelector.currentNode() is None:
            self._ui.volumeSelector.setCurrentNode(new[-1])

    def _follow_volume(self) -> None:
        """Segments chosen for one CT must not be laid over the next one unasked."""
        volume = self._ui.volumeSelector.currentNode()
        if volume is self._volume:
            return
        self._volume = volume
        # Naming a patient is decided anew for each one.
        self._ui.dicomSegBox.checked = self._ui.rtstructBox.checked = False
        if self._settings.by_user:
            if volume is None:
                self._passed_over = {other.GetID() for other in _cts()}
            self._ui.lungsSelector.setCurrentNode(None)
            self._ui.secondSelector.setCurrentNode(None)
            self._ui.examplesSelector.setCurrentNode(nodes.find_output(volume, nodes.EXAMPLES))


def _cts() -> list[Node]:
    return [
        node
        for node in slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")
        if node.GetClassName() == "vtkMRMLScalarVolumeNode"
        and not node.GetHideFromEditors()
        and not any(nodes.has_role(node, role) for role in nodes.DERIVED_VOLUMES)
    ]
