"""The training choices, as a Recipe."""

from typing import Any

from slicer.i18n import tr as _

from EmphysemaSVMLib.emphysema.model import Model
from EmphysemaSVMLib.panel.choices import choose, chosen
from EmphysemaSVMLib.panel.context import Context
from EmphysemaSVMLib.panel.model_section import ModelSection
from EmphysemaSVMLib.svm.kernels import PARAMETERS
from EmphysemaSVMLib.texture.texture import FEATURE_SETS
from EmphysemaSVMLib.training.recipe import PRESETS, Recipe

_PARAMETERS = {
    "c": "cNumber",
    "sigma": "sigmaNumber",
    "gamma": "gammaNumber",
    "delta": "deltaNumber",
    "degree": "degreeCount",
}
_TEXTURE = (*(f"{name}Check" for name in FEATURE_SETS), "tileCount", "levelsCount")


class RecipeForm:
    def __init__(self, context: Context, models: ModelSection) -> None:
        self._context, self._ui, self._models = context, context.ui, models
        self._ui.presetCombo.connect("currentIndexChanged(int)", self._apply_preset)

    @property
    def _preset(self) -> Recipe:
        return PRESETS[chosen(self._ui.presetCombo)]

    @property
    def _refining(self) -> bool:
        return chosen(self._ui.startCombo) == "refine"

    @property
    def _kernel(self) -> str:
        return chosen(self._ui.kernelCombo)

    @property
    def _fixed(self) -> tuple[str, ...]:
        """The parameters that are set by hand."""
        fixed = chosen(self._ui.searchCombo) == "fixed"
        return ("c", *PARAMETERS[self._kernel]) if fixed else ()

    def _apply_preset(self, index: int) -> None:
        if not self._context.settings.by_user:
            return
        ui, preset = self._ui, self._preset
        choose(ui.startCombo, "refine" if preset.refine else "scratch")
        choose(ui.searchCombo, preset.search)
        ui.tileCount.value, ui.levelsCount.value = (
            preset.method.tile_px,
            preset.method.grey_levels,
        )
        ui.foldsCount.value = preset.folds
        for name in FEATURE_SETS:
            getattr(ui, f"{name}Check").checked = name in preset.method.feature_sets

    def texture_choices(self) -> dict[str, Any]:
        if base := self.base():
            return {"method": base.method}
        return {
            "feature_sets": [n for n in FEATURE_SETS if getattr(self._ui, f"{n}Check").checked],
            "tile_px": self._ui.tileCount.value,
            "grey_levels": self._ui.levelsCount.value,
        }

    def base(self) -> Model | None:
        return self._models.base(self._kernel) if self._refining else None

    def recipe(self) -> Recipe:
        return self._preset.changed(
            kernel=self._kernel,
            refine=self._refining,
            search="quick" if self._fixed else chosen(self._ui.searchCombo),
            folds=self._ui.foldsCount.value,
            **{name: getattr(self._ui, _PARAMETERS[name]).value for name in self._fixed},
            **self.texture_choices(),
        )

    def refresh(self) -> None:
        unless = self._context.unless
        kept = _("Refining keeps the model's own features. Train from scratch to change them.")
        unless(kept if self._refining else "", *_TEXTURE)
        for name, widget in _PARAMETERS.items():
            if name != "c" and name not in PARAMETERS[self._kernel]:
                unless(_("This classifier has no such parameter."), widget)
            else:
                unless(
                    "" if self._fixed else _('Searched. Choose "Fixed values" to set it.'), widget
                )
