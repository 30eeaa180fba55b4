"""Painted segments as training examples."""

from collections.abc import Mapping

import slicer
import vtk

from EmphysemaSVMLib.core.classes import EMPHYSEMA, NORMAL, RESULT_TAG, recognise
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.reports.segments import style_of
from EmphysemaSVMLib.scene import nodes
from EmphysemaSVMLib.scene.images import image_from_segment
from EmphysemaSVMLib.scene.nodes import Node, segments_of
from EmphysemaSVMLib.scene.segments import new_segment
from EmphysemaSVMLib.training.regions import Segment

STUDY_KEY = "EmphysemaSVM.Study"
"""An attribute of a volume: which study of the training set it became."""

_CLASS_TAG = "EmphysemaSVM.Class"
_UNUSED = "-"  # A dash marks an unused segment, since an empty tag would not survive saving.


def example_segments(volume: Node) -> Node:
    """The volume's segmentation to paint in, with a ready-named segment for each class."""
    node = nodes.output(volume, nodes.EXAMPLES, "vtkMRMLSegmentationNode")
    node.CreateDefaultDisplayNodes()
    node.SetReferenceImageGeometryParameterFromVolumeNode(volume)
    for label, name in enumerate((NORMAL, EMPHYSEMA), 1):
        if name not in suggest_classes(node).values():
            node.GetSegmentation().AddSegment(new_segment(style_of(name, label)))
    return node


def assign_class(segment: Node, tissue_class: str | None) -> None:
    """Kept on the segment, so that it is saved with it. None leaves the segment out."""
    segment.SetTag(_CLASS_TAG, tissue_class or _UNUSED)


def suggest_classes(node: Node | None) -> dict[str, str]:
    """Each segment's class, as assigned or else by name. A model's own results get none."""
    classes = {}
    for key, segment in segments_of(node).items():
        if segment.GetTag(_CLASS_TAG, assigned := vtk.reference("")):
            classes[key] = str(assigned)
        elif not segment.HasTag(RESULT_TAG):
            classes[key] = recognise(segment.GetName()) or _UNUSED
    return {key: name for key, name in classes.items() if name != _UNUSED}


def assigned_segments(node: Node, classes: Mapping[str, str], volume: Node) -> list[Segment]:
    if not classes:
        raise EmphysemaSVMError(
            'No segment has a class. Paint segments named "normal" and "emphysema", or assign some.'
        )
    masks = {key: image_from_segment(node, key, volume) for key in classes}
    return [Segment(segments_of(node)[key].GetName(), classes[key], masks[key]) for key in classes]


def patient_of(volume: Node) -> str:
    """What ties a volume to the patient's other studies, if it came from DICOM."""
    hierarchy = slicer.vtkMRMLSubjectHierarchyNode.GetSubjectHierarchyNode(volume.GetScene())
    item = hierarchy.GetItemByDataNode(volume)
    patient = item and hierarchy.GetItemAncestorAtLevel(item, "Patient")
    return hierarchy.GetItemUID(patient, "DICOM") if patient else ""
