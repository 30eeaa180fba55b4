"""Everything that can be chosen about a training run."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

from EmphysemaSVMLib import defaults
from EmphysemaSVMLib.errors import EmphysemaSVMError, require_within
from EmphysemaSVMLib.svm.grids import ParameterGrid, paper_grid, quick_grid
from EmphysemaSVMLib.svm.kernels import PARAMETERS, Kernel
from EmphysemaSVMLib.texture.features import feature_names
from EmphysemaSVMLib.texture.settings import Settings


@dataclass(frozen=True)
class Recipe:
    """An SVM parameter left at None is searched."""

    settings: Settings = field(default_factory=Settings)
    kernel: str = defaults.KERNEL
    c: float | None = None
    sigma: float | None = None
    gamma: float | None = None
    delta: float | None = None
    degree: int | None = None
    search: str = "quick"
    """Or "paper": the coarse, then fine grid."""
    folds: int = 5
    test_fraction: float = 0.0
    """Set aside before tuning. Without a test set, tuning is nested inside the folds."""
    balance: bool = True
    """Give each class the same total weight."""
    normal_weight: float = 1.0
    """How many times normal lung counts against emphysema, if balanced."""
    tiles_inside: bool = False
    """Cut separate tiles from within each region, instead of overlapping ones centred on it."""
    max_tiles: int = 2000
    refine: bool = True
    """Start from a model's support vectors instead of from scratch."""
    seed: int = 0

    def __post_init__(self) -> None:
        by_hand = self._by_hand()
        require_within("C", by_hand.pop("c", 1), 1e-6, 1e6)
        Kernel(self.kernel, **by_hand)
        if self.search not in ("quick", "paper"):
            raise EmphysemaSVMError('The search must be "quick" or "paper".')
        require_within("The number of folds", self.folds, 2, 50, whole=True)
        require_within("The test fraction", self.test_fraction, 0, 0.5)
        require_within("The weight of normal lung", self.normal_weight, 0.01, 100)
        require_within("The tile limit", self.max_tiles, 20, 12_000, whole=True)
        require_within("The seed", self.seed, 0, 2**32 - 1, whole=True)

    def check_parameters(self) -> None:
        """Refuse a value that this SVM kernel would silently ignore."""
        if unused := self._by_hand().keys() - {"c", *PARAMETERS[self.kernel]}:
            raise EmphysemaSVMError(f"The {self.kernel} SVM kernel has no {min(unused)}.")

    def _by_hand(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in ("c", "sigma", "gamma", "delta", "degree")}
        return {name: value for name, value in values.items() if value is not None}

    def grid(self, **instead: list[float]) -> ParameterGrid:
        """The search's grid, overridden by `instead` and then by the values set by hand."""
        quick = quick_grid(self.kernel, len(feature_names(self.settings)))
        # Four axes at the paper's step would take many times as long as its two.
        c_step = 2 if self.kernel == "polynomial" and self.gamma is None else 0.5
        grid = quick if self.search == "quick" else paper_grid(self.kernel, c_step)
        by_hand = {name: [value] for name, value in self._by_hand().items()}
        return replace(grid, values={**grid.values, **instead, **by_hand})

    def changed(self, **choices: Any) -> "Recipe":
        """A copy with other values for any of its own fields or those of its settings."""
        texture = {f.name: choices.pop(f.name) for f in fields(Settings) if f.name in choices}
        settings = replace(choices.pop("settings", self.settings), **texture)
        return replace(self, settings=settings, **choices)


PRESETS = {
    "default": Recipe(),
    "paper": Recipe(
        Settings(
            feature_sets=("glrlm",),
            tile_px=40,
            pixel_mm=None,
            grey_levels=32,
            window_hu=None,
            average_directions=False,
            parenchyma_only=False,
            harmonise=False,
        ),
        search="paper",
        folds=10,
        test_fraction=0.3,
        balance=False,
        tiles_inside=True,
        refine=False,
    ),
}
