"""Painting examples, assigning their classes, and the training set."""

from collections.abc import Callable
from typing import Any

import qt
import slicer.util
from slicer.i18n import tr as _

from EmphysemaSVMLib.core.classes import KNOWN
from EmphysemaSVMLib.core.progress import Progress
from EmphysemaSVMLib.panel.context import Context
from EmphysemaSVMLib.panel.recipe_form import RecipeForm
from EmphysemaSVMLib.panel.widgets import ask_open, ask_save, fill_rows, open_in_editor
from EmphysemaSVMLib.scene.examples import (
    STUDY_KEY,
    assign_class,
    example_segments,
    suggest_classes,
)
from EmphysemaSVMLib.scene.images import painting
from EmphysemaSVMLib.scene.nodes import Node, segments_of
from EmphysemaSVMLib.scene.views import show_for_painting
from EmphysemaSVMLib.training.training_set import SUFFIX, StudySummary, load_training_set


class ExamplesSection:
    def __init__(
        self, context: Context, form: RecipeForm, lungs: Callable[[], dict[str, Any]]
    ) -> None:
        self._lungs = lungs
        self._context, self._ui, self._logic, self._form = context, context.ui, context.logic, form
        self._listed: object = None
        self._counted: object = None
        self._studies: object = None
        jobs = {
            "paintButton": self._paint,
            "addStudyButton": self._add,
            "removeStudyButton": self._remove,
            "openSetButton": self._open,
            "saveSetButton": self._save,
        }
        for name, job in jobs.items():
            slot = context.runner.slot(self._ui.retrainSection, job)
            getattr(self._ui, name).connect("clicked()", slot)
        self._ui.studiesTable.connect("itemSelectionChanged()", self._enable)

    @property
    def _nodes(self) -> tuple[Node, Node]:
        return self._ui.volumeSelector.currentNode(), self._ui.examplesSelector.currentNode()

    def _paint(self, progress: Progress) -> None:
        volume = self._ui.volumeSelector.currentNode()
        segmentation = example_segments(volume)
        show_for_painting(volume)
        self._ui.examplesSelector.setCurrentNode(segmentation)
        open_in_editor(segmentation, volume)

    def _add(self, progress: Progress) -> None:
        progress(0.3, _("Adding the study"))
        painted = self._logic.addStudy(*self._nodes, **self._lungs())
        text = _("Added {count} regions.").format(count=len(painted.regions))
        if painted.conflicting_voxels:
            left_out = _("{count} voxels painted as two classes were left out.")
            text += " " + left_out.format(count=painted.conflicting_voxels)
        self._context.runner.say(text)

    def _remove(self, progress: Progress) -> None:
        examples = self._logic.trainingSet
        study = examples.studies()[self._ui.studiesTable.currentRow()].study
        if slicer.util.confirmOkCancelDisplay(_("Remove this study from the training set?")):
            self._logic.trainingSet = examples.without([study])

    def _open(self, progress: Progress) -> None:
        if path := ask_open(_("Open a training set"), _("Training set"), SUFFIX):
            opened = load_training_set(path)
            question = _("Replace the training set in this scene? Save it first to keep it.")
            if not self._logic.trainingSet.regions or slicer.util.confirmOkCancelDisplay(question):
                self._logic.trainingSet = opened

    def _save(self, progress: Progress) -> None:
        if path := ask_save(_("Save the training set"), _("Training set"), f"examples{SUFFIX}"):
            self._logic.trainingSet.save(path)
            self._context.runner.say(_("Saved {path}.").format(path=path))

    def count_tiles(self) -> None:
        """Count tiles only for what is on view and has changed, since it means finding lungs."""
        volume, node = self._nodes
        if self._ui.retrainSection.collapsed or None in (volume, node):
            return
        state = self._listed, volume, self._form.texture_choices(), painting(node), self._lungs()
        if state != self._counted and not self._context.runner.busy:
            self._counted = state
            self._context.runner.run(self._ui.retrainSection, self._count)

    def _count(self, progress: Progress) -> None:
        volume, node = self._nodes
        keys, classes, recipe = list(segments_of(node)), suggest_classes(node), self._form.recipe()
        for row, key in enumerate(keys):
            if key in classes:
                progress(row / len(keys), _("Counting samples"))
                count = self._logic.countTiles(volume, node, key, recipe, **self._lungs())
                self._ui.classesTable.setItem(row, 2, qt.QTableWidgetItem(str(count)))

    def _class_box(self, segment: Node, current: str | None, changed: Callable[[], None]) -> Any:
        names = [None, *dict.fromkeys([*KNOWN, *filter(None, [current, segment.GetName()])])]
        box = qt.QComboBox()
        box.addItems([name or _("(not used)") for name in names])
        box.currentIndex = names.index(current)
        box.toolTip = _("What this segment shows. Its own name makes it a class of its own.")

        def assign(index: int) -> None:
            assign_class(segment, names[index])
            changed()

        box.connect("currentIndexChanged(int)", assign)
        return box

    def refresh(self, changed: Callable[[], None]) -> None:
        node = self._ui.examplesSelector.currentNode()
        segments, classes = segments_of(node), suggest_classes(node)
        listed = node, classes, {key: segment.GetName() for key, segment in segments.items()}
        if listed != self._listed:
            self._listed, table = listed, self._ui.classesTable
            fill_rows(table, [[name, "", ""] for name in listed[2].values()])
            for row, (key, segment) in enumerate(segments.items()):
                table.setCellWidget(row, 1, self._class_box(segment, classes.get(key), changed))
            table.resizeColumnToContents(1)
        volume, studies = self._ui.volumeSelector.currentNode(), self._logic.trainingSet.studies()
        current = volume and volume.GetAttribute(STUDY_KEY)
        rows = [_described(study, study.study == current) for study in studies]
        if rows != self._studies:
            self._studies = rows
            fill_rows(self._ui.studiesTable, rows)
            self._ui.studiesTable.resizeRowsToContents()
        self._enable()

    def _enable(self) -> None:
        (volume, node), unless = self._nodes, self._context.unless
        no_volume = "" if volume else _("Load a chest CT first.")
        no_class = "" if suggest_classes(node) else _("Paint segments and give them classes first.")
        unless(no_volume, "paintButton")
        unless(no_volume or no_class, "addStudyButton")
        unless("" if self._studies else _("The training set is empty."), "saveSetButton")
        chosen = self._ui.studiesTable.currentRow() >= 0
        unless("" if chosen else _("Select a study in the table first."), "removeStudyButton")


def _described(study: StudySummary, selected: bool) -> list[str]:
    """The code stays the same when other studies are removed, as a row's number would not."""
    code = study.study[:6] + ("\n" + _("this CT") if selected else "")
    sizes = [f"{study.pixel_mm:.2f}"] * 2 + [
        f"{study.thickness_mm:g}" if study.thickness_mm else "?"
    ]
    scan = ["×".join(sizes) + " mm"]
    if study.lung_hu is not None:
        scan.append(_("lung {hu:.0f} HU").format(hu=study.lung_hu))
    examples = (f"{count} {name}" for name, count in study.regions.items())
    return [code, str(study.subject), "\n".join(scan), "\n".join(examples)]
