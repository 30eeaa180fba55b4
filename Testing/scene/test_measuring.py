import numpy as np
import pytest
import SimpleITK as sitk

from EmphysemaSVMLib import EmphysemaSVMError, chest_phantom
from EmphysemaSVMLib.scene.edits import labels_in
from EmphysemaSVMLib.scene.images import voxels
from EmphysemaSVMLib.scene.logic import EmphysemaSVMLogic
from EmphysemaSVMLib.scene.nodes import segments_of
from Testing.scene.headless import add_volume, erase_emphysema, paint

array = sitk.GetArrayFromImage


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


def test_the_logic_measures_edited_segments_and_leaves_them_alone(scene, phantom):
    logic, volume = EmphysemaSVMLogic(), add_volume(phantom.image)
    first = logic.detect(volume)
    assert logic.measure(volume).detection.findings.regions == first.detection.findings.regions
    node, names = first.segmentationNode, list(segments_of(first.segmentationNode))
    layer = voxels(node.GetBinaryLabelmapInternalRepresentation("normal"))
    layer[layer > 1] = 1
    measured = logic.measure(volume)
    assert measured.tableNode.GetTable().GetColumnByName("Emphysema (%)").GetValue(0) == 0
    assert measured.detection.emphysema.tiles is first.detection.emphysema.tiles
    assert list(segments_of(node)) == names
    logic.detect(volume)
    with pytest.raises(EmphysemaSVMError, match="two versions"):
        logic.measure(volume)


def test_edited_lobes_are_measured(scene):
    logic, volume = EmphysemaSVMLogic(), add_volume(chest_phantom().image)
    first = logic.detect(volume)
    lobes = array(first.detection.lobes)
    lobes[24:][lobes[24:] == 5] = 4
    grid = first.detection.scan.grid
    paint(
        {
            "left_upper": grid.to_image((lobes == 4).view("u1")),
            "left_lower": grid.to_image((lobes == 5).view("u1")),
        },
        first.lobesNode,
    )
    upper = logic.measure(volume).detection.findings.lobes["left_upper"]
    assert upper.volume_ml == pytest.approx((lobes == 4).sum() * grid.voxel_ml, rel=1e-3)


def test_slicers_default_segment_is_judged_by_what_it_covers(scene, phantom, detection):
    logic, volume = EmphysemaSVMLogic(), add_volume(phantom.image)
    measured = logic.measure(volume, paint({"Segment_1": detection.labels > 1})).detection
    assert measured.findings.regions == detection.findings.regions
