"""What the image shows along a border between lobes: a fissure, none, or too little to tell."""

from dataclasses import dataclass

import numpy as np

from EmphysemaSVMLib.anatomy.fissures import sheets
from EmphysemaSVMLib.anatomy.layers import FULL, Layers
from EmphysemaSVMLib.anatomy.surface import NODE_MM, Surface
from EmphysemaSVMLib.core.arrays import Array, Floats, Mask
from EmphysemaSVMLib.core.morphology import Pieces, dilate
from EmphysemaSVMLib.core.resampling import masked_mean

SEEN, ABSENT, UNTOLD = 1, 2, 3

_REACH_MM, _APART_MM = 16, 6  # The lung between these distances shows what chance gives.
_OVER_CHANCE, _LEAST_SEEN_MM2 = 2.2, 500
_SEEN_OVER_MM, _CLEAR_OVER_MM = 3.0, 10.0
_LEAST_CHANCE = 0.1  # A noiseless image would otherwise show a fissure in every ripple.
_LEGIBLE_OVER_CHANCE = 3.5
_VESSEL, _CROSSING_MM = 0.4 * FULL, 3
_FUSED_AROUND_MM = 24.0  # Vessels large enough to show cross fused lung about this far apart.
_STEEPEST_AREA = 1.3  # A node that stands for this many times its own area slopes by 40°.
_CLEAR_SHARE = 0.45
_MOSTLY_SEEN = 0.3
_ANCHORED = 0.05  # With less of a fissure seen, a band without vessels can lie 2 cm off.


@dataclass(frozen=True)
class Border:
    """Each array has a value for each node of the surface."""

    surface: Surface
    states: Array
    """SEEN, ABSENT, UNTOLD, or 0 where the surface is no border."""
    supported: Mask
    """Where it rests on a fissure, on a band without vessels, or on a user's word."""
    above: Array
    below: Array
    """These two are the lobes on either side, or 0."""
    illegible: str = ""
    """Why a fissure that is absent cannot be told here from one that does not show."""

    @property
    def lobes(self) -> set[int]:
        return {*np.unique([self.above, self.below]).tolist()} - {0}

    def area_mm2(self, where: Mask) -> float:
        return float(self.surface.areas_mm2[where & (self.states > 0)].sum())

    def share(self, where: Mask) -> float:
        return self.area_mm2(where) / max(self.area_mm2(self.states > 0), 1)

    @property
    def mostly_seen(self) -> bool:
        return self.share(self.states == SEEN) >= _MOSTLY_SEEN

    @property
    def guessed(self) -> bool:
        return self.share(self.supported) < 1 / 2


def judged(surface: Surface, layers: Layers, above: Array, below: Array, sharp: bool) -> Border:
    """The border as the image shows it. Only a `sharp` image can show an absent fissure."""
    layers, middle = layers.around(surface, _REACH_MM), _REACH_MM
    on = layers.inside[..., middle] & (above > 0)
    apart = layers.inside & (abs(np.arange(2 * _REACH_MM + 1) - middle) >= _APART_MM)
    if not on.any() or not apart.any():
        return Border(surface, UNTOLD * (above > 0).view(np.uint8), np.zeros_like(on), above, below)
    filled = sheets((layers.ridge != 0).view(np.int8)) * FULL  # Vessels and the wall are zero.
    sheet = sheets(layers.ridge) / np.maximum(filled, 1 / 2)
    low, usual, high = np.percentile(sheet[apart][::3], (16, 50, 84))
    chance = max((high - low) / 2, _LEAST_CHANCE)
    own = masked_mean(on, _SEEN_OVER_MM / NODE_MM)(sheet[..., middle - 1 : middle + 2].max(axis=2))
    patches = Pieces((on & (own - usual > _OVER_CHANCE * chance))[None])
    seen = patches.select(patches.size * NODE_MM**2 > _LEAST_SEEN_MM2)[0]
    strength = np.median(own[seen]) - usual if seen.any() else 0

    supported = seen | (_clear(layers.vessel, apart, on) & (seen[on].mean() >= _ANCHORED))
    reasons = {
        "the slices are too thick or blurred": not sharp,
        # A border that is little seen may be misplaced, and vessels then cross it anyway.
        "too little of the fissure is seen": seen[on].mean() < _MOSTLY_SEEN,
        "the border is mostly a guess": supported[on].mean() < 1 / 2,
        "the fissure is too faint for the noise": strength < _LEGIBLE_OVER_CHANCE * chance,
    }
    illegible, absent = next((why for why in reasons if reasons[why]), ""), np.zeros_like(on)
    if not illegible:
        # A fissure that runs steeply through the layers does not show in them.
        fused = on & ~seen & (surface.areas_mm2 < _STEEPEST_AREA * NODE_MM**2)
        absent = fused & _crossed(layers.vessel, middle)
        for _ in range(round(_FUSED_AROUND_MM / NODE_MM / 2)):
            absent = dilate(absent, 2) & fused
    states = np.select([seen, absent, on], [SEEN, ABSENT, UNTOLD]).astype(np.uint8)
    return Border(surface, states, supported, above, below, illegible)


def _crossed(vessel: Array, middle: int) -> Mask:
    """Where a vessel lies in the border and goes on to both sides, however obliquely."""
    sides = (vessel[..., middle + way * _CROSSING_MM] > _VESSEL for way in (-1, 1))
    return np.logical_and.reduce([vessel[..., middle] > _VESSEL, *map(dilate, sides)])


def _clear(vessel: Floats, apart: Mask, on: Mask) -> Mask:
    """Where the border has far fewer vessels than the lung to either side."""
    around = masked_mean(on & apart.any(axis=2), _CLEAR_OVER_MM / NODE_MM)
    beside = (vessel * apart).sum(axis=2) / np.maximum(apart.sum(axis=2), 1)
    own = vessel[..., _REACH_MM - 2 : _REACH_MM + 3].mean(axis=2)
    return on & (around(own) < _CLEAR_SHARE * around(beside))
