"""Showing a detection in the scene's views. Only MRML: it works with no window too."""

from collections.abc import Iterator

import numpy as np
import slicer
import slicer.util
import vtk
from scipy import ndimage

from EmphysemaSVMLib.core.arrays import Box, Floats
from EmphysemaSVMLib.scene import nodes
from EmphysemaSVMLib.scene.images import fill_volume, voxels
from EmphysemaSVMLib.scene.nodes import Node, find_output, output
from EmphysemaSVMLib.scene.outputs import Outputs

_LUNG_WINDOW, _LUNG_LEVEL = 1200, -600
_WORST_REGION_MM = 30
_SAMPLE_MM = 4
_ALIGNED = 0.999


def show(outputs: Outputs) -> None:
    """The segmentation over the CT in a lung window, with the views on the worst region."""
    volume = outputs.volumeNode
    volume.CreateDefaultDisplayNodes()
    volume.GetDisplayNode().SetAutoWindowLevel(False)
    volume.GetDisplayNode().SetWindowLevel(_LUNG_WINDOW, _LUNG_LEVEL)
    slicer.util.setSliceViewerLayers(background=volume, fit=True)
    for node in slicer.util.getNodesByClass("vtkMRMLSegmentationNode"):
        if any(nodes.has_role(node, role) for role in nodes.RESULTS):  # not another CT's result
            node.SetDisplayVisibility(
                node in (outputs.segmentationNode, outputs.holesNode, outputs.lobesNode)
            )
    for node in slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode"):
        if nodes.has_role(node, nodes.PROBABILITY):  # of an earlier run, or of another CT
            node.GetScene().RemoveNode(node)
    outputs.segmentationNode.GetDisplayNode().SetVisibility2DFill(True)
    jump_to_worst(outputs)


def show_for_painting(volume: Node) -> None:
    """The result as outlines, since examples are painted in the same colours."""
    if result := find_output(volume, nodes.SEGMENTATION):
        result.GetDisplayNode().SetVisibility2DFill(False)


def jump_to_worst(outputs: Outputs) -> None:
    volume = outputs.volumeNode
    position = _to_world(volume).TransformPoint(
        outputs.detection.scan.grid.index_of(_worst(outputs))
    )
    for view in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
        view.JumpSliceByOffsetting(*position)


def _worst(outputs: Outputs) -> tuple[int, ...]:
    """The emphysema voxel with the most emphysema around it, or else the middle of a lung."""
    spacing_mm = np.array(outputs.detection.scan.grid.spacing_mm)
    steps = np.maximum(np.rint(_SAMPLE_MM / spacing_mm), 1).astype(int)
    labels = outputs.detection.emphysema.labels[:: steps[0], :: steps[1], :: steps[2]]
    found = labels > (1 if labels.max() > 1 else 0)
    around = ndimage.gaussian_filter(
        found.astype(np.float32), _WORST_REGION_MM / 3 / (steps * spacing_mm)
    )
    return tuple(steps * np.unravel_index((around * found).argmax(), found.shape))


def show_probability(outputs: Outputs, visible: bool) -> None:
    """The node exists only while it is shown, since it is twice the size of the CT."""
    volume = outputs.volumeNode
    if not visible:
        if node := find_output(volume, nodes.PROBABILITY):
            volume.GetScene().RemoveNode(node)
        return
    node = output(volume, nodes.PROBABILITY, "vtkMRMLScalarVolumeNode")
    node.CreateDefaultDisplayNodes()
    display = node.GetDisplayNode()
    display.SetAutoWindowLevel(False)
    fill_volume(node, outputs.detection.probability)
    display.SetWindowLevelMinMax(0, 1)
    display.SetThreshold(0.05, 1.01)
    display.SetApplyThreshold(True)
    display.SetAndObserveColorNodeID("vtkMRMLColorTableNodeFileInferno.txt")
    slicer.util.setSliceViewerLayers(foreground=node, foregroundOpacity=0.5)


def show_in_3d(segmentation: Node, visible: bool) -> None:
    if not visible:
        segmentation.RemoveClosedSurfaceRepresentation()
        return
    # Surface nets with their own smoothing take a fraction of the default method's time.
    segmentation.GetSegmentation().SetConversionParameter("Conversion method", "1")
    segmentation.GetSegmentation().SetConversionParameter("SurfaceNets smoothing", "1")
    segmentation.CreateClosedSurfaceRepresentation()


def has_3d_view() -> bool:
    return any(view.IsMappedInLayout() for view in slicer.util.getNodesByClass("vtkMRMLViewNode"))


def preview(outputs: Outputs, sensitivity: float) -> None:
    """Relabel only the slices on view, and show them in place of the segments."""
    labelmap, detection = outputs.labelmapNode, outputs.detection
    labels = detection.scan.grid.orient(voxels(labelmap.GetImageData()))
    for box in visible_planes(outputs):
        detection.emphysema.fill(labels, 1 - sensitivity, box)
    labelmap.GetImageData().Modified()
    outputs.segmentationNode.SetDisplayVisibility(False)
    slicer.util.setSliceViewerLayers(label=labelmap, labelOpacity=0.5)


def end_preview(outputs: Outputs) -> None:
    slicer.util.setSliceViewerLayers(label=None)
    outputs.segmentationNode.SetDisplayVisibility(True)


def visible_planes(outputs: Outputs) -> Iterator[Box]:
    """The planes of the lungs that slice views show. An oblique view has none."""
    grid, lungs = outputs.detection.scan.grid, outputs.detection.anatomy.box
    to_index = _to_world(outputs.volumeNode).GetInverse()
    for view in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
        to_ras = slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())[:3]
        points = to_ras[:, 3] + [np.zeros(3), to_ras[:, 0], to_ras[:, 1]]
        centre, *ends = (grid.voxel_of(to_index.TransformPoint(*point)) for point in points)
        normal: Floats = np.abs(np.cross(ends[0] - centre, ends[1] - centre))
        axis = int(normal.argmax())
        index = round(centre[axis])
        if (
            normal[axis] > _ALIGNED * np.linalg.norm(normal)
            and lungs[axis].start <= index < lungs[axis].stop
        ):
            yield (*lungs[:axis], slice(index, index + 1), *lungs[axis + 1 :])


def _to_world(volume: Node) -> vtk.vtkGeneralTransform:
    """From IJK."""
    transform = vtk.vtkGeneralTransform()
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(
        volume.GetParentTransformNode(), None, transform
    )
    volume.GetIJKToRASMatrix(matrix := vtk.vtkMatrix4x4())
    transform.PreMultiply()
    transform.Concatenate(matrix)
    return transform
