"""The nodes that hold a volume's results."""

from collections.abc import Sequence

import slicer
import slicer.util
import vtk

from EmphysemaSVMLib.classes import describe
from EmphysemaSVMLib.results.table import Cell
from EmphysemaSVMLib.scene.images import Node

_ROLE = "EmphysemaSVM.Role"
_SOURCE = "EmphysemaSVMSource"


def find_output(volume: Node, role: str) -> Node | None:
    """The node that last took `role` for this volume. The link survives saving the scene."""
    return next(
        (
            node
            for node in slicer.util.getNodesByClass("vtkMRMLNode", volume.GetScene())
            if node.GetAttribute(_ROLE) == role and node.GetNodeReference(_SOURCE) is volume
        ),
        None,
    )


def output(volume: Node, role: str, node_class: str, chosen: Node | None = None) -> Node:
    """The `chosen` node, or else the one that had this role before, or else a new one."""
    scene, earlier = volume.GetScene(), find_output(volume, role)
    node = chosen or earlier
    if node is None:
        node = scene.AddNewNodeByClass(node_class, scene.GenerateUniqueName(role))
    if earlier is not None:
        earlier.RemoveAttribute(_ROLE)
    node.SetAttribute(_ROLE, role)
    node.SetNodeReferenceID(_SOURCE, volume.GetID())
    return node


def follow(node: Node, volume: Node) -> None:
    node.SetAndObserveTransformNodeID(volume.GetTransformNodeID())


def colour_labelmap(labelmap: Node, colours: Node, classes: Sequence[str]) -> None:
    colours.SetTypeToUser()
    colours.SetNumberOfColors(len(classes) + 1)
    colours.SetColor(0, "Background", 0, 0, 0, 0)
    for label, name in enumerate(classes, 1):
        tissue = describe(name, label)
        colours.SetColor(label, tissue.title, *(channel / 255 for channel in tissue.colour), 1)
    labelmap.CreateDefaultDisplayNodes()
    labelmap.GetDisplayNode().SetAndObserveColorNodeID(colours.GetID())


def fill_table(node: Node, header: Sequence[str], rows: Sequence[Sequence[Cell]]) -> None:
    with slicer.util.NodeModify(node):
        node.RemoveAllColumns()
        for title, cells in zip(header, zip(*rows, strict=True), strict=True):
            text = isinstance(cells[0], str)
            column = vtk.vtkStringArray() if text else vtk.vtkDoubleArray()
            column.SetName(title)
            for cell in cells:
                column.InsertNextValue(float("nan") if cell is None else cell)
            node.AddColumn(column)
        node.SetUseColumnTitleAsColumnHeader(True)
        node.SetLocked(True)
