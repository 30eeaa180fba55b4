"""How the pixels of a tile become features."""

from dataclasses import dataclass

from EmphysemaSVMLib.core.constants import Constants, within
from EmphysemaSVMLib.core.errors import EmphysemaSVMError, require_within

FEATURE_SETS = ("sgldm", "glrlm", "gldm", "density", "holes", "lesions")


@dataclass(frozen=True)
class Tissue(Constants):
    """Which pixels count, and how their density is read."""

    dense_hu: float = within(-700, -1000, 0)
    """Above this is vessel or wall."""
    wall_hu: float = within(-550, -1000, 0)
    """The neighbours of a pixel above this are left out too: small airways lie there."""
    min_share: float = within(0.15, 0.001, 1)
    """Of a tile, for it to have a texture to speak of."""
    floor_hu: float = within(-1000, -5000, -900)
    """Nothing is emptier than air, and an SVM must not meet what it never saw."""
    lowest_hu: float = within(-1010, -1020, -900)
    noise_floor_hu: float = within(40, 21, 1000)
    """Keeps the logarithm of density steady near air."""


@dataclass(frozen=True)
class Scales(Constants):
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
class Lesions(Constants):
    """How single holes are looked for. Amounts of tissue are in HU above air."""

    dense: float = within(380, 100, 1000)
    wall: float = within(650, 100, 2000)
    noise_floor: float = within(50, 1, 1000)
    usual_noise_hu: tuple[float, float] = within((3.5, 3.15), 0.1, 100)
    """Fine and coarse, where there is no soft tissue to measure it in. None counts as quieter."""
    smoothing_mm: float = within(0.9, 0.1, 10)
    background_mm: float = within(7, 1, 50)
    rings_mm: tuple[float, ...] = within((2.2, 3.3, 4.4, 6, 8, 10.5), 0.5, 30)
    vessels_mm: tuple[float, float] = within((3, 9), 0.5, 50)
    least_depth: float = within(8, 0, 1000)
    least_loss: float = within(0.08, 0, 1)
    even_loss: float = within(0.4, 0, 1)
    odds_per_loss: float = within(25, 0, 1000)
    """These two judge a spot by its depth alone, for a model with no SVM for spots."""
    ignored_below: float = within(-4, -20, -0.1)
    """Log odds."""
    gather_mm: tuple[float, float] = within((3.5, 7), 0.5, 50)


@dataclass(frozen=True)
class Texture(Constants):
    feature_sets: tuple[str, ...] = ("glrlm", "density", "holes", "lesions")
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
    scales: Scales = Scales()
    lesions: Lesions = Lesions()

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
