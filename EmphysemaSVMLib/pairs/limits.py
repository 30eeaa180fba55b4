"""How far a figure moves when only the scanning changes. Simulated: no patient was scanned twice.

Testing/Benchmarks/repeatability.py measures these, with the bundled model at its defaults.
"""

from collections.abc import Mapping
from dataclasses import dataclass

LUNG, LOBE = "lung", "lobe"
ALIKE, UNLIKE = "alike", "unlike"
"""Two images in their noise, blur and thickness. Unlike ones need wider limits."""

FITTED_FOR = "fb34b16c91c799cf", 0.5, 0.65
"""The model's fingerprint, the sensitivity and the overlap."""
FITTED_BREATHS = 0.87, 1.16
"""The least and the most lung volume among the copies, over their original's."""


@dataclass(frozen=True)
class Limit:
    """How much a figure may vary between scans without a real change, in its own unit."""

    floor: float
    slope: float
    power: float
    """The exponent of the figure's level, so that a clean lobe's limit is small."""
    ceiling: float | None
    """A share varies no more once much of the region is diseased."""

    def at(self, level: float) -> float:
        limit = float(self.floor + self.slope * level**self.power)
        return limit if self.ceiling is None else min(limit, self.ceiling)


LIMITS: dict[tuple[str, str, str], Limit] = {
    (ALIKE, LOBE, "adjusted_density_g_per_l"): Limit(11.0, 0.031, 1, None),
    (ALIKE, LOBE, "adjusted_harmonised_perc15_g_per_l"): Limit(11.0, 0.0, 0.5, None),
    (ALIKE, LOBE, "adjusted_perc15_g_per_l"): Limit(11.0, 0.053, 1, None),
    (ALIKE, LOBE, "emphysema_percent"): Limit(1.0, 8.211, 0.5, 30.284),
    (ALIKE, LOBE, "holes_percent"): Limit(0.5, 2.784, 0.5, 15.818),
    (ALIKE, LOBE, "laa950_percent"): Limit(3.7, 2.175, 0.75, 14.928),
    (ALIKE, LOBE, "mass_g"): Limit(0.0, 0.081, 1, None),
    (ALIKE, LOBE, "new_holes_percent"): Limit(0.4, 0.0, 0.5, 0.4),
    (ALIKE, LUNG, "adjusted_density_g_per_l"): Limit(11.0, 0.025, 1, None),
    (ALIKE, LUNG, "adjusted_harmonised_perc15_g_per_l"): Limit(11.0, 0.0, 0.5, None),
    (ALIKE, LUNG, "adjusted_perc15_g_per_l"): Limit(11.0, 0.027, 1, None),
    (ALIKE, LUNG, "emphysema_percent"): Limit(1.0, 0.778, 1, 22.505),
    (ALIKE, LUNG, "holes_percent"): Limit(0.5, 0.804, 1, 9.047),
    (ALIKE, LUNG, "laa950_percent"): Limit(3.7, 0.61, 1, 12.759),
    (ALIKE, LUNG, "mass_g"): Limit(8.217, 0.06, 1, None),
    (ALIKE, LUNG, "new_holes_percent"): Limit(0.4, 0.0, 0.5, 0.4),
    (UNLIKE, LOBE, "adjusted_density_g_per_l"): Limit(11.0, 0.124, 1, None),
    (UNLIKE, LOBE, "adjusted_harmonised_perc15_g_per_l"): Limit(11.0, 0.303, 1, None),
    (UNLIKE, LOBE, "adjusted_perc15_g_per_l"): Limit(115.5, 0.0, 0.5, None),
    (UNLIKE, LOBE, "emphysema_percent"): Limit(1.0, 8.211, 0.5, 40.344),
    (UNLIKE, LOBE, "holes_percent"): Limit(0.5, 2.784, 0.5, 15.818),
    (UNLIKE, LOBE, "laa950_percent"): Limit(27.431, 0.039, 1, 27.977),
    (UNLIKE, LOBE, "mass_g"): Limit(0.0, 0.19, 1, None),
    (UNLIKE, LOBE, "new_holes_percent"): Limit(0.4, 0.0, 0.5, 0.4),
    (UNLIKE, LUNG, "adjusted_density_g_per_l"): Limit(11.0, 0.112, 1, None),
    (UNLIKE, LUNG, "adjusted_harmonised_perc15_g_per_l"): Limit(11.0, 0.298, 1, None),
    (UNLIKE, LUNG, "adjusted_perc15_g_per_l"): Limit(108.0, 0.0, 0.5, None),
    (UNLIKE, LUNG, "emphysema_percent"): Limit(1.0, 0.778, 1, 26.829),
    (UNLIKE, LUNG, "holes_percent"): Limit(0.5, 0.804, 1, 9.047),
    (UNLIKE, LUNG, "laa950_percent"): Limit(23.261, 0.266, 1, 27.348),
    (UNLIKE, LUNG, "mass_g"): Limit(7.255, 0.155, 1, None),
    (UNLIKE, LUNG, "new_holes_percent"): Limit(0.4, 0.0, 0.5, 0.4),
}


def limit_of(
    images: str, kind: str, figure: str, level: float,
    limits: Mapping[tuple[str, str, str], Limit] = LIMITS,
) -> float | None:  # fmt: skip
    """The figure's limit, if it has one. It is never narrower for unlike images than for alike."""
    keys = [(images, kind, figure), (ALIKE, kind, figure)]
    if images == UNLIKE and figure in ("emphysema_percent", "holes_percent"):
        # Noise can hide faint disease in every lobe at once, so a lung takes a lobe's limit too.
        keys += [(UNLIKE, LOBE, figure), (ALIKE, LOBE, figure)]
    return max((round(limits[key].at(level), 3) for key in keys if key in limits), default=None)
