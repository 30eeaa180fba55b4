import numpy as np
import pytest
import SimpleITK as sitk
import slicer
import slicer.util
import vtk

from EmphysemaSVMLib import EmphysemaSVMError
from EmphysemaSVMLib.core.grid import on_grid
from EmphysemaSVMLib.reports.export import write_results
from EmphysemaSVMLib.scene.images import image_from_segment, image_from_volume, voxels
from EmphysemaSVMLib.scene.logic import EmphysemaSVMLogic
from Testing.scene.headless import add_volume, save_and_reload


def segment_names(node):
    segmentation = node.GetSegmentation()
    return [segmentation.GetSegment(key).GetName() for key in segmentation.GetSegmentIDs()]


def exported(segmentation, volume):
    """Slicer's own reading of where the segments lie."""
    labelmap = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLabelMapVolumeNode")
    ids = vtk.vtkStringArray()
    segmentation.GetSegmentation().GetSegmentIDs(ids)
    assert slicer.vtkSlicerSegmentationsModuleLogic.ExportSegmentsToLabelmapNode(
        segmentation, ids, labelmap, volume, slicer.vtkSegmentation.EXTENT_REFERENCE_GEOMETRY
    )
    return slicer.util.arrayFromVolume(labelmap)


def test_nodes_hold_what_the_library_finds(scene, phantom, detection):
    volume = add_volume(phantom.image)
    outputs = EmphysemaSVMLogic().detect(volume)
    labels = sitk.GetArrayFromImage(detection.labels)
    assert np.array_equal(slicer.util.arrayFromVolume(outputs.labelmapNode), labels)
    assert np.array_equal(exported(outputs.segmentationNode, volume), labels)
    column = outputs.tableNode.GetTable().GetColumnByName("Emphysema (%)")
    assert column.GetValue(0) == detection.results["regions"]["both"]["emphysema_percent"]


@pytest.mark.parametrize("orientation", ["RAI", "SRA"])
def test_nodes_keep_the_volumes_own_order(scene, phantom, orientation):
    volume = add_volume(sitk.DICOMOrient(phantom.image[9:, 5:, 2:], orientation))
    outputs = EmphysemaSVMLogic().detect(volume)
    labels = sitk.GetArrayFromImage(outputs.detection.labels)
    assert np.array_equal(slicer.util.arrayFromVolume(outputs.labelmapNode), labels)
    assert np.array_equal(exported(outputs.segmentationNode, volume), labels)


def test_tiles_are_not_drawn_on_a_volume_that_has_moved_since(scene, phantom):
    logic, volume = EmphysemaSVMLogic(), add_volume(phantom.image)
    outputs = logic.detect(volume)
    volume.SetOrigin(40, -25, 10)
    with pytest.raises(EmphysemaSVMError, match="Detect again"):
        logic.setSensitivity(outputs, 0.7)


def test_a_volume_that_slicer_loaded_has_the_geometry_that_itk_reads(scene, phantom, tmp_path):
    image = sitk.DICOMOrient(phantom.image, "SRA")
    sitk.WriteImage(image, tmp_path / "ct.nrrd")
    volumes = slicer.vtkSlicerVolumesLogic()
    volumes.SetMRMLScene(scene)
    node = volumes.AddArchetypeVolume(str(tmp_path / "ct.nrrd"), "CT")
    ours = sitk.DICOMOrient(image_from_volume(node), "LPS")
    assert ours.GetOrigin() == pytest.approx(phantom.image.GetOrigin())
    assert np.array_equal(
        sitk.GetArrayViewFromImage(ours), sitk.GetArrayViewFromImage(phantom.image)
    )


def test_results_follow_the_parent_transform(scene, phantom, detection):
    volume = add_volume(phantom.image)
    motion = vtk.vtkTransform()
    motion.Translate(40, -25, 10)
    motion.RotateZ(30)
    transform = scene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    transform.SetMatrixTransformToParent(motion.GetMatrix())
    volume.SetAndObserveTransformNodeID(transform.GetID())
    outputs = EmphysemaSVMLogic().detect(volume)
    assert outputs.labelmapNode.GetParentTransformNode() is transform
    labels = sitk.GetArrayViewFromImage(detection.labels)
    assert np.array_equal(exported(outputs.segmentationNode, volume), labels)


def test_running_again_adds_nothing_even_after_reloading(scene, phantom, tmp_path):
    first = EmphysemaSVMLogic().detect(add_volume(phantom.image))
    names, labels = segment_names(first.segmentationNode), first.detection.emphysema.labels
    save_and_reload(scene, tmp_path)
    volume, count = slicer.util.getNode("CT"), scene.GetNumberOfNodes()
    reloaded = slicer.util.getNode("Emphysema")
    normal = on_grid(image_from_segment(reloaded, "normal", volume), first.detection.scan.grid)
    assert np.array_equal(normal, labels == 1)
    again = EmphysemaSVMLogic().detect(volume)
    assert scene.GetNumberOfNodes() == count
    assert again.segmentationNode is reloaded
    assert segment_names(reloaded) == names


def test_a_rerun_keeps_what_the_user_edited_or_made(scene, phantom):
    volume = add_volume(phantom.image)
    node = EmphysemaSVMLogic().detect(volume).segmentationNode
    ours = segment_names(node)
    node.GetSegmentation().AddEmptySegment("mine", "Tumour")
    layer = voxels(node.GetBinaryLabelmapInternalRepresentation("normal"))
    layer[10][layer[10] == 1] = 0
    edited = np.count_nonzero(layer == 1)
    EmphysemaSVMLogic().detect(volume)
    assert segment_names(node) == ["Normal lung (edited)", "Tumour", *ours]
    kept = image_from_segment(node, "normal", volume)
    assert np.count_nonzero(sitk.GetArrayViewFromImage(kept)) == edited


def test_each_volume_has_its_own_results(scene, phantom):
    logic = EmphysemaSVMLogic()
    first, second = (logic.detect(add_volume(phantom.image)) for _ in range(2))
    assert first.segmentationNode is not second.segmentationNode


def test_a_failed_run_adds_no_node(scene):
    volume = add_volume(sitk.Image(64, 64, 8, sitk.sitkInt16) - 1000)
    count = scene.GetNumberOfNodes()
    with pytest.raises(EmphysemaSVMError, match=r"[Nn]o lungs"):
        EmphysemaSVMLogic().detect(volume)
    assert scene.GetNumberOfNodes() == count


def test_slicer_opens_the_segmentation_file(scene, phantom, detection, tmp_path):
    write_results(detection, tmp_path / "out")
    logic = slicer.vtkSlicerSegmentationsModuleLogic()
    logic.SetMRMLScene(scene)
    node = logic.LoadSegmentationFromFile(str(tmp_path / "out" / "emphysema.seg.nrrd"))
    assert segment_names(node)[0] == "Normal lung"
    assert "emphysema" in node.GetSegmentation().GetNthSegment(1).GetTerminology()
    labels = sitk.GetArrayViewFromImage(detection.labels)
    assert np.array_equal(exported(node, add_volume(phantom.image)), labels)
