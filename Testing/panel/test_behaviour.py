import pytest
from PyQt5 import QtWidgets

from EmphysemaSVMLib.scene import nodes
from Testing.panel.driving import at_first_progress, choose, click, column, settle
from Testing.scene.headless import add_volume, save_and_reload

INPUTS = (
    *("QPushButton", "QCheckBox", "QComboBox", "QAbstractSpinBox", "QTableView"),
    *("ctkSliderWidget", "ctkPathLineEdit", "qMRMLNodeComboBox"),
)


def inputs(ui):
    """The form's own, without the parts of CTK's widgets."""
    return {
        name: widget
        for name, widget in vars(ui).items()
        if name[0].islower() and any(map(widget.inherits, INPUTS))
    }


def test_every_input_has_a_tooltip(ui, detected):
    assert len(inputs(ui)) > 40
    assert [name for name, widget in inputs(ui).items() if not widget.toolTip] == []


def test_disabled_buttons_say_why_and_get_their_tooltip_back(ui, phantom):
    reasons = {
        "detectButton": "Load a chest CT",
        "exportButton": "Detect emphysema",
        "addStudyButton": "Load a chest CT",
        "trainButton": "Add a study",
        "useModelButton": "Train a model",
        "removeStudyButton": "Select a study",
    }
    for name, reason in reasons.items():
        assert not getattr(ui, name).enabled and getattr(ui, name).toolTip.startswith(reason)
    add_volume(phantom.image)
    settle()
    assert ui.detectButton.enabled and not ui.detectButton.toolTip.startswith("Load")


def test_settings_and_results_come_back_with_the_scene(ui, detected, phantom, scene, tmp_path):
    add_volume(phantom.image, "Another")
    choose(ui.modelCombo, "linear")
    ui.overlapSlider.value, ui.foldsCount.value, ui.sgldmCheck.checked = 0.25, 7, True
    ui.modelPath.currentPath = path = '/a b/"c";d:e|é%20.esvm'
    headline = ui.headlineLabel.text
    save_and_reload(scene, tmp_path)
    settle()
    assert ui.volumeSelector.currentNode().GetName() == "CT"
    assert (ui.overlapSlider.value, ui.foldsCount.value, ui.sgldmCheck.checked) == (0.25, 7, True)
    assert "linear" in ui.modelCombo.currentText and ui.modelPath.currentPath == path
    assert ui.headlineLabel.text == headline
    assert ui.copyButton.enabled and "again" in ui.exportButton.toolTip
    scene.Clear()
    settle()
    assert (ui.foldsCount.value, ui.headlineLabel.text) == (5, "No results yet.")


@pytest.mark.parametrize("mishap", ["close", "delete"])
def test_losing_the_ct_during_a_run_is_safe(ui, ct, scene, phantom, user, mishap):
    at_first_progress(ui, scene.Clear if mishap == "close" else lambda: scene.RemoveNode(ct))
    click(ui.detectButton)
    assert scene.GetNumberOfNodesByClass("vtkMRMLSegmentationNode") == 0
    assert not any("unexpected" in message for message in user.messages)
    add_volume(phantom.image)
    settle()
    assert ui.detectButton.enabled


def test_closing_the_scene_during_training_leaves_no_model(ui, studied, scene, logic, user):
    at_first_progress(ui, scene.Clear)
    click(ui.trainButton)
    assert logic.trainedModel is None and ui.studiesTable.rowCount == 0 and not user.messages


def test_quitting_slicer_stops_a_run(ui, ct):
    at_first_progress(ui, QtWidgets.QApplication.instance().lastWindowClosed.emit)
    click(ui.detectButton)
    assert ui.statusLabel.text.startswith("Cancelled")


def test_segments_chosen_for_one_ct_do_not_carry_over_to_the_next(ui, ct, phantom):
    click(ui.paintButton)
    examples = ui.examplesSelector.currentNode()
    ui.lungsSelector.setCurrentNode(examples)
    ui.volumeSelector.setCurrentNode(add_volume(phantom.image, "Another"))
    assert ui.examplesSelector.currentNode() is ui.lungsSelector.currentNode() is None
    ui.volumeSelector.setCurrentNode(ct)
    assert ui.examplesSelector.currentNode() is examples


def test_the_keyboard_stays_where_it_was_when_tiles_are_counted(ui, studied):
    choose(ui.startCombo, "scratch")
    ui.retrainSection.collapsed = ui.recipeSection.collapsed = False
    ui.tileCount.activateWindow()
    ui.tileCount.setFocus()
    settle()
    before, ui.tileCount.value = column(ui.classesTable, 2), 8
    settle()
    assert column(ui.classesTable, 2) != before and ui.tileCount.focus


def test_deleted_results_disable_their_buttons(ui, detected, scene):
    for role in (nodes.SEGMENTATION, nodes.TABLE):
        scene.RemoveNode(nodes.find_output(detected, role))
    settle()
    assert not (ui.copyButton.enabled or ui.surfaceButton.enabled or ui.exportButton.enabled)


def test_it_works_with_no_main_window(ui, ct, user, caplog):
    user.has_main_window = False
    for button in (ui.detectButton, ui.surfaceButton, ui.paintButton):
        click(button)
    assert "%" in ui.headlineLabel.text and ui.examplesSelector.currentNode()
    assert not [record for record in caplog.records if record.levelname == "ERROR"]
