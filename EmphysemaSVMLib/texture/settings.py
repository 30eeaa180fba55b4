"""How pixels become features. A model carries its own settings and runs with no others."""

from dataclasses import dataclass

from EmphysemaSVMLib.errors import EmphysemaSVMError, require_within

FEATURE_SETS = ("sgldm", "glrlm", "gldm", "density", "holes")


@dataclass(frozen=True)
class Settings:
    feature_sets: tuple[str, ...] = ("glrlm", "density", "holes")
    tile_px: int = 20
    pixel_mm: float | None = 1.1
    """None takes the median of the training images."""
    grey_levels: int = 16
    window_hu: tuple[float, float] | None = (-1024.0, -700.0)
    """What the grey levels span. None takes the lowest and highest HU of the training tiles."""
    average_directions: bool = True
    parenchyma_only: bool = True
    """Leave vessels and chest wall out of each tile."""
    harmonise: bool = True

    def __post_init__(self) -> None:
        # JSON and argparse give lists, which would make equal settings differ.
        object.__setattr__(self, "feature_sets", tuple(dict.fromkeys(self.feature_sets)))
        if not self.feature_sets or not set(self.feature_sets) <= set(FEATURE_SETS):
            raise EmphysemaSVMError(f"Choose feature sets from {', '.join(FEATURE_SETS)}.")
        require_within("The tile size", self.tile_px, 8, 128, whole=True)
        require_within("The number of grey levels", self.grey_levels, 2, 128, whole=True)
        if self.pixel_mm is not None:
            require_within("The pixel size in mm", self.pixel_mm, 0.2, 5)
        if self.window_hu is not None:
            low, high = self.window_hu
            require_within("The low end of the HU window", low, -4096, 4095)
            require_within("The high end of the HU window", high, low + 1, 4096)
            object.__setattr__(self, "window_hu", (float(low), float(high)))
