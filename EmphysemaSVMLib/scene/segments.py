"""Our segments in a segmentation node. What the user made or changed is never replaced."""

import zlib
from collections.abc import Mapping

import numpy as np
import slicer
import vtk

from EmphysemaSVMLib.core.classes import RESULT_TAG
from EmphysemaSVMLib.core.morphology import bounding_box
from EmphysemaSVMLib.reports.segments import Style
from EmphysemaSVMLib.scene.images import voxels
from EmphysemaSVMLib.scene.nodes import Node, segments_of

_LABELMAP = "Binary labelmap"
_CHECKSUM_TAG = "EmphysemaSVM.Checksum"


def fill_segmentation(node: Node, layer: vtk.vtkImageData, segments: Mapping[str, Style]) -> None:
    """Replace our untouched segments with these, by ID. They are labels 1, 2… of `layer`."""
    segmentation = node.GetSegmentation()
    node.CreateDefaultDisplayNodes()
    display = node.GetDisplayNode()
    with slicer.util.NodeModify(node):
        earlier = _withdraw(node)
        for label, (name, style) in enumerate(segments.items(), 1):
            segment = new_segment(style)
            segment.SetLabelValue(label)
            segment.AddRepresentation(_LABELMAP, layer)
            segment.SetTag(RESULT_TAG, "1")
            segment.SetTag(_CHECKSUM_TAG, _checksum(segment))
            identifier = name
            while segmentation.GetSegment(identifier):
                identifier += "+"
            segmentation.AddSegment(segment, identifier)
            display.SetSegmentVisibility(identifier, earlier.get(segment.GetName(), True))
            if not style.filled:
                display.SetSegmentVisibility2DFill(identifier, False)
                display.SetSegmentOpacity3D(identifier, 0.12)


def new_segment(style: Style) -> Node:
    segment = slicer.vtkSegment()
    segment.SetName(style.title)
    segment.SetColor([channel / 255 for channel in style.colour])
    segment.SetTerminology(style.terminology)
    return segment


def is_untouched_result(segment: Node) -> bool:
    checksum = vtk.reference("")
    return bool(segment.GetTag(_CHECKSUM_TAG, checksum)) and str(checksum) == _checksum(segment)


def is_as_drawn(node: Node, count: int) -> bool:
    """Whether all `count` segments of the last run are still there, and untouched."""
    ours = [segment for segment in segments_of(node).values() if segment.HasTag(_CHECKSUM_TAG)]
    return len(ours) == count and all(map(is_untouched_result, ours))


def _withdraw(node: Node) -> dict[str, bool]:
    """Remove our untouched segments, and return whether each was visible. Hand over the rest."""
    segmentation, visible = node.GetSegmentation(), {}
    segments = segments_of(node)
    untouched = [key for key, segment in segments.items() if is_untouched_result(segment)]
    for key, segment in segments.items():
        if key in untouched:
            visible[segment.GetName()] = bool(node.GetDisplayNode().GetSegmentVisibility(key))
            segmentation.RemoveSegment(key)
        elif segment.HasTag(_CHECKSUM_TAG):
            segment.RemoveTag(_CHECKSUM_TAG)
            segment.SetName(f"{segment.GetName()} (edited)")
    return visible


def _checksum(segment: Node) -> str:
    """A checksum of the name and voxels. It ignores extent and layer, which saving may change."""
    checksum, layer = zlib.crc32(segment.GetName().encode()), segment.GetRepresentation(_LABELMAP)
    label, corners = segment.GetLabelValue(), []
    # This goes slice by slice, since allocating a mask of the whole layer is slower than reading.
    for index, plane in enumerate(voxels(layer) if layer and not layer.IsEmpty() else ()):
        if (mask := plane == label).any():
            rows, columns = bounding_box(mask, (0, 0))
            corners.append((index, rows.start, columns.start))
            checksum = zlib.crc32(np.packbits(mask[rows, columns]).data, checksum)
    return f"{zlib.crc32(np.diff(np.array(corners, '<i4'), axis=0).tobytes(), checksum):08x}"
