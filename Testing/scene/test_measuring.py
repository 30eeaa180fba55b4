import numpy as np
import pytest
import SimpleITK as sitk

from EmphysemaSVMLib import EmphysemaSVMError
from EmphysemaSVMLib.scene.edits import labels_in
from EmphysemaSVMLib.scene.logic import EmphysemaSVMLogic
from Testing.scene.headless import add_volume, erase_emphysema


def test_a_shared_layer_is_measured_as_its_segments_are(scene, phantom):
    logic, volume = EmphysemaSVMLogic(), add_volume(sitk.DICOMOrient(phantom.image, "SRA"))
    first = logic.detect(volume, sensitivity=0.7)
    node, classes = first.segmentationNode, first.detection.model.classes
    erase_emphysema(volume, slice(0, 60))
    assert not labels_in(node, volume, classes).names
    at_once = logic.measure(volume)
    node.GetSegmentation().SeparateSegmentLabelmap("paraseptal")
    assert labels_in(node, volume, classes).names
    one_by_one = logic.measure(volume).detection
    assert np.array_equal(at_once.detection.emphysema.labels, one_by_one.emphysema.labels)
    assert at_once.detection.results == one_by_one.results
    assert one_by_one.findings.correction.added_ml == 0 < one_by_one.findings.correction.removed_ml
    assert one_by_one.emphysema.sensitivity == 0.7
    with pytest.raises(EmphysemaSVMError, match="your corrections"):
        logic.setSensitivity(at_once, 0.5)
