"""Painted segments as training examples."""

from collections.abc import Mapping

import slicer

from EmphysemaSVMLib.classes import recognise
from EmphysemaSVMLib.errors import EmphysemaSVMError
from EmphysemaSVMLib.results.segments import RESULT_TAG
from EmphysemaSVMLib.scene.images import Node, image_from_segment
from EmphysemaSVMLib.training.regions import Segment


def suggest_classes(node: Node) -> dict[str, str]:
    """By name. Results are left out: a model would learn nothing from its own answers."""
    segmentation = node.GetSegmentation()
    segments = {key: segmentation.GetSegment(key) for key in segmentation.GetSegmentIDs()}
    return {
        key: tissue_class
        for key, segment in segments.items()
        if not segment.HasTag(RESULT_TAG) and (tissue_class := recognise(segment.GetName()))
    }


def assigned_segments(node: Node, classes: Mapping[str, str], volume: Node) -> list[Segment]:
    if not classes:
        raise EmphysemaSVMError(
            'No segment has a class. Paint segments named "normal" and "emphysema", or assign some.'
        )
    masks = {key: image_from_segment(node, key, volume) for key in classes}
    return [
        Segment(node.GetSegmentation().GetSegment(key).GetName(), classes[key], mask)
        for key, mask in masks.items()
    ]


def patient_of(volume: Node) -> str:
    """What ties a volume to the patient's other studies, if it came from DICOM."""
    hierarchy = slicer.vtkMRMLSubjectHierarchyNode.GetSubjectHierarchyNode(volume.GetScene())
    item = hierarchy.GetItemByDataNode(volume)
    patient = item and hierarchy.GetItemAncestorAtLevel(item, "Patient")
    return hierarchy.GetItemUID(patient, "DICOM") if patient else ""
