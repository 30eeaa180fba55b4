"""The figures of one region. A share or a density is None where the region is empty."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Amount:
    emphysema_ml: float
    emphysema_percent: float | None


@dataclass(frozen=True)
class Figures:
    volume_ml: float
    emphysema_ml: float
    emphysema_percent: float | None
    laa950_percent: float | None
    laa910_percent: float | None
    perc15_hu: float | None
    mean_hu: float | None
    harmonised_laa950_percent: float | None
    harmonised_perc15_hu: float | None
    classes: dict[str, Amount]
