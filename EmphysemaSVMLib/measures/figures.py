"""The figures of one region. A share or a density is None where the region is empty."""

from dataclasses import dataclass, fields
from typing import Any


@dataclass(frozen=True)
class Amount:
    emphysema_ml: float | None
    emphysema_percent: float | None
    holes_percent: float | None


@dataclass(frozen=True)
class Figures:
    volume_ml: float | None
    emphysema_ml: float | None
    emphysema_percent: float | None
    holes_percent: float | None
    holes_count: int | None
    hole_sizes: dict[str, int] | None
    """How many holes have each diameter."""
    laa950_percent: float | None
    laa920_percent: float | None
    laa910_percent: float | None
    perc15_hu: float | None
    mean_hu: float | None
    mass_g: float | None
    perc15_g_per_l: float | None
    harmonised_laa950_percent: float | None
    harmonised_perc15_hu: float | None
    classes: dict[str, Amount]

    def withheld(self) -> "Figures":
        """Blank figures, for a region that the scan does not let us place. A flag says why."""
        nothing: dict[str, Any] = dict.fromkeys(field.name for field in fields(self))
        nothing["classes"] = dict.fromkeys(self.classes, Amount(None, None, None))
        return Figures(**nothing)
