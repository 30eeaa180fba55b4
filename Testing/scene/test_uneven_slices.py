"""A series with missing slices, loaded as Slicer's DICOMScalarVolumePlugin loads one."""

import highdicom as hd
import numpy as np
import pytest
import SimpleITK as sitk
import slicer
import slicer.util
import vtk

from EmphysemaSVMLib import chest_phantom, detect, read_ct, write_results
from EmphysemaSVMLib.scene import nodes, slab, views
from EmphysemaSVMLib.scene.logic import EmphysemaSVMLogic
from EmphysemaSVMLib.scene.summary import summary_of
from Testing.io.studies import save, slices_of
from Testing.scene.headless import add_volume, erase_emphysema, save_and_reload

KEPT = np.delete(np.arange(48), [8, 9, 10, 14])


def add_uneven(image):
    """Its slices are spread evenly, under a grid transform with a vector at each one's corners."""
    even = sitk.GetImageFromArray(sitk.GetArrayFromImage(image)[KEPT])
    *pixel_mm, slice_mm = image.GetSpacing()
    even.SetSpacing((*pixel_mm, step_mm := slice_mm * KEPT[-1] / (len(KEPT) - 1)))
    even.SetOrigin(image.GetOrigin())
    volume, grid = add_volume(even), vtk.vtkImageData()
    grid.SetOrigin(*volume.GetOrigin())
    grid.SetDimensions(2, 2, len(KEPT))
    grid.SetSpacing(*np.multiply(pixel_mm, image.GetSize()[:2]), step_mm)
    grid.AllocateScalars(vtk.VTK_DOUBLE, 3)
    volume.GetIJKToRASDirectionMatrix(directions := vtk.vtkMatrix4x4())
    transform = slicer.vtkOrientedGridTransform()
    transform.SetGridDirectionMatrix(directions)
    transform.SetDisplacementGridData(grid)
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLGridTransformNode")
    node.SetAndObserveTransformToParent(transform)
    shifts = slicer.util.arrayFromGridTransform(node)
    shifts[:] = 0
    shifts[..., 2] = (KEPT * slice_mm - np.arange(len(KEPT)) * step_mm)[:, None, None]
    volume.SetAndObserveTransformNodeID(node.GetID())
    return volume


def test_the_logic_gives_what_the_files_give(scene, tmp_path):
    image = chest_phantom((48, 128, 160), (5, 2, 2)).image
    files = save([each for k, each in enumerate(slices_of(image)) if k in KEPT], tmp_path / "ct")
    expected, logic = detect(read_ct(tmp_path / "ct")), EmphysemaSVMLogic()
    outputs = logic.detect(volume := add_uneven(image))
    labels = sitk.GetArrayFromImage(expected.labels)[KEPT]
    assert outputs.detection.findings.regions == expected.findings.regions
    assert np.array_equal(slicer.util.arrayFromVolume(outputs.labelmapNode), labels)
    assert outputs.labelmapNode.GetParentTransformNode() is volume.GetParentTransformNode()

    write_results(outputs.detection, tmp_path, dicom_sources=files)
    frames = hd.seg.segread(tmp_path / "emphysema.seg.dcm").get_pixels_by_source_instance(
        [file.stem for file in files], [1, 2, 3, 4], True, assert_missing_frames_are_empty=True
    )
    assert np.array_equal(frames, labels)

    volume.GetRASToIJKMatrix(to_index := vtk.vtkMatrix4x4())
    worst = to_index.MultiplyPoint([*summary_of(volume).places["Both lungs"], 1])
    assert labels[*np.rint(worst[2::-1]).astype(int)] > 1
    views.preview(outputs, 0.9)
    assert (slicer.util.arrayFromVolume(outputs.labelmapNode) > 1).sum() > (labels > 1).sum()

    save_and_reload(scene, tmp_path)
    volume = scene.GetFirstNodeByName("CT")
    assert logic.measure(volume).detection.percent == pytest.approx(expected.percent, abs=0.05)
    erase_emphysema(volume)
    nodes.find_output(volume, nodes.SEGMENTATION).GetSegmentation().SeparateSegmentLabelmap(
        "normal"
    )
    both = logic.measure(volume).detection.findings.regions["both"]
    assert (both.emphysema_ml, both.volume_ml) == (
        0,
        pytest.approx(expected.findings.regions["both"].volume_ml, rel=0.002),
    )


@pytest.mark.parametrize("slice_mm", [0.625, 1, 1.25, 2.5, 3, 5])
def test_the_thin_minip_reaches_across_5_mm(scene, slice_mm):
    image = sitk.Image(8, 8, 21, sitk.sitkInt16)
    image.SetSpacing((0.7, 0.7, slice_mm))
    logic = slicer.vtkMRMLSliceLogic()
    slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(scene)
    logic.SetMRMLScene(scene)
    view, volume = logic.AddSliceNode("Red"), add_volume(image)
    logic.GetSliceCompositeNode().SetBackgroundVolumeID(volume.GetID())
    logic.ResizeSliceNode(200, 200)
    slab.show_slab(volume, True)
    logic.UpdatePipeline()
    reslice = logic.GetBackgroundLayer().GetReslice()
    unit_mm = np.linalg.norm(slicer.util.arrayFromVTKMatrix(view.GetXYToRAS())[:3, 2])
    span_mm = (
        (reslice.GetSlabNumberOfSlices() - 1) * reslice.GetSlabSliceSpacingFraction() * unit_mm
    )
    assert 4 <= round(span_mm, 3) <= 5 and reslice.GetSlabNumberOfSlices() % 2
