import numpy as np
import pytest
import SimpleITK as sitk

from EmphysemaSVMLib.scene import nodes
from Testing.breaths import breathed
from Testing.panel.driving import choose, click, settle
from Testing.scene.headless import add_volume

TO_RAS = np.array([-1, -1, 1])


def test_a_breath_out_becomes_a_transform_segments_and_a_table(
    ui, user, small_clean, scene, tmp_path
):
    layers = scene.AddNewNodeByClass("vtkMRMLSliceCompositeNode")
    first = add_volume(small_clean.image, "In")
    settle()
    assert not ui.pairButton.enabled
    second = add_volume(breathed(small_clean.found, 0.3, scanner=()).image, "Out")
    settle()
    ui.volumeSelector.setCurrentNode(first)
    ui.secondSelector.setCurrentNode(second)
    choose(ui.pairCombo, "breath out")
    click(ui.pairButton)
    assert not user.messages and ui.pairTable.rowCount == 8 and not second.GetTransformNodeID()
    assert len(nodes.segments_of(nodes.find_output(first, nodes.TRAPPING))) == 4

    user.path = tmp_path
    click(ui.pairExportButton)
    field = sitk.DisplacementFieldTransform(
        sitk.ReadImage(tmp_path / "displacement.nrrd", sitk.sitkVectorFloat64)
    )
    point = np.array(
        small_clean.found.scan.grid.point_of(np.argwhere(small_clean.found.anatomy.sides)[9000])
    )
    ours = nodes.find_output(first, nodes.DISPLACEMENT).GetTransformFromParent()
    assert ours.TransformPoint(point * TO_RAS) == pytest.approx(
        field.TransformPoint(point) * TO_RAS, abs=0.3
    )
    ui.fadeSlider.value = 0.8
    settle()
    assert layers.GetForegroundVolumeID() == nodes.find_output(first, nodes.REGISTERED).GetID()

    choose(ui.pairCombo, "later")
    click(ui.pairButton)
    assert nodes.find_output(first, nodes.TRAPPING) is None and not user.messages
    assert nodes.find_output(first, nodes.DENSITY_CHANGE) and ui.pairFlagsLabel.text
