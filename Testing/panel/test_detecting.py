import numpy as np
import pytest
import SimpleITK as sitk
import slicer
import slicer.util

from EmphysemaSVMLib.emphysema.model import bundled_model
from EmphysemaSVMLib.reports.export import RESULTS
from EmphysemaSVMLib.reports.sentences import headline
from EmphysemaSVMLib.scene import nodes
from EmphysemaSVMLib.scene.nodes import find_output, segments_of
from Testing.panel.driving import (
    at_first_progress,
    choose,
    click,
    column,
    regions,
    settle,
    wait_until,
)
from Testing.scene.headless import add_volume, paint, save_and_reload


def labels(volume):
    return slicer.util.arrayFromVolume(find_output(volume, nodes.LABELMAP))


def lobes(phantom):
    """The two halves of one lung, and the other lung."""
    lower = np.arange(len(phantom.lungs))[:, None, None] < len(phantom.lungs) // 2
    first = phantom.lungs == 1
    masks = {"RLL": first & lower, "RUL": first & ~lower, "C": phantom.lungs == 2}
    images = {name: sitk.GetImageFromArray(mask.astype(np.uint8)) for name, mask in masks.items()}
    for image in images.values():
        image.CopyInformation(phantom.image)
    return images


def test_one_click_detects_in_the_loaded_ct_and_shows_it(ui, ct, scene, detection):
    layers = scene.AddNewNodeByClass("vtkMRMLSliceCompositeNode")
    assert ui.volumeSelector.currentNode() is ct
    click(ui.detectButton)
    assert np.array_equal(labels(ct), sitk.GetArrayFromImage(detection.labels))
    assert ui.headlineLabel.text == headline(detection.findings)
    share = detection.results["regions"]["both"]["emphysema_percent"]
    assert column(ui.resultsView, 0)[regions(ui).index("Both lungs")] == f"{share:.1f}"
    assert layers.GetBackgroundVolumeID() == ct.GetID()
    assert ct.GetDisplayNode().GetLevel() == -600
    assert not ui.progressRow.visible


def test_cancel_adds_nothing(ui, ct, scene, user):
    before = scene.GetNumberOfNodes()
    at_first_progress(ui, ui.cancelButton.click)
    click(ui.detectButton)
    assert ui.statusLabel.text.startswith("Cancelled")
    assert scene.GetNumberOfNodes() == before
    assert ui.detectButton.enabled and not user.messages


def test_a_scan_without_lungs_gets_a_plain_sentence(ui, user):
    add_volume(sitk.Image(64, 64, 8, sitk.sitkInt16) + 40)
    click(ui.detectButton)
    (message,) = user.messages
    assert message.endswith(".") and "unexpected" not in message


def test_the_slider_previews_and_then_updates_everything(ui, detected, scene, detection):
    layers = scene.AddNewNodeByClass("vtkMRMLSliceCompositeNode")
    scene.AddNewNodeByClass("vtkMRMLSliceNode").SetOrientationToAxial()
    ui.sensitivitySlider.value = 0.99
    assert layers.GetLabelVolumeID() == find_output(detected, nodes.LABELMAP).GetID()
    wait_until(lambda: layers.GetLabelVolumeID() is None)
    expected = detection.with_sensitivity(0.99)
    assert np.array_equal(labels(detected), sitk.GetArrayFromImage(expected.labels))
    assert ui.headlineLabel.text == headline(expected.findings) != headline(detection.findings)
    assert find_output(detected, nodes.SEGMENTATION).GetDisplayVisibility()


def test_own_lobes_get_a_row_each_and_can_be_unticked(ui, ct, phantom, user):
    ui.lungsSelector.setCurrentNode(paint(lobes(phantom)))
    assert column(ui.lungsTable, 1) == ["RLL", "RUL", "C"]
    click(ui.detectButton)
    table = find_output(ct, nodes.TABLE)
    titles = {table.GetCellText(row, 0) for row in range(table.GetNumberOfRows())}
    assert {"RLL", "RUL"} <= titles and "C" not in titles
    click(ui.lungsTable.cellWidget(0, 0))
    click(ui.lungsTable.cellWidget(1, 0))
    click(ui.detectButton)
    assert not labels(ct)[phantom.lungs != 2].any()
    click(ui.lungsTable.cellWidget(2, 0))
    assert not ui.detectButton.enabled and "Tick" in ui.detectHint.text
    assert not user.messages


def test_deleting_the_chosen_lungs_chooses_no_others(ui, ct, phantom, scene):
    own = paint(lobes(phantom))
    ui.lungsSelector.setCurrentNode(own)
    ui.examplesSelector.setCurrentNode(own)
    click(ui.detectButton)
    scene.RemoveNode(own)
    assert ui.lungsSelector.currentNode() is ui.examplesSelector.currentNode() is None


