"""The value that a scanner gives to air."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from EmphysemaSVMLib.core.arrays import Array, Ints, Mask
from EmphysemaSVMLib.core.morphology import between, bounding_box, erode
from EmphysemaSVMLib.scanner.blocks import blocks
from EmphysemaSVMLib.scanner.slabs import through_lungs

ROOM, BODY, GUESS = "around the body", "airways and fat", "one reference in the body"

_SLICES_FOR_ROOM, _SLICES_FOR_FAT = 6, 16
_BLOCK_MM = 6.0
_PLAUSIBLE_HU = (-1080, -850)
_MIN_BLOCKS = 4
_SAME_AIR_HU = 12  # Clothes, pads and the table read more than this above the air.
_OPEN_AIR_MM2 = 400
# A block with this share at one value was blanked. Clipping at the floor takes only about half.
_BLANKED_SHARE = 0.8
_DARKEST_LUNG_PERCENT = 0.1

_FAT_HU = (-190, -30)
# This holds for the darkest twentieth of fat, with a spread of 5 HU over 17 patients.
_FAT_ABOVE_AIR_HU = 881
_MIN_FAT_BLOCKS = 12
_LUMEN_MARGIN_MM, _MIN_LUMEN_MM2 = 3.0, 15.0
_LUMEN_ABOVE_AIR_HU = 8  # Scatter lifts even the darkest slices of the lumen.
# Fat is a steadier reference than the lumen, but shows only an offset. Where the two disagree, the
# whole scale is off, and the lumen counts for more.
_APART_HU, _LUMEN_WEIGHT = (35, 65), (0.1, 1.0)


@dataclass(frozen=True)
class AirValue:
    hu: float | None = None
    source: str | None = None
    """What the value rests on: ROOM, BODY or GUESS."""


def measure_air(
    hu: Array, spacing_mm: tuple[float, ...], areas: Ints, lungs: Callable[[int], Mask],
    lumen: Callable[[], float | None] = lambda: None,
) -> AirValue:  # fmt: skip
    """Measure air, given rough lungs: their area in each slice, and their mask in any one.

    `lumen` gives the `lumen_hu` of the central airways, and is called only with no room in view.
    """

    def sampled(count: int) -> tuple[Array, Mask]:
        levels = through_lungs(areas, count)
        return hu[levels], np.array([lungs(index) for index in levels])

    if (value := _in_room(*sampled(_SLICES_FOR_ROOM), spacing_mm)) is not None:
        return AirValue(value, ROOM)
    return AirValue(*_in_body(*sampled(_SLICES_FOR_FAT), lumen(), spacing_mm))


def _in_room(planes: Array, lungs: Mask, spacing_mm: tuple[float, ...]) -> float | None:
    # All that lies between the lungs is in the body too.
    pixels, in_lung, in_chest = (_blocks(a, spacing_mm) for a in (planes, lungs, between(lungs, 2)))
    value = _open_air(pixels, in_chest) if pixels.size else None
    lung = pixels[in_lung.all(axis=-1)].mean(axis=-1)
    if value is not None and lung.size and value > np.percentile(lung, 5) + _SAME_AIR_HU:
        return None  # No lung is darker than air, so this was not air.
    return value


def _in_body(
    planes: Array, lungs: Mask, lumen_hu: float | None, spacing_mm: tuple[float, ...]
) -> tuple[float | None, str | None]:
    """The value, and what it rests on."""
    pixels, in_lung = _blocks(planes, spacing_mm), _blocks(lungs, spacing_mm)
    by_fat, by_lumen = _by_fat(pixels), lumen_hu and lumen_hu - _LUMEN_ABOVE_AIR_HU
    lung = pixels[in_lung.all(axis=-1)].mean(axis=-1)
    if by_fat is None or by_lumen is None:
        value, source = by_fat or by_lumen, GUESS
    else:
        apart = by_lumen - by_fat
        # A lumen that is as dense as much of the lung may be lung, and cannot overrule the fat.
        credible = not lung.size or by_lumen + _SAME_AIR_HU < np.percentile(lung, 25)
        weight = np.interp(abs(apart) * credible, _APART_HU, _LUMEN_WEIGHT)
        value, source = by_fat + apart * weight, BODY
    if value is None:
        return None, None
    darkest = np.percentile(lung, _DARKEST_LUNG_PERCENT) + _SAME_AIR_HU / 2 if lung.size else value
    return float(np.clip(round(min(value, darkest)), *_PLAUSIBLE_HU)), source


def _blocks(planes: Array, spacing_mm: tuple[float, ...]) -> Array:
    return blocks(planes, [max(round(_BLOCK_MM / step), 2) for step in spacing_mm])


def lumen_hu(hu: Array, airways: Mask, spacing_mm: tuple[float, ...]) -> float | None:
    """The middle of the trachea and main bronchi, in the slices where it is darkest."""
    if not airways.any():
        return None
    box = bounding_box(airways, (0, 1, 1))
    cores = erode(airways[box], round(_LUMEN_MARGIN_MM / min(spacing_mm)))
    wide = cores.sum(axis=(1, 2)) * np.prod(spacing_mm) > _MIN_LUMEN_MM2
    values = [np.median(hu[box][index][cores[index]]) for index in np.flatnonzero(wide)]
    return float(np.percentile(values, 5)) if values else None


def _by_fat(pixels: Array) -> float | None:
    mean = pixels.mean(axis=-1)
    fat = pixels[(_FAT_HU[0] < mean) & (mean < _FAT_HU[1])]
    if len(fat) < _MIN_FAT_BLOCKS:
        return None
    spread = fat.std(axis=-1)
    even = fat[spread <= np.percentile(spread, 35)]
    return float(np.percentile(even.mean(axis=-1), 5)) - _FAT_ABOVE_AIR_HU


def _open_air(pixels: Array, in_chest: Mask) -> float | None:
    """The darkest even patches outside the body, if there are enough to be more than a mattress.

    The median of their pixels is taken, since clipping at -1024 HU would raise a mean.
    """
    mean, lowest = pixels.mean(axis=-1), pixels.min(axis=-1)
    padding = ((pixels == lowest[..., None]).mean(axis=-1) > _BLANKED_SHARE) | (lowest < -1500)
    spoilt = padding | in_chest.any(axis=-1) | ~_in_field(mean.shape[1:])
    usable = (_PLAUSIBLE_HU[0] < mean) & (mean < _PLAUSIBLE_HU[1])
    usable &= ~spoilt & ~ndimage.binary_dilation(padding, np.ones((1, 3, 3)))
    if np.count_nonzero(usable) < _MIN_BLOCKS:
        return None
    level = np.percentile(mean[usable], 10, method="lower")
    # Climb to the nearest peak, since in noise the darkest blocks are only its tail.
    for _ in range(4):
        air = usable & (np.abs(mean - level) < _SAME_AIR_HU)
        level = mean[air].mean()
    # The table lies on one side only, so the darker of two sides is open air.
    areas = (part.sum() * _BLOCK_MM**2 / len(air) for part in (air, *np.array_split(usable, 2, 1)))
    return float(np.median(pixels[air])) if min(areas) > _OPEN_AIR_MM2 else None


def _in_field(shape: tuple[int, ...]) -> Mask:
    """The circle that a scanner reconstructs; the corners beyond it are often filled in."""
    rows, columns = (np.arange(length) - (length - 1) / 2 for length in shape)
    return np.hypot(rows[:, None], columns) < max(shape) / 2 - 1
