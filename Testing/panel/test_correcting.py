import pytest
import slicer.util

from EmphysemaSVMLib.scene import nodes
from Testing.panel.driving import choose, click, settle, wait_until
from Testing.scene.headless import erase_emphysema, save_and_reload


def visible(volume, role):
    return bool(nodes.find_output(volume, role).GetDisplayVisibility())


def test_a_measured_correction_holds_the_slider_until_the_next_run(ui, detected, user):
    click(ui.editButton)
    editor = slicer.util.getModuleWidget("SegmentEditor").editor
    assert editor.segmentationNode() is nodes.find_output(detected, nodes.SEGMENTATION)
    assert not visible(detected, nodes.HOLES)
    erase_emphysema(detected)
    click(ui.measureButton)
    assert not user.messages and "0.0% of the lungs" in ui.headlineLabel.text
    assert "Corrected by the user" in ui.flagsLabel.text and visible(detected, nodes.HOLES)
    assert not ui.sensitivitySlider.enabled and "corrections" in ui.sensitivitySlider.toolTip
    click(ui.detectButton)
    assert ui.sensitivitySlider.enabled and "Corrected" not in ui.flagsLabel.text


@pytest.mark.parametrize("edit", ["paint", "delete"])
def test_the_slider_leaves_unmeasured_edits_alone(ui, detected, edit):
    node, headline = nodes.find_output(detected, nodes.SEGMENTATION), ui.headlineLabel.text
    if edit == "paint":
        erase_emphysema(detected)
    else:
        node.RemoveSegment("paraseptal")
    segments = nodes.segments_of(node)
    ui.sensitivitySlider.value = 0.9
    assert visible(detected, nodes.SEGMENTATION)
    wait_until(lambda: "corrections" in ui.statusLabel.text)
    assert ui.sensitivitySlider.value == 0.5 and ui.headlineLabel.text == headline
    assert nodes.segments_of(node) == segments


def test_a_correction_is_measured_from_the_run_that_drew_the_segments(
    ui, detected, scene, tmp_path
):
    save_and_reload(scene, tmp_path)
    settle()
    ui.sensitivitySlider.value, ui.overlapSlider.value = 0.95, 0.1
    choose(ui.modelCombo, "linear")
    assert not ui.measureButton.enabled and "Another model" in ui.measureButton.toolTip
    choose(ui.modelCombo, "Standard")
    click(ui.measureButton)
    assert "0.0 mL of emphysema added, 0.0 mL removed" in ui.flagsLabel.text
    assert ui.sensitivitySlider.value == 0.5


@pytest.mark.parametrize("holes", [True, False])
def test_the_preview_hides_the_holes_and_leaves_them_as_it_found_them(ui, detected, scene, holes):
    scene.AddNewNodeByClass("vtkMRMLSliceCompositeNode").SetBackgroundVolumeID(detected.GetID())
    nodes.find_output(detected, nodes.HOLES).SetDisplayVisibility(holes)
    for level in (0.8, 0.9):
        ui.sensitivitySlider.value = level
        assert not visible(detected, nodes.HOLES)
    wait_until(lambda: "0.90" in ui.sourceLabel.text)
    assert visible(detected, nodes.SEGMENTATION) and visible(detected, nodes.HOLES) == holes


def test_examples_are_painted_over_outlines_alone(ui, detected):
    click(ui.laaButton)
    click(ui.paintButton)
    assert not (visible(detected, nodes.HOLES) or visible(detected, nodes.LAA))
    assert "■" not in ui.legendLabel.text
