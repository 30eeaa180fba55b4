"""Pictures of the panel on the phantom: python -m Testing.panel.screenshots docs/images

They show the real form in Qt, with the stand-ins in place of CTK's and Slicer's own widgets.
"""

import sys
import tempfile
from pathlib import Path

from PyQt5 import QtGui, QtWidgets

import Testing.desktop
from EmphysemaSVMLib import chest_phantom, detect
from Testing.breaths import breathed
from Testing.desktop.pythonqt import slot_errors, unwrap
from Testing.desktop.user import user
from Testing.panel.driving import choose, click, open_panel, settle
from Testing.scene.headless import add_volume, erase_emphysema, new_scene, paint
from Testing.training.examples import discs

WIDTH = 480


def save(frame, ui, path, *sections):
    for name in ("detect", "results", "pair", "model", "retrain", "cohort", "advanced"):
        getattr(ui, f"{name}Section").collapsed = name not in sections
    settle()
    widget = unwrap(frame)
    widget.setFixedSize(WIDTH, widget.layout().totalHeightForWidth(WIDTH))
    settle()
    widget.grab().save(str(path))


def main(folder):
    Testing.desktop.install()
    QtWidgets.QApplication.setFont(QtGui.QFont("DejaVu Sans", 9))
    folder.mkdir(parents=True, exist_ok=True)
    phantom = chest_phantom()
    with tempfile.TemporaryDirectory() as cache, new_scene(cache):
        ct = add_volume(phantom.image, "SyntheticChestPhantom")
        frame, panel, _ = open_panel()
        ui = panel.ui
        click(ui.detectButton)
        save(frame, ui, folder / "panel-detect.png", "detect", "results")
        breath_out = add_volume(breathed(detect(phantom.image), 0.3, scanner=()).image, "BreathOut")
        settle()
        ui.volumeSelector.setCurrentNode(ct)
        ui.secondSelector.setCurrentNode(breath_out)
        click(ui.pairButton)
        save(frame, ui, folder / "panel-pair.png", "pair")
        erase_emphysema(ct, slice(0, 36))
        click(ui.measureButton)
        choose(ui.figuresCombo, "Subtypes")
        ui.exportSection.collapsed = False
        save(frame, ui, folder / "panel-corrected.png", "results")
        save(frame, ui, folder / "panel-model.png", "model", "advanced")
        ui.cohortFolderPath.currentPath = "/data/scans"
        ui.cohortOutPath.currentPath = "/data/results"
        save(frame, ui, folder / "panel-cohort.png", "cohort")
        masks = {"Normal": phantom.lungs == 2, "Emphysema": phantom.emphysema}
        painted = {name: discs(phantom.image, mask, 4) for name, mask in masks.items()}
        ui.retrainSection.collapsed = False
        ui.examplesSelector.setCurrentNode(paint(painted))
        click(ui.addStudyButton)
        click(ui.trainButton)
        ui.reportTabs.currentIndex = 1
        save(frame, ui, folder / "panel-retrain.png", "retrain")
        panel.cleanup()
    assert not user.messages and not slot_errors, (user.messages, slot_errors)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
