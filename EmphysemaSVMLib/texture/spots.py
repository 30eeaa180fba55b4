"""Every dark spot of a plane, and the rings around it. A spot that is emphysema is a hole."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from EmphysemaSVMLib.core import resampling
from EmphysemaSVMLib.core.arrays import Floats, Ints, Mask

# Amounts of tissue are in HU above air.
DENSE, WALL = 380.0, 650.0
_STEADYING = 50.0  # Without this offset the logarithms would swing with the noise near air.
_SMOOTHING_MM, _BACKGROUND_MM = 0.9, 7.0
_RINGS_MM = (2.2, 3.3, 4.4, 6.0, 8.0, 10.5)
_WALLED_RINGS = (1, 2, 4)
_SPOKES = 12
_VESSELS_MM = (3.0, 9.0)
_LEAST_DEPTH, _LEAST_LOSS = 8.0, 0.08

NAMES = (
    *(f"ring_{mm}_{what}" for what in ("low", "median", "weakest_axis") for mm in _RINGS_MM),
    *(f"ring_{_RINGS_MM[k]}_high" for k in _WALLED_RINGS),
    "floor", "below_lung", "over_mottle", "wall", "vessels_close", "vessels_around",
)  # fmt: skip


@dataclass(frozen=True)
class Spots:
    """Each array but `vessels` has a row for each spot."""

    rows: Ints
    columns: Ints
    features: Floats
    floor: Floats
    """The tissue at its middle."""
    rim: Floats
    """The tissue of the lung that encloses it."""
    background: Floats
    """The tissue of the lung further around."""
    radius_mm: Floats
    vessels: Floats
    """For each pixel of the plane, how much is bright around it."""

    @property
    def loss(self) -> Floats:
        """The share of the tissue that is missing."""
        return 1 - self.floor / self.rim


def find_spots(hu: Floats, lungs: Mask, pixel_mm: float) -> Spots:
    """The local minima that lie clearly below their surroundings. `hu` has air at -1000."""
    tissue = np.maximum(hu + np.float32(1000), 0)
    inside = lungs & (tissue < DENSE)
    near = resampling.masked_mean(inside, _SMOOTHING_MM / pixel_mm)(tissue)
    around = resampling.masked_mean(inside, _BACKGROUND_MM / pixel_mm)
    lung = around(np.minimum(tissue, 1.25 * around(tissue)))
    mottle = around(np.abs(near - lung).clip(max=0.25 * lung))
    rows, columns = np.nonzero(inside & _is_lowest(np.where(inside, near, np.inf)))

    reach, offsets = _rings(pixel_mm)
    padded = np.pad(tissue, reach, mode="reflect")
    flat = offsets[0] * padded.shape[1] + offsets[1]
    rings = padded.ravel()[
        ((rows + reach) * padded.shape[1] + columns + reach)[:, None, None] + flat
    ]
    ranked = np.sort(rings, axis=2)
    floor = (near[rows, columns] + tissue[rows, columns]) / 2
    # The darker half of a ring is parenchyma, even beside a vessel or the chest wall.
    rim = np.maximum(np.minimum(ranked[..., 2:5].mean(axis=2), DENSE).max(axis=1), 1)
    kept = rim - floor > np.maximum(_LEAST_DEPTH, _LEAST_LOSS * rim)
    rows, columns, rings, ranked, floor, rim = (
        each[kept] for each in (rows, columns, rings, ranked, floor, rim)
    )

    def over_floor(values: Floats) -> Floats:
        capped = np.minimum(values, DENSE + _STEADYING) + _STEADYING
        return np.log(capped / (floor[:, None] + _STEADYING))

    # Motion leaves dark flares beside vessels and the heart, and bronchi run with arteries.
    bright = np.clip(tissue - 1.5 * lung, 0, WALL)
    vessels = [
        np.log(resampling.blurred(bright, mm / pixel_mm) + _STEADYING / 10) for mm in _VESSELS_MM
    ]
    opposite = (rings[..., : _SPOKES // 2] + rings[..., _SPOKES // 2 :]) / 2
    depth, medians = rim - floor, ranked[..., 5:7].mean(axis=2)
    features = np.column_stack([
        over_floor(ranked[..., :2].mean(axis=2)),
        over_floor(medians),
        over_floor(opposite.min(axis=2)),
        np.log(ranked[:, _WALLED_RINGS, -3] + _STEADYING) - np.log(rim + _STEADYING)[:, None],
        np.log(floor + _STEADYING),
        over_floor(lung[rows, columns, None]),
        np.log1p(depth / (mottle[rows, columns] + 2)),
        (rings[:, 3:] > WALL).mean(axis=(1, 2)),
        *(each[rows, columns] for each in vessels),
    ])  # fmt: skip
    within = (np.minimum(medians, DENSE) < (floor + depth / 2)[:, None]).cumprod(axis=1).sum(axis=1)
    radius_mm = np.array([_RINGS_MM[0] / 2, *_RINGS_MM])[within] + _RINGS_MM[0] / 4
    return Spots(rows, columns, features, floor, rim, lung[rows, columns], radius_mm, vessels[-1])


def _is_lowest(values: Floats) -> Mask:
    """The pixels that are lowest among their eight neighbours. Of equal ones, the first counts."""
    padded, lowest = np.pad(values, 1, constant_values=np.inf), np.ones(values.shape, bool)
    for down, across in np.ndindex(3, 3):
        other = padded[down:, across:][: len(values), : values.shape[1]]
        lowest &= values < other if (down, across) < (1, 1) else values <= other
    return lowest


@lru_cache(8)
def _rings(pixel_mm: float) -> tuple[int, Ints]:
    """The furthest offset, and (axis, ring, spoke) in pixels."""
    angles = 2 * np.pi * np.arange(_SPOKES) / _SPOKES
    spokes = np.round([np.sin(angles), np.cos(angles)], 6)[:, None]
    offsets = np.rint(spokes * np.array(_RINGS_MM)[:, None] / pixel_mm).astype(np.intp)
    return max(int(offsets.max()), 1), offsets
