"""The choices that decide how the pixels of a tile become features."""

from dataclasses import dataclass

from EmphysemaSVMLib.core.errors import EmphysemaSVMError, require_within

LATEST = {"sgldm": 1, "glrlm": 1, "gldm": 1, "density": 1, "holes": 1, "lesions": 2}
"""A released feature set never changes, since models have learnt from it. It gets a successor."""
FEATURE_SETS = tuple(LATEST)

_RELEASED = {f"{name}/{n}" for name, latest in LATEST.items() for n in range(1, latest + 1)}


@dataclass(frozen=True)
class Texture:
    feature_sets: tuple[str, ...] = ("glrlm", "density", "holes", "lesions")
    """A bare name means the latest version. An earlier one is written as in "lesions/1"."""
    tile_px: int = 20
    pixel_mm: float | None = 1.1
    """The size of a tile's pixels. None takes the median of the training images."""
    grey_levels: int = 16
    window_hu: tuple[float, float] | None = (-1024.0, -700.0)
    """What the grey levels span. None takes the lowest and highest HU of the training tiles."""
    average_directions: bool = True
    parenchyma_only: bool = True
    """Leave vessels and chest wall out of each tile."""

    def __post_init__(self) -> None:
        bare = {f"{name}/{latest}": name for name, latest in LATEST.items()}
        names = (bare.get(name, name) for name in map(str, self.feature_sets))
        self._set("feature_sets", tuple(dict.fromkeys(names)))
        kinds = {name.split("/")[0] for name in self.feature_sets}
        if not 0 < len(kinds) == len(self.feature_sets) or {*self.numbered_sets} - _RELEASED:
            raise EmphysemaSVMError(
                f"Choose a list of feature sets from {', '.join(FEATURE_SETS)}."
            )
        self._set("tile_px", require_within("The tile size", self.tile_px, 8, 128, whole=True))
        levels = require_within("The number of grey levels", self.grey_levels, 2, 128, whole=True)
        self._set("grey_levels", levels)
        if self.pixel_mm is not None:
            self._set("pixel_mm", require_within("The pixel size in mm", self.pixel_mm, 0.2, 5))
        if self.window_hu is not None:
            low, high = self.window_hu
            low = require_within("The low end of the HU window", low, -4096, 4095)
            high = require_within("The high end of the HU window", high, low + 1, 4096)
            self._set("window_hu", (low, high))
        for switch in ("average_directions", "parenchyma_only"):
            self._set(switch, bool(getattr(self, switch)))

    @property
    def numbered_sets(self) -> list[str]:
        """Each feature set with its version, as a model file names them."""
        return [f"{name}/{LATEST[name]}" if name in LATEST else name for name in self.feature_sets]

    def _set(self, name: str, value: object) -> None:
        """JSON gives lists and NumPy its own scalars, which would make equal choices differ."""
        object.__setattr__(self, name, value)
