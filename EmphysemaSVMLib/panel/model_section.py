"""Choosing the model, and showing its card."""

from functools import lru_cache
from pathlib import Path

from slicer.i18n import tr as _

from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.emphysema.model import Model, bundled_model, load_model
from EmphysemaSVMLib.io.files import explained
from EmphysemaSVMLib.panel.choices import FILE, TRAINED, chosen
from EmphysemaSVMLib.panel.context import Context
from EmphysemaSVMLib.panel.widgets import use_fixed_font
from EmphysemaSVMLib.training.summary import card_text


class ModelSection:
    def __init__(self, context: Context) -> None:
        self._ui, self._logic, self._unless = context.ui, context.logic, context.unless
        self._load = lru_cache(1)(lambda path, modified: load_model(path))
        use_fixed_font(self._ui.cardText)
        self.problem = ""
        """Why there is no model, if so."""

    def model(self) -> Model:
        choice = chosen(self._ui.modelCombo)
        if choice == TRAINED:
            if (trained := self._logic.trainedModel) is None:
                raise EmphysemaSVMError(_("No model has been trained in this scene."))
            return trained
        if choice == FILE:
            if not self._ui.modelPath.currentPath:
                raise EmphysemaSVMError(_("Choose a model file."))
            path = Path(self._ui.modelPath.currentPath)
            with explained("read the model", path):
                return self._load(path, path.stat().st_mtime_ns)
        return bundled_model(choice)

    def base(self, kernel: str) -> Model:
        """What to refine: the chosen model file if it has this SVM kernel, else the bundled one."""
        if chosen(self._ui.modelCombo) == FILE and not self.problem:
            model = self.model()
            if model.detector.kernel.name == kernel:
                return model
        return bundled_model(kernel)

    def refresh(self) -> None:
        from_file = chosen(self._ui.modelCombo) == FILE
        self._unless("" if from_file else _('Choose "Model file" above first.'), "modelPath")
        try:
            text, self.problem = card_text(self.model()), ""
        except EmphysemaSVMError as error:
            text = self.problem = str(error)
        if self._ui.cardText.plainText != text:
            self._ui.cardText.plainText = text
