"""Which scans stand apart from their cohort, and why."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from EmphysemaSVMLib.cohort.table import Entry

LIMIT_Z, MIN_SCANS = 3.5, 5
_MAD_TO_SD = 1.4826
_RIGHT_PERCENT = (25, 75)  # beyond this a lung was missed or removed, whatever the cohort


def right_percent(row: Entry) -> float | None:
    total = row.get("both_volume_ml")
    return 100 * row["right_volume_ml"] / total if total else None


@dataclass(frozen=True)
class _Measure:
    title: str
    layout: str
    min_spread: float
    """So that in a uniform cohort a trifling difference is no outlier."""
    source: str | Callable[[Entry], float | None]

    def of(self, row: Entry) -> float | None:
        return row.get(self.source) if isinstance(self.source, str) else self.source(row)


_MEASURES = (
    _Measure("Lung volume", "{:.0f} mL", 300, "both_volume_ml"),
    _Measure("Right lung's share", "{:.0f}%", 2, right_percent),
    _Measure("Emphysema", "{:.1f}%", 2, "both_emphysema_percent"),
    _Measure("Air", "{:.0f} HU", 8, "measured_air_hu"),
    _Measure("Blur", "{:.2f} mm²", 0.15, "measured_blur_mm2"),
    _Measure("Noise", "{:.0f} HU", 3, "measured_noise_hu"),
    _Measure("Slice thickness", "{:.1f} mm", 0.75, "measured_thickness_mm"),
)


@dataclass(frozen=True)
class Outlier:
    z: float
    why: str


def flags(rows: Sequence[Entry]) -> list[list[Outlier]]:
    """For each row. The median and its deviation are used, since outliers do not move them."""
    found: list[list[Outlier]] = [[] for _ in rows]
    for measure in _MEASURES:
        values = {i: value for i, row in enumerate(rows) if (value := measure.of(row)) is not None}
        if len(values) < MIN_SCANS:
            continue
        median = float(np.median([*values.values()]))
        deviation = float(np.median([abs(value - median) for value in values.values()]))
        for index, value in values.items():
            z = (value - median) / max(_MAD_TO_SD * deviation, measure.min_spread)
            if abs(z) > LIMIT_Z:
                this, usual = map(measure.layout.format, (value, median))
                why = f"{measure.title} is {this}; the median is {usual} (z = {z:+.1f})."
                found[index].append(Outlier(abs(z), why))
    for row, own in zip(rows, found, strict=True):
        share = right_percent(row)
        if share is not None and not _RIGHT_PERCENT[0] <= share <= _RIGHT_PERCENT[1]:
            own.append(Outlier(LIMIT_Z, "One lung is missing or very small."))
    return found
