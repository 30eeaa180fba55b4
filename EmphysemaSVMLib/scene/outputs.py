"""A detection, written into nodes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import slicer
import slicer.util
import vtk

from EmphysemaSVMLib.analysis import Detection
from EmphysemaSVMLib.core.arrays import Array, Box
from EmphysemaSVMLib.core.classes import NORMAL, describe
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.reports.table import Cell, Table, full_table, remarks
from EmphysemaSVMLib.scene import nodes
from EmphysemaSVMLib.scene.images import give_voxels, lies_on, segment_layer
from EmphysemaSVMLib.scene.nodes import Node, output
from EmphysemaSVMLib.scene.segments import fill_segmentation

MODEL_KEY, SENSITIVITY_KEY = "EmphysemaSVM.Model", "EmphysemaSVM.Sensitivity"
"""Attributes of the table node, which say where its figures came from."""
REMARKS_KEY = "EmphysemaSVM.Remarks"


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
    grid, classes = detection.scan.grid, detection.model.classes
    if not lies_on(volume, grid):
        raise EmphysemaSVMError("The CT was moved or resampled after detection. Detect again.")
    labels, lungs = _stored_labels(detection)
    segmentation = output(volume, nodes.SEGMENTATION, "vtkMRMLSegmentationNode", segmentation)
    segmentation.SetReferenceImageGeometryParameterFromVolumeNode(volume)
    fill_segmentation(segmentation, segment_layer(labels, lungs, grid), classes)
    labelmap = output(volume, nodes.LABELMAP, "vtkMRMLLabelMapVolumeNode", labelmap)
    give_voxels(labelmap, labels, grid)
    _colour(labelmap, output(volume, "Emphysema colours", "vtkMRMLColorTableNode"), classes)
    table = output(volume, nodes.TABLE, "vtkMRMLTableNode", table)
    fill_table(table, *full_table(detection.findings))
    table.SetAttribute(MODEL_KEY, detection.model.name)
    table.SetAttribute(SENSITIVITY_KEY, f"{detection.emphysema.sensitivity:.2f}")
    table.SetAttribute(REMARKS_KEY, "\n".join(remarks(detection.findings)))
    return Outputs(volume, segmentation, labelmap, table, detection)


def _stored_labels(detection: Detection) -> tuple[Array, Box]:
    """The labels in the volume's own order, and the lungs' box in it.

    `detection.labels` would write every voxel of the CT, and most lie outside the lungs.
    """
    grid, box = detection.scan.grid, detection.anatomy.box
    labels = np.zeros(grid.size[::-1], np.uint8)
    grid.orient(labels)[box] = detection.emphysema.labels[box]
    first, last = grid.index_of([s.start for s in box]), grid.index_of([s.stop - 1 for s in box])
    spans = map(sorted, zip(first[::-1], last[::-1], strict=True))
    return labels, tuple(slice(int(low), int(high) + 1) for low, high in spans)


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
                column.InsertNextValue(math.nan if cell is None else cell)
            node.AddColumn(column)
        node.SetUseColumnTitleAsColumnHeader(True)
        node.SetLocked(True)


def read_table(node: Node) -> Table:
    """What `fill_table` was given."""
    columns = [node.GetTable().GetColumn(index) for index in range(node.GetNumberOfColumns())]
    rows = ([column.GetValue(row) for column in columns] for row in range(node.GetNumberOfRows()))
    return [column.GetName() for column in columns], [
        [None if isinstance(cell, float) and math.isnan(cell) else cell for cell in row]
        for row in rows
    ]
