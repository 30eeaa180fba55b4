import pytest

from EmphysemaSVMLib.emphysema.model import bundled_model
from Testing.cohort.cohorts import table, write_scans
from Testing.panel.driving import at_first_progress, choose, click, settle


@pytest.fixture
def out(ui, tmp_path):
    ui.cohortFolderPath.currentPath = str(write_scans(tmp_path / "in", "a.nrrd"))
    ui.cohortOutPath.currentPath = str(tmp_path / "out")
    return tmp_path / "out"


def test_the_button_says_what_is_missing(ui):
    assert ui.cohortSection.collapsed and "folder of scans" in ui.cohortButton.toolTip
    ui.cohortFolderPath.currentPath = "scans"
    ui.cohortManifestPath.currentPath = "scans.csv"
    settle()
    assert ui.cohortFolderPath.currentPath == ""
    assert not ui.cohortButton.enabled and "output folder" in ui.cohortButton.toolTip


def test_a_cleared_folder_does_not_come_back_in_place_of_the_manifest(opened, ui):
    ui.cohortFolderPath.currentPath = "scans"
    ui.cohortManifestPath.currentPath = "scans.tsv"
    opened[0].enter()
    assert (ui.cohortFolderPath.currentPath, ui.cohortManifestPath.currentPath) == ("", "scans.tsv")


def test_a_cohort_runs_with_the_panels_settings(ui, out, user, monkeypatch):
    monkeypatch.chdir(out.parent)
    (out.parent / "in" / "b.nrrd").write_text("not an image")
    choose(ui.modelCombo, "linear")
    ui.sensitivitySlider.value, ui.overlapSlider.value = 0.7, 0.5
    click(ui.cohortButton)
    row = table(out)["a"]
    assert (row["sensitivity"], row["overlap"]) == ("0.7", "0.5")
    assert row["model_fingerprint"] == bundled_model("linear").fingerprint
    assert ui.statusLabel.text.startswith("1 done, 0 already finished, 1 failed.")
    assert not user.messages


def test_cancel_leaves_the_scan_pending_not_failed(ui, out, user):
    def cancel_once_started():
        if (out / "scans" / "a").exists():
            ui.cancelButton.click()
        else:
            at_first_progress(ui, cancel_once_started)

    cancel_once_started()
    click(ui.cohortButton)
    assert "run again" in ui.statusLabel.text and table(out)["a"]["status"] == "pending"
    assert ui.cohortButton.enabled and not user.messages
