"""A detection, written into nodes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import slicer
import slicer.util
import vtk

from EmphysemaSVMLib.core.arrays import Array
from EmphysemaSVMLib.core.classes import EMPHYSEMA, NORMAL, describe
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.detection import Detection
from EmphysemaSVMLib.reports.segments import HOLES, Style, lobe_style, style_of, terminology
from EmphysemaSVMLib.reports.table import Cell, Table, full_table
from EmphysemaSVMLib.scene import nodes
from EmphysemaSVMLib.scene.images import fill_over, lies_on, segment_layer, slices_of
from EmphysemaSVMLib.scene.nodes import Node, output
from EmphysemaSVMLib.scene.segments import fill_segmentation
from EmphysemaSVMLib.scene.summary import write_summary

MODEL_KEY, SENSITIVITY_KEY = "EmphysemaSVM.Model", "EmphysemaSVM.Sensitivity"
"""Attributes of the table node, which say where its figures came from."""

_LAA = Style("LAA-950", (0, 90, 255), terminology(EMPHYSEMA, 0))


@dataclass(frozen=True)
class Outputs:
    volumeNode: Node
    segmentationNode: Node
    labelmapNode: Node
    tableNode: Node
    detection: Detection
    holesNode: Node
    lobesNode: Node | None


def fill_outputs(
    volume: Node,
    detection: Detection,
    segmentation: Node | None = None,
    labelmap: Node | None = None,
    table: Node | None = None,
    with_lobes: bool = True,
) -> Outputs:
    # The user can delete nodes while detection runs.
    if any(node and node.GetScene() is None for node in (volume, segmentation, labelmap, table)):
        raise EmphysemaSVMError("The volume or an output was removed, so nothing was written.")
    grid, classes = detection.scan.grid, detection.model.classes
    if not lies_on(volume, grid):
        raise EmphysemaSVMError("The CT was moved or resampled after detection. Detect again.")
    labels = grid.orient(np.zeros(grid.size[::-1], np.uint8))
    labels[detection.anatomy.box] = detection.emphysema.labels[detection.anatomy.box]

    fill = partial(fill_segments, volume, detection)
    styles = {name: style_of(name, label) for label, name in enumerate(classes, 1)}
    # After a correction the segments are the user's own, so they are not redrawn.
    if detection.uncorrected:
        segmentation = output(volume, nodes.SEGMENTATION, "vtkMRMLSegmentationNode", segmentation)
    else:
        segmentation = fill(nodes.SEGMENTATION, labels, styles, segmentation)
    holes = fill(nodes.HOLES, detection.emphysema.holes.view(np.uint8), {"holes": HOLES})
    anatomy, lobes = detection.anatomy, nodes.find_output(volume, nodes.LOBES)
    # Lobes that the user gave may be this very node, and the slider changes none.
    if anatomy.lobes is not None and anatomy.chest and with_lobes:
        styles = {name: lobe_style(name, k) for k, name in enumerate(anatomy.lobe_names, 1)}
        lobes = fill(nodes.LOBES, anatomy.lobes, styles)
    if nodes.find_output(volume, nodes.LAA) and (with_lobes or detection.uncorrected):
        fill_laa(volume, detection)  # The LAA mask is redrawn, since the lungs may have changed.
    labelmap = output(volume, nodes.LABELMAP, "vtkMRMLLabelMapVolumeNode", labelmap)
    fill_over(labelmap, labels, volume)
    _colour(labelmap, output(volume, "Emphysema colours", "vtkMRMLColorTableNode"), classes)
    table = output(volume, nodes.TABLE, "vtkMRMLTableNode", table)
    fill_table(table, *full_table(detection.findings))
    table.SetAttribute(MODEL_KEY, detection.model.name)
    table.SetAttribute(SENSITIVITY_KEY, f"{detection.emphysema.sensitivity:.2f}")
    write_summary(table, detection, slices_of(volume))
    return Outputs(volume, segmentation, labelmap, table, detection, holes, lobes)


def fill_laa(volume: Node, detection: Detection) -> Node:
    """The lung below -950 HU, as a segmentation of its own."""
    mask = detection.laa()
    return fill_segments(
        volume, detection, nodes.LAA, detection.scan.grid.to_array(mask), {"laa": _LAA}
    )


def fill_segments(
    volume: Node, detection: Detection, role: str, labels: Array, styles: dict[str, Style],
    chosen: Node | None = None,
) -> Node:  # fmt: skip
    node = output(volume, role, "vtkMRMLSegmentationNode", chosen)
    node.SetReferenceImageGeometryParameterFromVolumeNode(volume)
    layer = segment_layer(labels, detection.anatomy.box, slices_of(volume))
    fill_segmentation(node, layer, styles)
    return node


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
