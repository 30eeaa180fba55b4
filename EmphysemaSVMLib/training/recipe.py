"""Everything that can be chosen about a training run."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

from EmphysemaSVMLib.core import defaults
from EmphysemaSVMLib.core.errors import EmphysemaSVMError, require_type, require_within
from EmphysemaSVMLib.emphysema.method import Method
from EmphysemaSVMLib.svm.grids import ParameterGrid, paper_grid, quick_grid
from EmphysemaSVMLib.svm.kernels import PARAMETERS, Kernel
from EmphysemaSVMLib.texture.features import feature_names

_LIMITS = {  # Each choice has a title, a lowest and a highest value, and whether it must be whole.
    "c": ("C", 1e-6, 1e6, False),
    "folds": ("The number of folds", 2, 50, True),
    "test_fraction": ("The test fraction", 0, 0.5, False),
    "normal_weight": ("The weight of normal lung", 0.01, 100, False),
    "max_tiles": ("The tile limit", 20, 12_000, True),
    "seed": ("The seed", 0, 2**32 - 1, True),
}


@dataclass(frozen=True)
class Recipe:
    """An SVM parameter left at None is searched."""

    method: Method = field(default_factory=Method)
    kernel: str = defaults.KERNEL
    c: float | None = None
    sigma: float | None = None
    gamma: float | None = None
    delta: float | None = None
    degree: int | None = None
    search: str = "quick"
    """Either "quick" or "paper", which searches a coarse and then a fine grid."""
    folds: int = 5
    test_fraction: float = 0.0
    """The share set aside before tuning. Without a test set, tuning is nested in the folds."""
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
        require_type("The method", self.method, Method, "a model's method; use Recipe.changed()")
        for name, (title, low, high, whole) in _LIMITS.items():
            if (value := getattr(self, name)) is not None or name != "c":
                object.__setattr__(self, name, require_within(title, value, low, high, whole))
        by_hand = {name: value for name, value in self._by_hand().items() if name != "c"}
        kernel = Kernel(self.kernel, **by_hand)
        for name in by_hand:
            object.__setattr__(self, name, getattr(kernel, name))
        for name in ("balance", "tiles_inside", "refine"):
            object.__setattr__(self, name, bool(getattr(self, name)))
        if self.search not in ("quick", "paper"):
            raise EmphysemaSVMError('The search must be "quick" or "paper".')

    def check_parameters(self) -> None:
        """Refuse a value that this SVM kernel would silently ignore."""
        if unused := self._by_hand().keys() - {"c", *PARAMETERS[self.kernel]}:
            raise EmphysemaSVMError(f"The {self.kernel} SVM kernel has no {min(unused)}.")

    def _by_hand(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in ("c", "sigma", "gamma", "delta", "degree")}
        return {name: value for name, value in values.items() if value is not None}

    def grid(self, **instead: list[float]) -> ParameterGrid:
        """The search's grid, overridden by `instead` and then by the values set by hand."""
        quick = quick_grid(self.kernel, len(feature_names(self.method)))
        # Four axes at the paper's step would take many times as long as its two.
        c_step = 2 if self.kernel == "polynomial" and self.gamma is None else 0.5
        grid = quick if self.search == "quick" else paper_grid(self.kernel, c_step)
        by_hand = {name: [value] for name, value in self._by_hand().items()}
        return replace(grid, values={**grid.values, **instead, **by_hand})

    def changed(self, **choices: Any) -> "Recipe":
        """A copy with other values for any of its own fields or those of its method."""
        if unknown := choices.keys() - {f.name for f in (*fields(Method), *fields(self))}:
            raise EmphysemaSVMError(f'A recipe has no choice named "{min(unknown)}".')
        own = {f.name: choices.pop(f.name) for f in fields(Method) if f.name in choices}
        method = replace(choices.pop("method", self.method), **own)
        return replace(self, method=method, **choices)


def checked_recipe(recipe: Recipe | None) -> Recipe | None:
    require_type("The recipe", recipe, Recipe | None, 'a Recipe, such as PRESETS["paper"]')
    return recipe


PRESETS = {
    "default": Recipe(),
    "paper": Recipe(
        Method(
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
