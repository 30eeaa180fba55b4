"""The points that a user places on a volume's fissures."""

import slicer
import vtk

from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.reports.table import fissure_title
from EmphysemaSVMLib.scene import nodes
from EmphysemaSVMLib.scene.images import lps_of, slices_of
from EmphysemaSVMLib.scene.nodes import Node

_CLASS = "vtkMRMLMarkupsFiducialNode"


def adopt(volume: Node, node: Node) -> None:
    """Later runs on this volume then use these points too."""
    if not isinstance(node, slicer.vtkMRMLMarkupsNode):
        raise EmphysemaSVMError(f"Expected a markups node, not {type(node).__name__}.")
    nodes.give_role(node, nodes.POINTS, volume)


def points_of(volume: Node) -> dict[str, list[list[float]]]:
    """The fissure points by label, in the LPS millimetres of the volume's scan."""
    points: dict[str, list[list[float]]] = {}
    if (node := nodes.find_output(volume, nodes.POINTS)) is None:
        return points
    slices = slices_of(volume)
    parents = node.GetParentTransformNode(), volume.GetParentTransformNode()
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(*parents, to := vtk.vtkGeneralTransform())
    for index in range(node.GetNumberOfControlPoints()):
        if node.GetNthControlPointPositionStatus(index) == node.PositionDefined:
            ras_mm = to.TransformPoint(node.GetNthControlPointPosition(index))
            at = slices.true_point(lps_of(ras_mm))
            points.setdefault(node.GetNthControlPointLabel(index), []).append(at)
    return points


def start_placing(volume: Node, fissure: str) -> None:
    """Each click in a view adds a point, whose label names the fissure."""
    node = nodes.find_output(volume, nodes.POINTS) or nodes.output(volume, nodes.POINTS, _CLASS)
    node.CreateDefaultDisplayNodes()
    node.GetDisplayNode().SetPointLabelsVisibility(False)
    node.SetDisplayVisibility(True)
    label_next_points(volume, fissure)
    selection = volume.GetScene().GetNodeByID("vtkMRMLSelectionNodeSingleton")
    selection.SetReferenceActivePlaceNodeClassName(node.GetClassName())
    selection.SetActivePlaceNodeID(node.GetID())
    _interaction(volume).SwitchToPersistentPlaceMode()


def label_next_points(volume: Node | None, fissure: str) -> None:
    if node := nodes.find_output(volume, nodes.POINTS):
        node.SetControlPointLabelFormat(f"{fissure_title(fissure)} %d")


def stop_placing(volume: Node) -> None:
    _interaction(volume).SwitchToViewTransformMode()


def _interaction(volume: Node) -> Node:
    return volume.GetScene().GetNodeByID("vtkMRMLInteractionNodeSingleton")
