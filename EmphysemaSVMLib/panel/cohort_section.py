"""Running a cohort from files. It adds nothing to the scene."""

from collections.abc import Callable
from typing import Any

from slicer.i18n import tr as _

from EmphysemaSVMLib.cohort.batch import run_batch
from EmphysemaSVMLib.cohort.job import Choices
from EmphysemaSVMLib.core.progress import Progress
from EmphysemaSVMLib.panel.choices import chosen
from EmphysemaSVMLib.panel.context import Context
from EmphysemaSVMLib.panel.model_section import ModelSection
from EmphysemaSVMLib.panel.runner import Cancelled, threads_kept_running
from EmphysemaSVMLib.panel.widgets import slider_value


class CohortSection:
    def __init__(self, context: Context, models: ModelSection) -> None:
        self._context, self._ui, self._models = context, context.ui, models
        ui = context.ui
        ui.cohortButton.connect("clicked()", context.runner.slot(ui.cohortSection, self._run))
        context.settings.watch("cohortFolderPath", _clearing(ui.cohortManifestPath))
        context.settings.watch("cohortManifestPath", _clearing(ui.cohortFolderPath))

    @property
    def _source(self) -> str:
        return self._ui.cohortFolderPath.currentPath or self._ui.cohortManifestPath.currentPath

    def _run(self, progress: Progress) -> None:
        ui = self._ui
        choices = Choices(
            self._models.model(),
            slider_value(ui.sensitivitySlider),
            slider_value(ui.overlapSlider),
            series=chosen(ui.cohortSeriesCombo) or None,
        )
        out, jobs = ui.cohortOutPath.currentPath, ui.cohortJobsCount.value
        try:
            with threads_kept_running():
                batch = run_batch(self._source, out, choices, jobs=jobs, progress=progress)
        except Cancelled:
            raise Cancelled(_("Cancelled. Finished scans are kept: run again to go on.")) from None
        summary = str(batch).replace("name it in keep_columns=", "rename it")
        self._context.runner.say(
            f"{summary} " + _("Open index.html in the output folder to review.")
        )

    def refresh(self) -> None:
        reason = self._models.problem
        if not self._source:
            reason = _("Choose a folder of scans or a manifest.")
        elif not self._ui.cohortOutPath.currentPath:
            reason = _("Choose an output folder.")
        self._context.unless(reason, "cohortButton")


def _clearing(other: Any) -> Callable[[str], None]:
    def clear(path: str) -> None:
        if path:
            other.currentPath = ""

    return clear
