"""How far a figure moves when only the scanning changes. Simulated: no patient was scanned twice.

Testing/Benchmarks/repeatability.py measures these, with the bundled model at its defaults.
"""

from dataclasses import dataclass

LUNG, LOBE = "lung", "lobe"
ALIKE, UNLIKE = "alike", "unlike"
"""Two images in their noise, blur and thickness. Unlike ones need wider limits."""

FITTED_FOR = "9ed1b4e7e19d6722", 0.5, 0.65
"""The model's fingerprint, the sensitivity and the overlap."""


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
    (ALIKE, LUNG, "emphysema_percent"): Limit(0.25, 0.576, 1, 17.344),
    (ALIKE, LUNG, "holes_percent"): Limit(0.25, 0.746, 1, 7.228),
    (ALIKE, LUNG, "mass_g"): Limit(6.594, 0.051, 1, None),
    (ALIKE, LUNG, "adjusted_perc15_g_per_l"): Limit(2.893, 0.09, 1, None),
    (ALIKE, LUNG, "adjusted_harmonised_perc15_g_per_l"): Limit(0.0, 0.139, 1, None),
    (ALIKE, LOBE, "emphysema_percent"): Limit(0.25, 10.661, 0.5, 26.013),
    (ALIKE, LOBE, "holes_percent"): Limit(0.25, 2.41, 0.75, 18.358),
    (ALIKE, LOBE, "mass_g"): Limit(2.952, 0.46, 1, None),
    (ALIKE, LOBE, "adjusted_perc15_g_per_l"): Limit(8.659, 0.05, 1, None),
    (ALIKE, LOBE, "adjusted_harmonised_perc15_g_per_l"): Limit(0.0, 0.496, 0.75, None),
    # This is wider than the copies need: they hold no faint disease, which noise can hide.
    (UNLIKE, LUNG, "emphysema_percent"): Limit(0.25, 3.316, 0.5, 17.344),
    (UNLIKE, LUNG, "holes_percent"): Limit(0.25, 0.746, 1, 7.228),
    (UNLIKE, LUNG, "mass_g"): Limit(2.032, 0.134, 1, None),
    (UNLIKE, LUNG, "adjusted_perc15_g_per_l"): Limit(72.875, 0.0, 0.5, None),
    (UNLIKE, LUNG, "adjusted_harmonised_perc15_g_per_l"): Limit(0.0, 0.139, 1, None),
    (UNLIKE, LOBE, "emphysema_percent"): Limit(0.25, 10.661, 0.5, 26.013),
    (UNLIKE, LOBE, "holes_percent"): Limit(0.25, 2.41, 0.75, 18.358),
    (UNLIKE, LOBE, "mass_g"): Limit(5.845, 0.443, 1, None),
    (UNLIKE, LOBE, "adjusted_perc15_g_per_l"): Limit(31.772, 6.291, 0.5, None),
    (UNLIKE, LOBE, "adjusted_harmonised_perc15_g_per_l"): Limit(1.049, 0.459, 0.75, None),
}
