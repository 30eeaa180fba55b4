"""How the pixels of a tile become features."""

from dataclasses import dataclass

from EmphysemaSVMLib.core.constants import Constants, within
from EmphysemaSVMLib.core.errors import EmphysemaSVMError, require_within

FEATURE_SETS = ("sgldm", "glrlm", "gldm", "density", "holes")


@dataclass(frozen=True)
class Tissue(Constants):
    """Which pixels count, and how their density is read."""

    dense_hu: float = within(-700, -1000, 0)
    """Above this is vessel or wall."""
    wall_hu: float = within(-550, -1000, 0)
    """The neighbours of a pixel above this are left out too: small airways lie there."""
    min_share: float = within(0.15, 0.001, 1)
    """Of a tile, for it to have a texture to speak of."""
    lowest_hu: float = within(-1010, -1020, -900)
    noise_floor_hu: float = within(40, 21, 1000)
    """Keeps the logarithm of density steady near air."""


@dataclass(frozen=True)
class Spots(Constants):
    """The scales of the "holes" feature set."""

    small_mm: float = within(1.1, 0.1, 20)
    large_mm: float = within(2.2, 0.1, 20)
    background_mm: float = within(5, 0.1, 50)
    centre_mm: float = within(5.5, 0.1, 50)
    vessel_cap: float = within(0.2, 0, 10)
    """In log tissue above the median: vessels must not lift the background."""
    min_support: float = within(0.6, 0, 1)
    """A mean of a few edge pixels is mostly noise."""


@dataclass(frozen=True)
class Texture(Constants):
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
    tissue: Tissue = Tissue()
    spots: Spots = Spots()

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("feature_sets", tuple(map(str, dict.fromkeys(self.feature_sets))))
        if not self.feature_sets or not set(self.feature_sets) <= set(FEATURE_SETS):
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
