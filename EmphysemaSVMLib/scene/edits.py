"""What a user has edited in a volume's results."""

from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk
import slicer.util
import vtk

from EmphysemaSVMLib.core.classes import describe
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.segments import Labels
from EmphysemaSVMLib.scene import nodes
from EmphysemaSVMLib.scene.images import ijk_to_ras, image_from_segment, slices_of, voxels
from EmphysemaSVMLib.scene.nodes import Node, find_output, segments_of
from EmphysemaSVMLib.scene.segments import is_untouched_result


def segmentation_of(volume: Node, chosen: Node | None) -> Node:
    if (node := chosen or find_output(volume, nodes.SEGMENTATION)) is None:
        raise EmphysemaSVMError("There are no segments to measure. Detect emphysema first.")
    return node


def edited_lobes(volume: Node) -> Node | None:
    node = find_output(volume, nodes.LOBES)
    return None if all(map(is_untouched_result, segments_of(node).values())) else node


def drop_stale_lobes(volume: Node, lungs: Node | None) -> None:
    """For a run that drew no lobes: an earlier run's must not pass for its own."""
    node = find_output(volume, nodes.LOBES)
    if node and node is not lungs and not edited_lobes(volume):
        volume.GetScene().RemoveNode(node)


def labels_in(node: Node, volume: Node, classes: Sequence[str]) -> Labels:
    if (shared := _shared_layer(node, volume, classes)) is not None:
        return shared
    names = {key: segment.GetName() for key, segment in segments_of(node).items()}
    return Labels(names, lambda key, _: image_from_segment(node, key, volume))


def _shared_layer(node: Node, volume: Node, classes: Sequence[str]) -> Labels | None:
    """Segments that still share our layer are read at once, in a fraction of the time."""
    segments, slices = segments_of(node).values(), slices_of(volume)
    grid = slices.own
    layer, *others = {s.GetRepresentation("Binary labelmap") for s in segments} or {None}
    ours = [(label, describe(name, label).title) for label, name in enumerate(classes, 1)]
    if (
        layer is None
        or others
        or layer.IsEmpty()
        or [(segment.GetLabelValue(), segment.GetName()) for segment in segments] != ours
        or node.GetParentTransformNode() is not volume.GetParentTransformNode()
    ):
        return None
    layer.GetImageToWorldMatrix(matrix := vtk.vtkMatrix4x4())
    first, last = np.reshape(layer.GetExtent(), (3, 2)).T
    aligned = np.allclose(*map(slicer.util.arrayFromVTKMatrix, (matrix, ijk_to_ras(grid))))
    if not aligned or first.min() < 0 or (last >= grid.size).any():
        return None
    stored = np.zeros(grid.size[::-1], np.uint8)
    stored[tuple(map(slice, first, last + 1))[::-1]] = voxels(layer)
    image = slices.true.place(sitk.GetImageFromArray(slices.to_true(stored)))
    return Labels({}, lambda *_: image, image, {str(k): name for k, name in enumerate(classes, 1)})
