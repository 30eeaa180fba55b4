"""Mending the lobes with a few points on a fissure."""

from collections.abc import Callable
from typing import Any

from slicer.i18n import tr as _

from EmphysemaSVMLib.core.progress import Progress
from EmphysemaSVMLib.panel.choices import chosen
from EmphysemaSVMLib.panel.context import Context
from EmphysemaSVMLib.panel.results_section import ResultsSection
from EmphysemaSVMLib.scene import fissure_points, nodes, views


class MendingSection:
    def __init__(
        self, context: Context, results: ResultsSection,
        choices: Callable[[Progress], dict[str, Any]],
    ) -> None:  # fmt: skip
        """`choices` gives the logic's arguments for the lungs and the model."""
        self._context, self._ui, self._results, self._choices = (
            context,
            context.ui,
            results,
            choices,
        )
        for button, job in ((self._ui.placeButton, self._place), (self._ui.mendButton, self._mend)):
            button.connect("clicked()", context.runner.slot(self._ui.resultsSection, job))
        context.settings.watch(
            "fissureCombo",
            lambda index: fissure_points.label_next_points(self._volume, self._fissure),
        )

    @property
    def _volume(self) -> nodes.Node:
        return self._ui.volumeSelector.currentNode()

    @property
    def _fissure(self) -> str:
        return chosen(self._ui.fissureCombo)

    def _place(self, progress: Progress) -> None:
        views.ensure_in_view(self._volume)
        if lobes := nodes.find_output(self._volume, nodes.LOBES):
            lobes.SetDisplayVisibility(True)
        fissure_points.start_placing(self._volume, self._fissure)
        self._context.runner.say(_("Click a few points on the fissure, well apart. Then mend."))

    def _mend(self, progress: Progress) -> None:
        fissure_points.stop_placing(self._volume)
        outputs = self._context.logic.mendLobes(self._volume, **self._choices(progress))
        self._results.measured(outputs)

    def refresh(self, why_not_measure: str) -> None:
        reason = why_not_measure
        if not (reason or nodes.find_output(self._volume, nodes.LOBES)):
            reason = _("No lobes were drawn in this CT.")
        self._context.unless(reason, "placeButton")
        placed = nodes.find_output(self._volume, nodes.POINTS)
        self._context.unless(reason or ("" if placed else _("Place points first.")), "mendButton")
