"""Showing a detection in the scene's views. Only MRML: it works with no window too."""

from collections.abc import Iterator, Sequence

import numpy as np
import slicer
import slicer.util
import vtk

from EmphysemaSVMLib.core.arrays import Box, Floats
from EmphysemaSVMLib.core.classes import Colour
from EmphysemaSVMLib.reports.table import region_title
from EmphysemaSVMLib.scene import nodes
from EmphysemaSVMLib.scene.images import fill_over, slices_of, voxels
from EmphysemaSVMLib.scene.nodes import Node, find_output, output, segments_of
from EmphysemaSVMLib.scene.outputs import Outputs
from EmphysemaSVMLib.scene.summary import summary_of

_LUNG_WINDOW, _LUNG_LEVEL = 1200, -600
_ALIGNED = 0.999


def show(outputs: Outputs, narrow: bool = False) -> None:
    """The segmentation over the CT in a lung window, with the views on the worst region."""
    volume = outputs.volumeNode
    set_window(volume, narrow)
    _remove_probabilities(but_of=None)
    _bring_up(volume)
    show_marking(volume)
    jump_to_worst(outputs)


def _remove_probabilities(but_of: Node | None) -> None:
    kept = find_output(but_of, nodes.PROBABILITY)
    for node in slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode"):
        if nodes.has_role(node, nodes.PROBABILITY) and node is not kept:
            node.GetScene().RemoveNode(node)


def _bring_up(volume: Node) -> None:
    """This CT with its own results, and no other CT's."""
    slicer.util.setSliceViewerLayers(background=volume, fit=True)
    for layers in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode"):
        over = volume.GetScene().GetNodeByID(layers.GetForegroundVolumeID() or "")
        if over and nodes.has_role(over, nodes.REGISTERED):
            layers.SetForegroundVolumeID(None)
    for role in (nodes.TRAPPING, nodes.NEW_HOLES):
        if node := find_output(volume, role):
            node.SetDisplayVisibility(False)
    for node in _shown_of_others(volume):
        node.SetDisplayVisibility(False)
    for role in (nodes.SEGMENTATION, nodes.HOLES, nodes.LOBES):
        if node := find_output(volume, role):
            node.SetDisplayVisibility(True)


def _shown_of_others(volume: Node) -> list[Node]:
    own = [find_output(volume, role) for role in nodes.RESULTS]
    return [
        node
        for node in slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
        if any(nodes.has_role(node, role) for role in nodes.RESULTS)
        and node not in own
        and node.GetDisplayVisibility()
    ]


def ensure_in_view(volume: Node) -> None:
    """Changes nothing if the CT is on view already, with no other's results over it."""
    layers = slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")
    shown = any(own.GetBackgroundVolumeID() == volume.GetID() for own in layers)
    if not shown or _shown_of_others(volume):
        _remove_probabilities(but_of=volume)
        _bring_up(volume)


def show_marking(volume: Node) -> None:
    """Show the marking, filled unless LAA-950 is shown for comparison."""
    for role in (nodes.SEGMENTATION, nodes.HOLES):
        if node := find_output(volume, role):
            node.SetDisplayVisibility(True)
            node.GetDisplayNode().SetVisibility2DFill(not shows_laa(volume))


def shows_laa(volume: Node | None) -> bool:
    node = find_output(volume, nodes.LAA)
    return bool(node and node.GetDisplayVisibility())


def show_laa(volume: Node, visible: bool) -> None:
    if node := find_output(volume, nodes.LAA):
        node.SetDisplayVisibility(visible)
        # The mask is mostly single voxels, which outlines would only clutter.
        node.GetDisplayNode().SetVisibility2DOutline(False)
        node.GetDisplayNode().SetVisibility3D(False)
    show_marking(volume)


def show_for_editing(volume: Node) -> None:
    """Without the holes, which would stay in view where emphysema is erased."""
    ensure_in_view(volume)
    show_laa(volume, False)
    if holes := find_output(volume, nodes.HOLES):
        holes.SetDisplayVisibility(False)