def test_a_region_without_lung_is_a_dash_and_copies_as_empty(ui, ct, phantom, scene, tmp_path):
    ui.lungsSelector.setCurrentNode(paint({"lung": lobes(phantom)["C"]}))
    click(ui.detectButton)
    save_and_reload(scene, tmp_path)
    click(ui.copyButton)
    assert "right not found" in ui.headlineLabel.text
    assert column(ui.resultsView, 0)[regions(ui).index("Right lung")] == "-"
    assert slicer.app.clipboard().text().splitlines()[2].startswith("Right lung\t\t")


def test_results_name_their_own_settings(ui, ct):
    ui.sensitivitySlider.value = 0.7
    click(ui.detectButton)
    choose(ui.modelCombo, "linear")
    assert ui.sourceLabel.text.splitlines()[-1] == f"{bundled_model().name}, at marking level 0.70."


def test_the_3d_view_comes_back_after_a_plot_and_follows_the_slider(ui, detected):
    layout, headline = slicer.app.layoutManager(), ui.headlineLabel.text
    layout.setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpPlotView)
    click(ui.surfaceButton)
    assert layout.layout == slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView
    ui.sensitivitySlider.value = 0.99
    wait_until(lambda: ui.headlineLabel.text != headline)
    segmentation = find_output(detected, nodes.SEGMENTATION).GetSegmentation()
    assert segmentation.ContainsRepresentation("Closed surface")


def test_one_cts_probability_is_not_left_over_the_next(ui, detected, phantom, scene):
    layers = scene.AddNewNodeByClass("vtkMRMLSliceCompositeNode")
    click(ui.probabilityButton)
    assert layers.GetForegroundVolumeID()
    ui.volumeSelector.setCurrentNode(add_volume(phantom.image, "Another"))
    click(ui.detectButton)
    assert layers.GetForegroundVolumeID() is None


def test_export_asks_before_replacing_and_copy_fills_the_clipboard(ui, detected, user, tmp_path):
    user.path = tmp_path
    click(ui.exportButton)
    files = [tmp_path / name for name in (RESULTS, "report.html", "labels.nrrd", "lungs.nrrd")]
    assert all(path.stat().st_size for path in files) and not user.messages
    written = files[0].stat().st_mtime_ns
    user.agrees = False
    click(ui.exportButton)
    assert files[0].stat().st_mtime_ns == written and len(user.messages) == 1
    files[0].write_text("mine")
    user.agrees = True
    click(ui.exportButton)
    assert files[0].read_text() == "mine" and RESULTS in str(user.messages[-1])
    click(ui.copyButton)
    rows = slicer.app.clipboard().text().splitlines()
    assert rows.index("") == 1 + find_output(detected, nodes.TABLE).GetNumberOfRows()
    assert ui.headlineLabel.text in rows and any(row.startswith(ui.gradeLabel.text) for row in rows)
    assert {*ui.flagsLabel.text.splitlines()} <= {*rows}


def test_overlay_surface_and_plots(ui, detected, user):
    for shown in (True, False):
        click(ui.probabilityButton)
        click(ui.surfaceButton)
        segmentation = find_output(detected, nodes.SEGMENTATION).GetSegmentation()
        assert segmentation.ContainsRepresentation("Closed surface") == shown
        assert (find_output(detected, nodes.PROBABILITY) is not None) == shown
        assert ui.volumeSelector.currentNode() is detected
    titles = set()
    for button in (ui.histogramButton, ui.profileButton):
        click(button)
        assert user.chart.GetNumberOfPlotSeriesNodes() == 2
        titles.add(user.chart.GetTitle())
    assert len(titles) == 2 and not user.messages


@pytest.mark.parametrize("kernel", ["linear", "polynomial"])
def test_each_kernel_shows_its_card(ui, kernel):
    assert kernel not in ui.cardText.plainText.lower()
    choose(ui.modelCombo, kernel)
    assert kernel in ui.cardText.plainText.lower()


def test_a_model_file_is_used_and_a_bad_one_explained(ui, ct, logic, tmp_path, monkeypatch):
    choose(ui.modelCombo, "Model file")
    assert ui.detectHint.text == "Choose a model file."
    (bad := tmp_path / "bad.esvm").write_text("not a model")
    for path in (bad, tmp_path / "missing.esvm", tmp_path):
        ui.modelPath.currentPath = str(path)
        assert not ui.detectButton.enabled and ui.detectHint.text
    bundled_model("linear").save(good := tmp_path / "good.esvm")
    ui.modelPath.currentPath = str(good)
    runs, detect = [], logic.detect
    monkeypatch.setattr(logic, "detect", lambda *a, **k: runs.append(detect(*a, **k)) or runs[0])
    click(ui.detectButton)
    assert runs[0].detection.model.detector.kernel.name == "linear"


def test_a_rerun_keeps_edited_segments(ui, detected, painted):
    node = paint({"normal": painted["normal"]}, find_output(detected, nodes.SEGMENTATION))
    settle()
    click(ui.detectButton)
    names = [segment.GetName() for segment in segments_of(node).values()]
    assert names.count("Normal lung (edited)") == names.count("Normal lung") == 1
