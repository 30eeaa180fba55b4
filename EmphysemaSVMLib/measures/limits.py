"""How far a figure moves when only the scanning changes. Simulated: no patient was scanned twice.

Testing/Benchmarks/repeatability.py measures these, with the bundled model at its defaults.
"""

from dataclasses import dataclass

LUNG, LOBE = "lung", "lobe"
ALIKE, UNLIKE = "alike", "unlike"
"""Two images in their noise, blur and thickness. Unlike ones need wider limits."""


@dataclass(frozen=True)
class Limit:
    """In the figure's own unit."""

    floor: float
    slope: float
    power: float
    """Of the figure's level, so that a clean lobe's limit is small."""
    ceiling: float | None
    """A share varies no more once much of the region is diseased."""

    def at(self, level: float) -> float:
        limit = float(self.floor + self.slope * level**self.power)
        return limit if self.ceiling is None else min(limit, self.ceiling)


LIMITS: dict[tuple[str, str, str], Limit] = {
    (ALIKE, LUNG, "emphysema_percent"): Limit(0.25, 0.581, 1, 12.945),
    (ALIKE, LUNG, "holes_percent"): Limit(0.25, 0.674, 1, 6.084),
    (ALIKE, LUNG, "mass_g"): Limit(6.594, 0.051, 1, None),
    (ALIKE, LUNG, "adjusted_perc15_g_per_l"): Limit(2.893, 0.09, 1, None),
    (ALIKE, LUNG, "adjusted_harmonised_perc15_g_per_l"): Limit(0.0, 0.139, 1, None),
    (ALIKE, LOBE, "emphysema_percent"): Limit(0.25, 4.865, 0.75, 20.933),
    (ALIKE, LOBE, "holes_percent"): Limit(0.25, 1.83, 0.75, 16.237),
    (ALIKE, LOBE, "mass_g"): Limit(2.952, 0.46, 1, None),
    (ALIKE, LOBE, "adjusted_perc15_g_per_l"): Limit(8.659, 0.05, 1, None),
    (ALIKE, LOBE, "adjusted_harmonised_perc15_g_per_l"): Limit(0.0, 0.496, 0.75, None),
    (UNLIKE, LUNG, "emphysema_percent"): Limit(0.25, 3.316, 0.5, 12.945),
    (UNLIKE, LUNG, "holes_percent"): Limit(0.25, 0.679, 1, 6.084),
    (UNLIKE, LUNG, "mass_g"): Limit(2.032, 0.134, 1, None),
    (UNLIKE, LUNG, "adjusted_perc15_g_per_l"): Limit(72.875, 0.0, 0.5, None),
    (UNLIKE, LUNG, "adjusted_harmonised_perc15_g_per_l"): Limit(0.0, 0.139, 1, None),
    (UNLIKE, LOBE, "emphysema_percent"): Limit(0.25, 4.865, 0.75, 20.933),
    (UNLIKE, LOBE, "holes_percent"): Limit(0.25, 1.83, 0.75, 16.237),
    (UNLIKE, LOBE, "mass_g"): Limit(5.845, 0.443, 1, None),
    (UNLIKE, LOBE, "adjusted_perc15_g_per_l"): Limit(31.772, 6.291, 0.5, None),
    (UNLIKE, LOBE, "adjusted_harmonised_perc15_g_per_l"): Limit(0.923, 0.463, 0.75, None),
}
