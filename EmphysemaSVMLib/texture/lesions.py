"""Evidence at the scale of one hole: every dark spot of a plane, and the rings around it."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from EmphysemaSVMLib.core import resampling
from EmphysemaSVMLib.core.arrays import Floats, Ints, Mask
from EmphysemaSVMLib.texture.texture import Lesions

_SPOKES = 12
_RINGS = len(Lesions().rings_mm)
_WALLED_RINGS = (1, 2, 4)

SPOT_NAMES = (
    *(f"ring_{k}_{what}" for what in ("low", "median", "weakest_axis") for k in range(_RINGS)),
    *(f"ring_{k}_high" for k in _WALLED_RINGS),
    "floor", "below_lung", "over_noise", "over_mottle", "noise", "coarse_noise", "wall",
    "vessels_close", "vessels_around",
)  # fmt: skip
NAMES = (
    "best_central",
    "best_near",
    "central",
    "near",
    "emptied",
    "faint_central",
    "faint_near",
    "vessels",
    "noise",
    "coarse_noise",
)
"""Of a tile: what the spots around its centre add up to."""


@dataclass(frozen=True)
class Spots:
    """Candidate holes. Tissue is in HU above air."""

    rows: Ints
    columns: Ints
    features: Floats
    floor: Floats
    rim: Floats
    """The tissue of the lung around it."""
    radius_mm: Floats
    log_odds: Floats
    """Of being emphysema."""
    vessels: Floats
    """For each pixel of the plane, how much is bright around it."""
    noise_hu: Floats
    """Fine and coarse."""

    def judged(self, log_odds: Floats) -> "Spots":
        return replace(self, log_odds=log_odds)

    @property
    def loss(self) -> Floats:
        return 1 - self.floor / self.rim


def find_spots(hu: Floats, lungs: Mask, noise_hu: Floats, pixel_mm: float, how: Lesions) -> Spots:
    """Not yet judged, beyond their depth. `hu` has air at -1000."""
    tissue = np.maximum(hu + np.float32(1000), 0)
    inside = lungs & (tissue < how.dense)
    near = resampling.masked_mean(inside, how.smoothing_mm / pixel_mm)(tissue)
    around = resampling.masked_mean(inside, how.background_mm / pixel_mm)
    lung = around(np.minimum(tissue, 1.25 * around(tissue)))
    mottle = around(np.minimum(np.abs(near - lung), 0.25 * lung))
    rows, columns = np.nonzero(inside & _is_lowest(np.where(inside, near, np.inf)))

    reach, offsets = _rings(how.rings_mm, pixel_mm)
    padded = np.pad(tissue, reach, mode="reflect")
    flat = offsets[0] * padded.shape[1] + offsets[1]
    rings = padded.ravel()[
        ((rows + reach) * padded.shape[1] + columns + reach)[:, None, None] + flat
    ]
    ranked = np.sort(rings, axis=2)
    floor = (near[rows, columns] + tissue[rows, columns]) / 2
    # The darker half of a ring is parenchyma, even beside a vessel or the chest wall.
    levels = np.minimum(ranked[..., 2:5].mean(axis=2), how.dense)
    rim = np.maximum(levels.max(axis=1), 1)
    kept = rim - floor > np.maximum(how.least_depth, how.least_loss * rim)
    rows, columns, rings, ranked, floor, levels, rim = (
        each[kept] for each in (rows, columns, rings, ranked, floor, levels, rim)
    )

    def over_floor(values: Floats) -> Floats:
        capped = np.minimum(values, how.dense + how.noise_floor) + how.noise_floor
        return np.log(capped / (floor[:, None] + how.noise_floor))

    vessels = [_vessels(tissue, lung, mm / pixel_mm, how) for mm in how.vessels_mm]
    opposite = (rings[..., : _SPOKES // 2] + rings[..., _SPOKES // 2 :]) / 2
    depth = rim - floor
    features = np.column_stack([
        over_floor(ranked[..., :2].mean(axis=2)),
        over_floor(ranked[..., 5:7].mean(axis=2)),
        over_floor(opposite.min(axis=2)),
        np.log(ranked[:, _WALLED_RINGS, -3] + how.noise_floor)
        - np.log(rim + how.noise_floor)[:, None],
        np.log(floor + how.noise_floor),
        over_floor(lung[rows, columns, None]),
        np.log1p(np.maximum(lung[rows, columns] - floor, 0) / noise_hu[1]),
        np.log1p(depth / (mottle[rows, columns] + 2)),
        np.tile(np.log(noise_hu), (len(rows), 1)),
        (rings[:, 3:] > how.wall).mean(axis=(1, 2)),
        *(each[rows, columns] for each in vessels),
    ])  # fmt: skip
    rising = np.minimum(ranked[..., 5:7].mean(axis=2), how.dense) < (floor + depth / 2)[:, None]
    radius_mm = (
        np.array([how.rings_mm[0] / 2, *how.rings_mm])[rising.cumprod(axis=1).sum(axis=1)]
        + how.rings_mm[0] / 4
    )
    loss = depth / rim
    by_depth = how.odds_per_loss * (loss - how.even_loss)
    return Spots(rows, columns, features, floor, rim, radius_mm, by_depth, vessels[-1], noise_hu)


def _vessels(tissue: Floats, lung: Floats, sigma_px: float, how: Lesions) -> Floats:
    """Motion leaves dark flares beside vessels and the heart, and bronchi run with arteries."""
    bright = np.clip(tissue - 1.5 * lung, 0, how.wall)
    return np.log(resampling.blurred(bright, sigma_px) + how.noise_floor / 10)


def _is_lowest(values: Floats) -> Mask:
    """Among its eight neighbours. Of two that are equal, as on a clipped floor, only the first."""
    padded, lowest = np.pad(values, 1, constant_values=np.inf), np.ones(values.shape, bool)
    for down, across in np.ndindex(3, 3):
        other = padded[down:, across:][: len(values), : values.shape[1]]
        lowest &= values < other if (down, across) < (1, 1) else values <= other
    return lowest


@lru_cache(8)
def _rings(radii_mm: tuple[float, ...], pixel_mm: float) -> tuple[int, Ints]:
    """The furthest offset, and (axis, ring, spoke) in pixels."""
    angles = 2 * np.pi * np.arange(_SPOKES) / _SPOKES
    spokes = np.round([np.sin(angles), np.cos(angles)], 6)[:, None]
    offsets = np.rint(spokes * np.array(radii_mm)[:, None] / pixel_mm).astype(np.intp)
    return max(int(offsets.max()), 1), offsets


def gather(spots: Spots, rows: Floats, columns: Floats, pixel_mm: float, how: Lesions) -> Floats:
    """(n, len(NAMES)) for the tiles with these centres."""
    likely = spots.log_odds > how.ignored_below
    log_odds = np.minimum(spots.log_odds[likely], -how.ignored_below)
    sure, faint = (1 / (1 + np.exp(-x)) for x in (log_odds, log_odds / 2 + 0.5))
    apart = (rows[:, None] - spots.rows[likely]) ** 2 + (
        columns[:, None] - spots.columns[likely]
    ) ** 2
    apart = apart.astype(np.float32) * np.float32(-0.5 * pixel_mm**2)
    central, near = (np.exp(np.maximum(apart / np.float32(mm**2), -30)) for mm in how.gather_mm)
    emptied = sure * spots.loss[likely] * spots.radius_mm[likely]
    best = [
        (weights * (log_odds - how.ignored_below)).max(axis=1, initial=0)
        for weights in (central, near)
    ]
    sums = [
        (w * v).sum(axis=1)
        for w, v in (
            (central, sure),
            (near, sure),
            (near, emptied),
            (central, faint),
            (near, faint),
        )
    ]
    at = (
        np.rint(c).astype(int).clip(0, n - 1)
        for c, n in zip((rows, columns), spots.vessels.shape, strict=True)
    )
    vessels = spots.vessels[tuple(at)]
    return np.column_stack(
        [*best, *np.sqrt(sums), vessels, np.tile(np.log(spots.noise_hu), (len(rows), 1))]
    )


def outlines(spots: Spots, chosen: Mask, hu: Floats, pixel_mm: float) -> tuple[Ints, Ints, Ints]:
    """The (row, column, spot) of each pixel that is darker than half-way up its spot's side."""
    which = np.flatnonzero(chosen)
    reach = int(np.ceil((spots.radius_mm[which].max(initial=0) * 1.3 + 1) / pixel_mm))
    down, across = np.indices((2 * reach + 1,) * 2).reshape(2, -1) - reach
    spot, at = np.nonzero(
        np.hypot(down, across) * pixel_mm <= spots.radius_mm[which, None] * 1.3 + 1
    )
    spot = which[spot]
    rows = (spots.rows[spot] + down[at]).clip(0, hu.shape[0] - 1)
    columns = (spots.columns[spot] + across[at]).clip(0, hu.shape[1] - 1)
    dark = hu[rows, columns] + 1000 <= (spots.floor + spots.rim)[spot] / 2
    return rows[dark], columns[dark], spot[dark]