def show_for_painting(volume: Node) -> None:
    """The result as outlines, since examples are painted in the same colours."""
    show_for_editing(volume)
    if result := find_output(volume, nodes.SEGMENTATION):
        result.GetDisplayNode().SetVisibility2DFill(False)


def legend(volume: Node) -> Iterator[tuple[str, Colour, bool]]:
    """The name and colour of each marking on view, and whether it is filled."""
    for role in (nodes.SEGMENTATION, nodes.HOLES, nodes.LAA, nodes.TRAPPING, nodes.NEW_HOLES):
        node = find_output(volume, role)
        if node and (display := node.GetDisplayNode()) and display.GetVisibility():
            for key, segment in segments_of(node).items():
                if display.GetSegmentVisibility(key):
                    red, green, blue = (round(255 * channel) for channel in segment.GetColor())
                    fill = display.GetVisibility2DFill() and display.GetSegmentVisibility2DFill(key)
                    yield segment.GetName(), (red, green, blue), bool(fill)


def set_window(volume: Node, narrow: bool) -> None:
    volume.CreateDefaultDisplayNodes()
    display = volume.GetDisplayNode()
    display.SetAutoWindowLevel(False)
    if narrow and (window_hu := summary_of(volume).narrow_window_hu):
        display.SetWindowLevelMinMax(*window_hu)
    else:
        display.SetWindowLevel(_LUNG_WINDOW, _LUNG_LEVEL)


def has_window(volume: Node | None, window_hu: Sequence[float] | None) -> bool:
    display = volume and volume.GetDisplayNode()
    if not (display and window_hu):
        return False
    return bool(np.allclose((display.GetWindowLevelMin(), display.GetWindowLevelMax()), window_hu))


def jump_to_worst(outputs: Outputs) -> None:
    if position := summary_of(outputs.volumeNode).places.get(region_title("both")):
        _jump(outputs.volumeNode, position, centred=False)


def go_to(volume: Node, position: Sequence[float], centred: bool = False) -> None:
    """`position` is in the volume's RAS, before any parent transform."""
    ensure_in_view(volume)
    _jump(volume, position, centred)


def _jump(volume: Node, position: Sequence[float], centred: bool) -> None:
    volume.TransformPointToWorld(position, world := [0.0, 0.0, 0.0])
    for view in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
        (view.JumpSliceByCentering if centred else view.JumpSliceByOffsetting)(*world)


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
    fill_over(node, outputs.detection.emphysema.probability(), volume)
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


def preview(outputs: Outputs, sensitivity: float) -> list[Node]:
    """Relabel only the slices on view, and show them in place of the segments that it returns.

    The lobes stay, since no sensitivity moves them.
    """
    labelmap, detection = outputs.labelmapNode, outputs.detection
    stored, slices = voxels(labelmap.GetImageData()), slices_of(outputs.volumeNode)
    labels = slices.true.orient(slices.to_true(stored))
    for box in [None] if slices.moved else visible_planes(outputs):
        detection.emphysema.fill(labels, 1 - sensitivity, box)
    if slices.moved:
        stored[:] = slices.to_own(labels)
    labelmap.GetImageData().Modified()
    slicer.util.setSliceViewerLayers(label=labelmap, labelOpacity=0.5)
    shown = [n for n in (outputs.segmentationNode, outputs.holesNode) if n.GetDisplayVisibility()]
    for node in shown:
        node.SetDisplayVisibility(False)
    return shown


def end_preview(hidden: Sequence[Node]) -> None:
    slicer.util.setSliceViewerLayers(label=None)
    for node in hidden:
        node.SetDisplayVisibility(True)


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
    """The transform from the volume's IJK indices to world coordinates."""
    transform = vtk.vtkGeneralTransform()
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(
        volume.GetParentTransformNode(), None, transform
    )
    volume.GetIJKToRASMatrix(matrix := vtk.vtkMatrix4x4())
    transform.PreMultiply()
    transform.Concatenate(matrix)
    return transform
