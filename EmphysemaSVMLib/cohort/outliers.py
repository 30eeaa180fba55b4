"""Which scans were acquired unlike the rest of their cohort, and how."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from EmphysemaSVMLib.cohort.table import Entry

LIMIT_Z, MIN_SCANS = 3.5, 5
_MAD_TO_SD = 1.4826


@dataclass(frozen=True)
class _Measure:
    title: str
    layout: str
    min_spread: float
    """The least spread assumed, so that a trifle is no outlier in a uniform cohort."""
    column: str


# Only scanner measures are checked, since disease moves the lungs' figures and their volume.
_MEASURES = (
    _Measure("Air", "{:.0f} HU", 8, "measured_air_hu"),
    _Measure("Blur", "{:.2f} mm²", 0.15, "measured_blur_mm2"),
    _Measure("Noise", "{:.0f} HU", 3, "measured_noise_hu"),
    _Measure("Slice thickness", "{:.1f} mm", 0.75, "measured_thickness_mm"),
)


@dataclass(frozen=True)
class Outlier:
    z: float
    why: str


def outliers(rows: Sequence[Entry]) -> list[list[Outlier]]:
    """Each row's outliers, judged by the median and its deviation, which outliers do not move."""
    found: list[list[Outlier]] = [[] for _ in rows]
    for measure in _MEASURES:
        values = {
            i: value for i, row in enumerate(rows) if (value := row.get(measure.column)) is not None
        }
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
    return found
