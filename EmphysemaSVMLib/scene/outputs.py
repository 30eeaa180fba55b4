"""A detection, written into nodes."""

from collections.abc import Sequence
from dataclasses import dataclass

import slicer
import slicer.util
import vtk

from EmphysemaSVMLib.classes import NORMAL, describe
from EmphysemaSVMLib.detection import Detection
from EmphysemaSVMLib.errors import EmphysemaSVMError
from EmphysemaSVMLib.results.table import Cell, full_table
from EmphysemaSVMLib.scene import nodes
from EmphysemaSVMLib.scene.images import fill_volume
from EmphysemaSVMLib.scene.nodes import Node, output
from EmphysemaSVMLib.scene.segments import fill_segmentation


@dataclass(frozen=True)
class Outputs:
    volumeNode: Node
    segmentationNode: Node
    labelmapNode: Node
    tableNode: Node
    detection: Detection


def fill_outputs(
    volume: Node,
    detection: Detection,
    segmentation: Node | None = None,
    labelmap: Node | None = None,
    table: Node | None = None,
) -> Outputs:
    # The user can delete nodes while detection runs.
    if any(node and node.GetScene() is None for node in (volume, segmentation, labelmap, table)):
        raise EmphysemaSVMError("The volume or an output was removed, so nothing was written.")
    classes = detection.model.classes
    segmentation = output(volume, nodes.SEGMENTATION, "vtkMRMLSegmentationNode", segmentation)
    segmentation.SetReferenceImageGeometryParameterFromVolumeNode(volume)
    fill_segmentation(segmentation, detection.labels, classes)
    labelmap = output(volume, nodes.LABELMAP, "vtkMRMLLabelMapVolumeNode", labelmap)
    fill_volume(labelmap, detection.labels)
    _colour(labelmap, output(volume, "Emphysema colours", "vtkMRMLColorTableNode"), classes)
    table = output(volume, nodes.TABLE, "vtkMRMLTableNode", table)
    fill_table(table, *full_table(detection.results))
    return Outputs(volume, segmentation, labelmap, table, detection)


def _colour(labelmap: Node, colours: Node, classes: Sequence[str]) -> None:
    colours.SetTypeToUser()
    colours.SetNumberOfColors(len(classes) + 1)
    colours.SetColor(0, "Background", 0, 0, 0, 0)
    for label, name in enumerate(classes, 1):
        tissue, opacity = describe(name, label), 0.1 if name == NORMAL else 1
        colours.SetColor(label, tissue.title, *(c / 255 for c in tissue.colour), opacity)
    labelmap.CreateDefaultDisplayNodes()
    labelmap.GetDisplayNode().SetAndObserveColorNodeID(colours.GetID())


def fill_table(node: Node, header: Sequence[str], rows: Sequence[Sequence[Cell]]) -> None:
    with slicer.util.NodeModify(node):
        node.RemoveAllColumns()
        for title, cells in zip(header, zip(*rows, strict=True), strict=True):
            column = vtk.vtkStringArray() if isinstance(cells[0], str) else vtk.vtkDoubleArray()
            column.SetName(title)
            for cell in cells:
                column.InsertNextValue(float("nan") if cell is None else cell)
            node.AddColumn(column)
        node.SetUseColumnTitleAsColumnHeader(True)
        node.SetLocked(True)
