"""Finding and making the nodes that belong to a volume."""

from typing import Any

import slicer.util

from EmphysemaSVMLib.core.errors import EmphysemaSVMError

Node = Any
"""An MRML node. VTK's wrappers carry no types."""

SEGMENTATION = "Emphysema"
HOLES = "Emphysema holes"
LOBES = "Lobes"
LAA = "LAA-950"
LABELMAP = "Emphysema labels"
TABLE = "Emphysema by region"
PROBABILITY = "Emphysema probability"
EXAMPLES = "Emphysema examples"
POINTS = "Fissure points"
DISPLACEMENT = "Displacement"
REGISTERED = "Second scan, registered"
TRAPPING = "Air trapping"
NEW_HOLES = "New holes"
DENSITY_CHANGE = "Density change"
PAIR_TABLE = "Two scans by region"
RESULTS = (SEGMENTATION, HOLES, LOBES, LAA, TRAPPING, NEW_HOLES)
DERIVED_VOLUMES = (PROBABILITY, REGISTERED, DENSITY_CHANGE)

_ROLE = "EmphysemaSVM.Role"
_SOURCE = "EmphysemaSVMSource"


def find_output(volume: Node | None, role: str) -> Node | None:
    """The node that last took `role` for this volume. The link survives saving the scene."""
    if volume is None or volume.GetScene() is None:
        return None
    return next(
        (
            node
            for node in slicer.util.getNodesByClass("vtkMRMLNode", volume.GetScene())
            if has_role(node, role) and node.GetNodeReference(_SOURCE) is volume
        ),
        None,
    )


def output(volume: Node, role: str, node_class: str, chosen: Node | None = None) -> Node:
    """The `chosen` node, or else the one that had this role before, or else a new one."""
    scene, node = volume.GetScene(), chosen or find_output(volume, role)
    if node is None:
        node = scene.AddNewNodeByClass(node_class, scene.GenerateUniqueName(role))
    give_role(node, role, volume)
    if node.IsA("vtkMRMLTransformableNode"):
        node.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
    return node


def give_role(node: Node, role: str, volume: Node) -> None:
    if (earlier := find_output(volume, role)) is not None:
        earlier.RemoveAttribute(_ROLE)
    node.SetAttribute(_ROLE, role)
    node.SetNodeReferenceID(_SOURCE, volume.GetID())


def has_role(node: Node, role: str) -> bool:
    return bool(node.GetAttribute(_ROLE) == role)


def segment_named(node: Node, segment_id: str) -> Node:
    if (segment := node.GetSegmentation().GetSegment(segment_id)) is None:
        raise EmphysemaSVMError(f'The segmentation has no segment with the ID "{segment_id}".')
    return segment


def segments_of(node: Node | None) -> dict[str, Node]:
    """The node's segments by their IDs."""
    if node is None:
        return {}
    if not isinstance(node, slicer.vtkMRMLSegmentationNode):
        raise EmphysemaSVMError(f"Expected a segmentation node, not {type(node).__name__}.")
    segmentation = node.GetSegmentation()
    return {key: segmentation.GetSegment(key) for key in segmentation.GetSegmentIDs()}
