import shutil

import pytest

from EmphysemaSVMLib.scene import nodes
from EmphysemaSVMLib.scene.outputs import MODEL_KEY, SENSITIVITY_KEY, fill_table
from Testing.panel.driving import choose, click, click_cell, column, headings, regions, settle
from Testing.real_data import ROOT
from Testing.scene.headless import save_and_reload

COLUMNS_0_1 = [
    *("Region", "Emphysema (%)", "Volume (mL)", "Emphysema (mL)", "LAA-950 (%)", "LAA-910 (%)"),
    *("Perc15 (HU)", "Mean (HU)", "Harmonised LAA-950 (%)", "Harmonised Perc15 (HU)"),
    *("Centrilobular share (%)", "Panlobular share (%)", "Paraseptal share (%)"),
]
REGIONS_0_1 = [
    *("Both lungs", "Right lung", "Left lung"),
    *(f"{side} {at} third" for side in ("Right", "Left") for at in ("upper", "middle", "lower")),
]


def test_choices_are_saved_by_name(ui, logic):
    words = {
        "modelCombo": {"RBF": "rbf", "linear": "linear", "poly": "polynomial", "file": "file",
                       "Trained": "trained"},
        "startCombo": {"Refine": "refine", "scratch": "scratch"},
        "kernelCombo": {"RBF": "rbf", "Linear": "linear", "Poly": "polynomial"},
        "searchCombo": {"Quick": "quick", "paper": "paper", "Fixed": "fixed"},
        "presetCombo": {"Default": "default", "paper": "paper"},
    }  # fmt: skip
    for combo, names in words.items():
        for word, name in reversed(names.items()):
            choose(getattr(ui, combo), word)
            assert logic.getParameterNode().GetParameter(combo) == f'"{name}"'


def test_a_choice_from_a_later_version_gives_the_default(opened, ui, logic):
    logic.getParameterNode().SetParameter("kernelCombo", '"sigmoid"')
    opened[0].enter()
    assert ui.kernelCombo.currentText == "RBF"


@pytest.mark.parametrize("times", [1, 2])
def test_a_scene_saved_by_0_1_0_opens_the_same(ui, ct, logic, scene, tmp_path, times):
    node = logic.getParameterNode()
    node.UnsetAllParameters()
    indices = {"modelCombo": 2, "startCombo": 1, "kernelCombo": 1, "searchCombo": 2}
    for name, value in (indices | {"sensitivitySlider": 0.7}).items():
        node.SetParameter(name, str(value))
    table = nodes.output(ct, nodes.TABLE, "vtkMRMLTableNode")
    rows = [[title, *(float(k + n) for n in range(12))] for k, title in enumerate(REGIONS_0_1)]
    fill_table(table, COLUMNS_0_1, rows)
    table.SetAttribute(MODEL_KEY, "Bundled polynomial model")
    table.SetAttribute(SENSITIVITY_KEY, "0.70")
    for _ in range(times):
        save_and_reload(scene, tmp_path)
        settle()
    assert "polynomial" in ui.modelCombo.currentText and ui.sensitivitySlider.value == 0.7
    training = [combo.currentText for combo in (ui.startCombo, ui.kernelCombo, ui.searchCombo)]
    assert training == ["From scratch", "Linear", "Fixed values"]
    assert ui.holesCheck.checked and not ui.lesionsCheck.checked
    assert "(right 1.0%, left 2.0%)" in ui.headlineLabel.text and not ui.gradeLabel.visible
    assert regions(ui) == REGIONS_0_1 and column(ui.resultsView, 1)[0] == "3.0"
    assert headings(ui.resultsView) == ["Emphysema\n(%)", "LAA-950\n(%)", "Volume\n(mL)"]
    click_cell(ui.resultsView, 0)
    scene.Clear()
    settle()
    assert ui.lesionsCheck.checked


def test_a_scene_saved_by_0_2_0_opens_whole_and_can_be_worked_on(ui, scene, user, tmp_path):
    stored = shutil.copy(ROOT / "Testing" / "stored" / "version-2.mrb", tmp_path)
    assert scene.ReadFromMRB(str(stored), True)
    settle()
    assert "(right 45.7%, left 9.8%)" in ui.headlineLabel.text
    assert ui.gradeLabel.text.startswith("Confluent centrilobular and mild paraseptal")
    assert regions(ui)[0] == "Right upper lobe" and column(ui.resultsView, 0)[0] == "82.1"
    assert ui.sensitivitySlider.value == 0.6
    click(ui.detectButton)
    lobes = nodes.find_output(ui.volumeSelector.currentNode(), nodes.LOBES)
    assert not user.messages and len(nodes.segments_of(lobes)) == 5
