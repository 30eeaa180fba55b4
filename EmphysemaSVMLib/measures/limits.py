"""How far a figure moves when only the scanning changes. Simulated: no patient was scanned twice.

Testing/Benchmarks/repeatability.py measures these, with the bundled model at its defaults.
"""

from dataclasses import dataclass

LUNG, LOBE = "lung", "lobe"


@dataclass(frozen=True)
class Limit:
    """In the figure's own unit."""

    floor: float
    slope: float
    power: float
    """A share of lung varies as a count does, with its root. A mass varies in proportion."""

    def at(self, level: float) -> float:
        return float(self.floor + self.slope * level**self.power)


LIMITS: dict[tuple[str, str], Limit] = {}
