import pytest
import slicer.util

from EmphysemaSVMLib.emphysema.model import load_model
from EmphysemaSVMLib.scene.examples import suggest_classes
from Testing.panel.driving import at_first_progress, choose, click, column, settle
from Testing.scene.headless import add_volume, paint, save_and_reload


def test_segments_are_created_once_and_opened_in_the_editor(ui, ct, user):
    click(ui.paintButton)
    click(ui.paintButton)
    node, editor = ui.examplesSelector.currentNode(), slicer.util.getModuleWidget("SegmentEditor")
    assert list(suggest_classes(node).values()) == ["normal", "emphysema"]
    assert user.module == "SegmentEditor"
    assert editor.editor.segmentationNode() is node and editor.editor.sourceVolumeNode() is ct
    click(ui.addStudyButton)
    (message,) = user.messages
    assert "unexpected" not in message


def test_classes_are_assigned_and_their_tiles_counted(ui, ct, painted, user):
    node = paint({"normal": painted["normal"], "Segment_2": painted["emphysema"]})
    ui.examplesSelector.setCurrentNode(node)
    ui.retrainSection.collapsed = False
    settle()
    assert column(ui.classesTable, 2)[1] == ""
    choose(ui.classesTable.cellWidget(1, 1), "emphysema")
    assert suggest_classes(node)["Segment_2"] == "emphysema"
    assert all(int(count) > 0 for count in column(ui.classesTable, 2))
    assert not user.messages


def test_the_set_is_saved_pruned_and_opened(ui, studied, logic, user, tmp_path):
    regions = len(logic.trainingSet.regions)
    user.path = tmp_path / "examples.esvmset"
    click(ui.saveSetButton)
    ui.studiesTable.selectRow(0)
    click(ui.removeStudyButton)
    assert ui.studiesTable.rowCount == 0 and not ui.trainButton.enabled
    click(ui.openSetButton)
    assert ui.studiesTable.rowCount == 1 and len(logic.trainingSet.regions) == regions


def test_a_trained_model_is_used_saved_and_kept_with_the_scene(
    ui, studied, logic, user, scene, tmp_path
):
    click(ui.trainButton)
    assert not user.messages
    assert ui.accuracyPlot.pixmap.width() > 200
    trained = logic.trainedModel.to_bytes()
    click(ui.useModelButton)
    assert ui.cardText.plainText == ui.scoresText.plainText != ""
    user.path = tmp_path / "mine.esvm"
    click(ui.saveModelButton)
    assert load_model(user.path).to_bytes() == trained
    save_and_reload(scene, tmp_path)
    settle()
    assert logic.trainedModel.to_bytes() == trained
    assert ui.modelCombo.currentText == "Trained in this scene" and ui.studiesTable.rowCount == 1
    click(ui.detectButton)
    assert "%" in ui.headlineLabel.text and not user.messages


def test_fixed_values_reach_the_model(ui, studied, logic, user):
    choose(ui.startCombo, "scratch")
    choose(ui.kernelCombo, "Polynomial")
    choose(ui.searchCombo, "Fixed")
    ui.degreeCount.value, ui.levelsCount.value = 2, 8
    click(ui.trainButton)
    assert not user.messages
    model = logic.trainedModel
    assert (model.detector.kernel.degree, model.method.grey_levels) == (2, 8)


def test_cancelled_training_leaves_no_model(ui, studied, logic):
    at_first_progress(ui, ui.cancelButton.click)
    click(ui.trainButton)
    assert ui.statusLabel.text.startswith("Cancelled") and logic.trainedModel is None


def test_cancel_is_the_only_button_in_a_run_and_sits_under_its_section(ui, studied):
    layout, seen = ui.sections.layout(), []

    def look():
        seen.append(layout.indexOf(ui.progressRow) - layout.indexOf(ui.retrainSection))
        seen.extend(each.enabled for each in (ui.cancelButton, ui.trainButton, ui.detectButton))
        ui.cancelButton.click()

    at_first_progress(ui, look)
    click(ui.trainButton)
    assert seen == [1, True, False, False]


def test_the_comparison_has_nine_rows(ui, studied, user):
    ui.foldsCount.value = 2
    click(ui.compareButton)
    assert not user.messages
    assert len(set(zip(*(column(ui.comparisonTable, i) for i in (0, 1)), strict=True))) == 9


def test_declining_the_packages_leaves_detection_working(ui, studied, logic, user):
    user.has_packages = user.agrees = False
    click(ui.trainButton)
    assert len(user.install_requests) == 1 and logic.trainedModel is None
    assert "Detection works without them" in user.messages.pop()
    click(ui.detectButton)
    assert "%" in ui.headlineLabel.text and not user.messages


@pytest.mark.parametrize(
    ("kernel", "search", "expected"),
    [
        ("RBF", "Quick", set()),
        ("RBF", "Fixed", {"cNumber", "sigmaNumber"}),
        ("Linear", "Fixed", {"cNumber"}),
        ("Polynomial", "Fixed", {"cNumber", "gammaNumber", "deltaNumber", "degreeCount"}),
    ],
)
def test_only_the_parameters_that_apply_are_enabled(ui, kernel, search, expected):
    choose(ui.kernelCombo, kernel)
    choose(ui.searchCombo, search)
    names = ("cNumber", "sigmaNumber", "gammaNumber", "deltaNumber", "degreeCount")
    assert {name for name in names if getattr(ui, name).enabled} == expected


def test_the_form_starts_as_the_default_preset_and_the_papers_frees_the_features(ui):
    def form():
        checks = [box.checked for name, box in vars(ui).items() if name.endswith("Check")]
        counts = [box.value for box in (ui.tileCount, ui.levelsCount, ui.foldsCount)]
        return checks, counts, ui.startCombo.currentIndex, ui.searchCombo.currentIndex

    start = form()
    assert not ui.tileCount.enabled
    choose(ui.presetCombo, "paper")
    assert ui.tileCount.enabled and form() != start
    choose(ui.presetCombo, "Default")
    assert form() == start


def test_studies_can_be_told_apart_without_names(ui, studied, logic, phantom):
    other = add_volume(phantom.image + 12, "Doe^Jane")
    ui.volumeSelector.setCurrentNode(other)
    ui.examplesSelector.setCurrentNode(studied)
    click(ui.addStudyButton)
    first, second = (study.study[:6] for study in logic.trainingSet.studies())
    assert column(ui.studiesTable, 0) == [first, f"{second}\nthis CT"]
    assert len(set(scans := column(ui.studiesTable, 2))) == 2 and "1.00×1.00" in scans[0]
    assert not any("Doe" in text for k in range(4) for text in column(ui.studiesTable, k))
    ui.studiesTable.selectRow(0)
    click(ui.removeStudyButton)
    assert column(ui.studiesTable, 0) == [f"{second}\nthis CT"]
