"""Segmentation nodes as the lung mask."""

import numpy as np
import pytest
import SimpleITK as sitk

from EmphysemaSVMLib import EmphysemaSVMError, chest_phantom, detect, read_lung_mask, write_results
from EmphysemaSVMLib.core.grid import Grid
from EmphysemaSVMLib.scene.logic import EmphysemaSVMLogic
from EmphysemaSVMLib.scene.nodes import segments_of
from Testing.scene.headless import add_volume, paint

array = sitk.GetArrayFromImage


def test_the_lobes_in_slicer_are_coded_and_serve_as_the_mask(scene):
    logic, volume = EmphysemaSVMLogic(), add_volume(chest_phantom().image)
    first = logic.detect(volume)
    segments = [*segments_of(first.lobesNode).values()]
    assert (
        segments[1].GetName() == "Right middle lobe" and "72481006" in segments[1].GetTerminology()
    )
    again = logic.detect(volume, lungsNode=first.lobesNode).detection
    assert np.array_equal(array(again.lobes), array(first.detection.lobes))
    assert again.results["fissures"].keys() == first.detection.results["fissures"].keys()


def test_our_own_result_is_its_whole_lung(scene, phantom, detection, tmp_path):
    write_results(detection, tmp_path / "out")
    logic, volume = EmphysemaSVMLogic(), add_volume(phantom.image)
    ours = logic.detect(volume).segmentationNode
    masks = (
        read_lung_mask(tmp_path / "out" / name) for name in ("emphysema.seg.nrrd", "labels.nrrd")
    )
    again = [detect(phantom.image, lung_mask=mask) for mask in masks]
    for found in (*again, logic.detect(volume, lungsNode=ours).detection):
        assert np.array_equal(array(found.labels), array(detection.labels))
    with pytest.raises(EmphysemaSVMError, match="do not fill the lungs"):
        logic.detect(volume, lungsNode=ours, lungSegmentIDs=["normal"])


def test_a_piece_of_a_mask_outside_the_body_is_left_out_and_said(scene, clean):
    mask, skin = clean.lungs.copy(), int(np.argmax(clean.hu[16, :, 128] > -300))
    mask[14:19, skin - 16 : skin - 8, 110:146] = 1
    expected, image = detect(clean.image, lung_mask=clean.found.lungs), clean.as_image(mask)
    outputs = EmphysemaSVMLogic().detect(
        add_volume(clean.image), lungsNode=paint({"Lungs": image > 0})
    )
    for found in (detect(clean.image, lung_mask=image), outputs.detection):
        assert found.findings.regions["both"] == expected.findings.regions["both"]
        assert found.results["left_out"][0].endswith("mL outside the body")


def test_training_in_slicer_takes_a_lung_mask(scene, phantom, painted):
    lungs = paint({"Left lung": Grid.of(phantom.image).to_image((phantom.lungs == 2).view("u1"))})
    logic, volume, examples = EmphysemaSVMLogic(), add_volume(phantom.image), paint(painted)
    assert len(logic.addStudy(volume, examples).regions) == 8
    with pytest.raises(EmphysemaSVMError, match='"emphysema" lies outside the lungs'):
        logic.addStudy(volume, examples, lungsNode=lungs)
