"""Training, its scores and plots, and the paper's comparison."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import qt
from slicer.i18n import tr as _

from EmphysemaSVMLib.core.progress import Progress, part
from EmphysemaSVMLib.emphysema.model import Model
from EmphysemaSVMLib.panel.choices import TRAINED, choose
from EmphysemaSVMLib.panel.context import Context
from EmphysemaSVMLib.panel.installing import ensure_training_packages
from EmphysemaSVMLib.panel.recipe_form import RecipeForm
from EmphysemaSVMLib.panel.widgets import ask_save, fill_rows, use_fixed_font
from EmphysemaSVMLib.training.recipe import PRESETS
from EmphysemaSVMLib.training.refining import loss_warning
from EmphysemaSVMLib.training.summary import card_text

_PLOT_DPI = 64
_PLOTS = {
    "accuracy_contour": "accuracyPlot",
    "support_vectors_contour": "vectorsPlot",
    "roc": "rocPlot",
    "confusion_matrix": "confusionPlot",
}


class TrainingSection:
    def __init__(self, context: Context, form: RecipeForm) -> None:
        self._context, self._ui, self._logic, self._form = context, context.ui, context.logic, form
        ui, slot = context.ui, partial(context.runner.slot, context.ui.retrainSection)
        ui.trainButton.connect("clicked()", slot(self._train))
        ui.compareButton.connect("clicked()", slot(self._compare))
        ui.saveModelButton.connect("clicked()", slot(self._save))
        ui.useModelButton.connect("clicked()", slot(self._use))
        use_fixed_font(ui.scoresText)
        self.forget()

    def forget(self) -> None:
        self._draw({})
        fill_rows(self._ui.comparisonTable, [])

    def _train(self, progress: Progress) -> None:
        recipe = self._form.recipe()
        ensure_training_packages()
        from EmphysemaSVMLib.training.figures import figures

        training = self._logic.train(recipe, self._form.base(), part(progress, 0, 0.6))
        self._draw(dict(figures(training.report)))
        self._ui.reportTabs.currentIndex = 0
        advice = _('Trained. Click "Use this model", then detect again.')
        difference = self._difference(training.model, part(progress, 0.6, 1))
        sentences = loss_warning(training.model.card), advice, difference
        self._context.runner.say(" ".join(filter(None, sentences)))

    def _difference(self, model: Model, progress: Progress) -> str:
        """What the new model would make of the CT on view. Its results stay as they are."""
        change = self._logic.previewModel(self._ui.volumeSelector.currentNode(), model, progress)
        text = _("In this CT, emphysema would go from {before:.1f}% to {after:.1f}%.")
        return text.format(before=change[0], after=change[1]) if change else ""

    def _draw(self, figures: dict[str, Any]) -> None:
        for stem, name in _PLOTS.items():
            label = getattr(self._ui, name)
            label.text = _("The plot appears after a training run that could be scored.")
            if stem in figures:
                # The plot goes through a file, so as not to depend on how PythonQt converts bytes.
                with tempfile.TemporaryDirectory() as folder:
                    figures[stem].savefig(png := Path(folder, "plot.png"), dpi=_PLOT_DPI)
                    label.setPixmap(qt.QPixmap(str(png)))

    def _compare(self, progress: Progress) -> None:
        search, folds = self._form.recipe().search, self._ui.foldsCount.value
        ensure_training_packages()
        from EmphysemaSVMLib.training.comparison import compare, comparison_table

        recipe = PRESETS["paper"].changed(search=search, folds=folds)
        _header, rows = comparison_table(compare(self._logic.trainingSet.regions, recipe, progress))
        fill_rows(self._ui.comparisonTable, [row[:6] for row in rows])
        self._ui.reportTabs.currentIndex = self._ui.reportTabs.count - 1

    def _use(self, progress: Progress) -> None:
        choose(self._ui.modelCombo, TRAINED)
        self._context.runner.say(_("Detection now uses the trained model."))

    def _save(self, progress: Progress) -> None:
        model = self._logic.trainedModel
        if model and (path := ask_save(_("Save the model"), _("Model"), "model.esvm")):
            model.save(path)
            self._context.runner.say(_("Saved {path}.").format(path=path))

    def refresh(self) -> None:
        model, unless = self._logic.trainedModel, self._context.unless
        empty = (
            "" if self._logic.trainingSet.regions else _("Add a study to the training set first.")
        )
        unless(empty, "trainButton", "compareButton")
        unless("" if model else _("Train a model first."), "useModelButton", "saveModelButton")
        self._ui.reportTabs.visible = bool(model or self._ui.comparisonTable.rowCount)
        text = card_text(model) if model else ""
        if self._ui.scoresText.plainText != text:
            self._ui.scoresText.plainText = text
