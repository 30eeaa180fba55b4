import ctypes
import sys
import threading
import time

import pytest
from PyQt5 import QtCore, sip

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


@pytest.mark.skipif(sys.platform != "linux", reason="calls Qt by its name in the Linux library")
def test_a_modal_dialog_does_not_stall_the_cohorts_threads(ui, out):
    """PyQt lets go of the GIL in an event loop. PyDLL keeps it, as PythonQt does."""
    run = ctypes.PyDLL(QtCore.__file__)._ZN10QEventLoop4execE6QFlagsINS_17ProcessEventsFlagEE
    ticks, during, done = [], [], threading.Event()

    def tick():
        while not done.wait(0.005):
            ticks.append(time.monotonic())

    def dialog():
        loop, closing = QtCore.QEventLoop(), QtCore.QTimer()
        closing.timeout.connect(loop.quit)
        closing.start(600)
        start = time.monotonic()
        run(ctypes.c_void_p(sip.unwrapinstance(loop)), 0)
        during.extend(at for at in ticks if 0.1 < at - start < 0.5)
        ui.cancelButton.click()

    (thread := threading.Thread(target=tick)).start()
    at_first_progress(ui, dialog)
    click(ui.cohortButton)
    done.set()
    thread.join()
    assert len(during) > 5
