"""Decide which pockets of air in the body are lung."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from EmphysemaSVMLib.ct.coarse import Coarse
from EmphysemaSVMLib.ct.masks import Mask, Pieces, closed, convex_hull, dilate, erode, rim

_AIR_RANGE_HU = (-1030, -910)
_GAS_ABOVE_AIR_HU = 50
_OPEN_ABOVE_AIR_HU = 250  # darker than any voxel that holds part of the diaphragm
_VESSEL_CONTRAST_HU = 50
_VESSEL_OVER_NOISE = 4
_MIN_LUNG_MM2 = 1200.0
_MIN_LONE_PIECE_MM2 = 150.0
_MAX_CONTIGUOUS_MM = 7.5


@dataclass(frozen=True)
class Pockets:
    """The air of each slice in connected pieces, and what each piece looks like."""

    pieces: Pieces
    inside: Mask
    """Within the body, so neither the room nor the table."""
    parenchyma: Mask
    """Evenly denser than air."""
    lung: Mask
    """Large and textured enough to be nothing else."""


def air_level(air: Mask, coarse: Coarse) -> float:
    """What this scanner reads for pure air, in HU."""
    open_air = erode(air, 2)
    values = _local_mean(coarse.hu)[open_air][::7]
    return float(np.clip(np.percentile(values, 10), *_AIR_RANGE_HU)) if values.size else -1000.0


def find_pockets(air: Mask, body: Mask, padding: Mask, air_hu: float, coarse: Coarse) -> Pockets:
    pieces = Pieces(air)
    area_mm2 = pieces.size * coarse.cell_mm2
    core = erode(closed(air), 2)
    mean_hu = _local_mean(coarse.hu)
    gas = pieces.share(mean_hu < air_hu + _GAS_ABOVE_AIR_HU, of=core)
    vessels = pieces.share(dilate(_vessels(coarse.hu, mean_hu, core), 2), of=core)
    solid = pieces.share(erode(air, 2))

    cut_off = pieces.count(dilate(padding) | rim(air.shape)) > 0
    embraced = pieces.share(convex_hull(body))
    inside = np.where(cut_off, (embraced > 0.4) & (vessels > 0.15), embraced > 0.9)

    dark = pieces.share(coarse.hu < air_hu + _GAS_ABOVE_AIR_HU)
    parenchyma = inside & (gas < 0.3) & (dark < 0.15)
    lung = inside & (area_mm2 > _MIN_LUNG_MM2) & ((parenchyma & (solid > 0.2)) | (vessels > 0.3))
    return Pockets(pieces, inside, parenchyma, lung)


def _local_mean(hu: NDArray[np.int16]) -> NDArray[np.int16]:
    padded = np.pad(hu, ((0, 0), (1, 1), (1, 1)), mode="edge")
    rows = padded[:, :-2] + padded[:, 1:-1] + padded[:, 2:]
    return (rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]) // 9


def _vessels(hu: NDArray[np.int16], mean_hu: NDArray[np.int16], core: Mask) -> Mask:
    """Specks that are brighter than their surroundings by more than noise would make them."""
    if not core.any():
        return core
    contrast_hu = hu - mean_hu
    noise_hu = 1.48 * float(np.median(np.abs(contrast_hu[core][::7])))
    return core & (contrast_hu > max(_VESSEL_CONTRAST_HU, _VESSEL_OVER_NOISE * noise_hu))


def gather_lungs(pockets: Pockets, air_hu: float, coarse: Coarse) -> Mask:
    """The certain lung, with the apices, recesses and bullae that carry on from it."""
    pieces = pockets.pieces
    kept = pockets.lung.copy()
    contiguous = coarse.spacing_mm[0] <= _MAX_CONTIGUOUS_MM and len(coarse.hu) > 1
    if not contiguous:
        kept |= pockets.parenchyma & (pieces.size * coarse.cell_mm2 > _MIN_LONE_PIECE_MM2)
    clear = coarse.hu < air_hu + _OPEN_ABOVE_AIR_HU
    upwards = [(level, level + 1) for level in range(len(clear) - 1)]
    downwards = [(to, source) for source, to in reversed(upwards)]
    for source, to in upwards + downwards + upwards:
        labels = pieces.labels[to]
        reached = np.take(kept, pieces.labels[source]) & pieces.mask[to]
        overlap = np.bincount(labels[reached], minlength=len(kept))
        kept |= pockets.parenchyma & (overlap > 0.2 * pieces.size)
        # Gas under the diaphragm can lie right below lung in the next slice; a bulla is open to it.
        if contiguous or to > source:
            opening = np.bincount(labels[reached & clear[source] & clear[to]], minlength=len(kept))
            kept |= pockets.inside & (opening > 0.25 * pieces.size)
    return pieces.select(kept)
