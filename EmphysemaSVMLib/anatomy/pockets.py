"""Decide which pockets of air are lung, and which are the room, the table or the gut."""

import numpy as np
from numpy.typing import NDArray

from EmphysemaSVMLib.anatomy.coarse import Coarse, field_edge
from EmphysemaSVMLib.core.arrays import Mask
from EmphysemaSVMLib.core.morphology import (
    Pieces,
    between,
    closed,
    convex_hull,
    dilate,
    erode,
    pieces_in_3d,
)
from EmphysemaSVMLib.core.progress import together

_GAS_ABOVE_AIR_HU = 50
_OPEN_ABOVE_AIR_HU = 250  # Open air is darker than a voxel that holds part of the diaphragm.
_HAZE_BELOW_HU = -200  # Fat is denser than this.
_BONE_HU = 200
_RIB_REACH_CELLS = 4
_VESSEL_CONTRAST_HU = 50

_FRAGMENT_MM2 = 150.0
_TIP_MM2 = 600.0  # This is the size of an apex or a recess.
_LOBE_MM2 = 2500.0
_LUNG_MM2 = 6000.0
_MAX_TIP_LENGTH_MM = 100.0
_MAX_PARTED_MM = 70.0
_ROW_MARGIN_CELLS = 8

_DORSAL_FROM, _REARMOST_FROM = 0.5, 0.7  # These are shares of the body, counted from the front.

# The rest are shares of a piece, of its core or of its border.
_AERATED_MAX_GAS, _AERATED_MAX_OWN_GAS = 0.3, 0.25
_TIP_MAX_GAS, _LOBE_MAX_GAS = 0.6, 0.7
_MORE_GAS = 0.1
_SOME_VESSELS, _VESSELS, _MANY_VESSELS = 0.1, 0.25, 0.3
_SOME_RIBS, _BULLA_RIBS = 0.1, 0.25
_SINUS_RIBS = 0.85  # An air sinus has bone all round it.
_SOME_DORSAL, _BULLA_DORSAL, _RECESS_DORSAL = 0.04, 0.3, 0.9
_FRAGMENT_SOLID, _LOBE_SOLID = 0.3, 0.4
_ENCLOSED = 0.95
_CUT_LUNG_LEVEL, _CUT_LUNG_EMBRACED = 0.85, 0.12
_MATTRESS_REARMOST = 0.75
# These are the shares of a piece that lie against lung in the next slice.
_CARRIED_ON, _OPEN_TO_LUNG = 0.2, 0.25
_NEARBY = 0.5
_OPEN_TO_ROOM = 0.15


class Pockets:
    """The air of each slice in connected pieces, and what each piece looks like.

    Lung has vessels, is denser than gas, lies against ribs and reaches the back. Severe emphysema
    or noise hides the first two, so no one sign is required.
    """

    def __init__(self, air: Mask, body: Mask, padding: Mask, air_hu: float, coarse: Coarse) -> None:
        pieces, core, mean_hu, solid = together(
            lambda: Pieces(air),
            lambda: erode(closed(air), 2),
            lambda: _local_mean(coarse.hu),
            lambda: erode(air, 2),
        )
        self._pieces: Pieces = pieces
        self._coarse, self._air_hu = coarse, air_hu
        self._area_mm2 = pieces.size * coarse.cell_mm2
        gas_hu = air_hu + _GAS_ABOVE_AIR_HU

        # Each is a fraction of the piece, of its core or of its border.
        self._vessels, self._ribs, self._gas, self._solid = together(
            lambda: pieces.share(
                dilate(core & (coarse.hu - mean_hu > _VESSEL_CONTRAST_HU), 2), of=core
            ),
            lambda: pieces.share(dilate(coarse.hu > _BONE_HU, _RIB_REACH_CELLS), of=~erode(air)),
            lambda: pieces.share(mean_hu < gas_hu, of=core),
            lambda: pieces.share(solid),
        )
        self._dorsal, self._rearmost, self._embraced, self._cut_off = together(
            lambda: pieces.share(_behind(body.sum(axis=2, keepdims=True), _DORSAL_FROM)),
            lambda: pieces.share(_behind(_rows_of(body), _REARMOST_FROM)),
            lambda: pieces.share(convex_hull(body)),
            lambda: pieces.count(field_edge(padding)) > 0,
        )
        self._inside = self._find_inside(body)
        # A sliver has no core to judge by, so its own cells are counted as well.
        self._aerated = (
            self._inside
            & (self._gas < _AERATED_MAX_GAS)
            & (pieces.share(coarse.hu < gas_hu) < _AERATED_MAX_OWN_GAS)
        )
        self._certain = self._find_certain()

    def certain_lung(self) -> Mask:
        """The cells of the pieces that can be nothing but lung."""
        return self._pieces.select(self._certain)

    def all_lung(self) -> Mask:
        """The certain lung, with the apices, recesses and bullae that carry on from it."""
        pieces, coarse = self._pieces, self._coarse
        contiguous = coarse.contiguous
        kept = self._carried_on(self._certain | (False if contiguous else self._find_fragments()))
        if contiguous and (parted := self._find_parted(pieces.select(kept)) & ~kept).any():
            kept = self._carried_on(kept | parted)
        lungs = pieces.select(kept)
        if contiguous and (kept & self._cut_off)[1:].any():
            return without_room_air(lungs, pieces.select(self._cut_off & ~kept))
        return lungs

    def _carried_on(self, kept: Mask) -> Mask:
        pieces, coarse, contiguous = self._pieces, self._coarse, self._coarse.contiguous
        clear = coarse.hu < self._air_hu + _OPEN_ABOVE_AIR_HU
        up = [(level, level + 1) for level in range(len(clear) - 1)]
        down = [(to, source) for source, to in reversed(up)]
        # Across a gap, what lies below lung may be gut, but what lies above it is lung.
        for source, to in up + down + up if contiguous else up:
            labels = pieces.labels[to]
            reached = np.take(kept, pieces.labels[source]) & pieces.mask[to]
            overlap = np.bincount(labels[reached], minlength=len(kept))
            kept |= self._aerated & (overlap > _CARRIED_ON * pieces.size)
            # A bulla is open to the lung, whereas bowel gas has the diaphragm in between.
            opening = np.bincount(labels[reached & clear[source] & clear[to]], minlength=len(kept))
            kept |= self._inside & (opening > _OPEN_TO_LUNG * pieces.size)
        return kept

    def _find_parted(self, lungs: Mask) -> Mask:
        """Aerated lung that a tumour or a consolidation parts from the rest."""
        reach = round(_MAX_PARTED_MM / self._coarse.spacing_mm[0])
        below = lungs.cumsum(axis=0, dtype=np.int16)
        levels = np.arange(len(lungs))
        over_lung = self._pieces.share(below > below[(levels - reach).clip(0)]) > _NEARBY
        under_lung = (
            self._pieces.share(below < below[(levels + reach).clip(max=levels[-1])]) > _NEARBY
        )
        tissue = self._aerated & (self._area_mm2 > _FRAGMENT_MM2) & (self._vessels > _SOME_VESSELS)
        # Below lung may be gut, so there it must be large, against the ribs and at the back.
        base = (
            (self._area_mm2 > _TIP_MM2)
            & (self._ribs > _SOME_RIBS)
            & (self._dorsal > _RECESS_DORSAL)
        )
        return tissue & (over_lung | (under_lung & base & (self._solid > _LOBE_SOLID)))

    def _find_inside(self, body: Mask) -> Mask:
        """The pieces that the body encloses, or that the field of view cuts but look like lung."""
        level = self._pieces.share(_rows_of(body))
        cut_lung = (
            (level > _CUT_LUNG_LEVEL)
            & (self._embraced > _CUT_LUNG_EMBRACED)
            & (self._vessels > _SOME_VESSELS)
        )
        return np.where(self._cut_off, cut_lung, self._embraced > _ENCLOSED)

    def _find_certain(self) -> Mask:
        area_mm2, vessels = self._area_mm2, self._vessels
        in_cage = (
            (self._ribs > _SOME_RIBS) & (self._ribs < _SINUS_RIBS) & (self._dorsal > _SOME_DORSAL)
        )
        certain = self._inside & (
            (
                (area_mm2 > _TIP_MM2)
                & in_cage
                & ((self._gas < _TIP_MAX_GAS) | (vessels > _MANY_VESSELS))
            )
            | (
                (area_mm2 > _LOBE_MM2)
                & (self._solid > _LOBE_SOLID)
                & (self._gas < _LOBE_MAX_GAS)
                & (vessels > _VESSELS)
            )
            | ((area_mm2 > _LUNG_MM2) & (in_cage | (vessels > _VESSELS) | self._aerated))
        )
        # A mattress between the back and a dense table passes for lung against ribs.
        certain &= ~(self._cut_off & (self._rearmost > _MATTRESS_REARMOST))
        # In a long scan any real tip leads on to a lobe; one that does not is stool or a sinus.
        if (len(self._coarse.hu) - 1) * self._coarse.spacing_mm[0] > _MAX_TIP_LENGTH_MM:
            certain &= area_mm2 > _LOBE_MM2
        return certain

    def _find_fragments(self) -> Mask:
        """Small pieces beside certain lung, for when no neighbouring slice can vouch for them."""
        rows = _rows_of(self.certain_lung())
        levels = dilate(rows.max(axis=1), 2)[..., None]
        nearby = self._pieces.share(levels & dilate(rows.max(axis=0), _ROW_MARGIN_CELLS)) > _NEARBY
        # A recess in front of the liver lies in other rows, but a thread of lung leads to it.
        hazy = Pieces(self._coarse.hu < _HAZE_BELOW_HU)
        nearby |= self._pieces.share(hazy.select(hazy.count(self.certain_lung()) > 0)) > _NEARBY
        textured = (
            (self._vessels > _MANY_VESSELS)
            & ~self._cut_off
            & ((self._solid > _FRAGMENT_SOLID) | (self._dorsal > _RECESS_DORSAL))
        )
        tissue = (
            self._aerated
            & (self._area_mm2 > _FRAGMENT_MM2)
            & ((self._ribs > _SOME_RIBS) | textured)
            # Stool has specks too, but holds more gas than this patient's lung does.
            & (self._gas < self._gas.max(where=self._certain, initial=0) + _MORE_GAS)
        )
        bulla = (
            (self._area_mm2 > _TIP_MM2)
            & (self._ribs > _BULLA_RIBS)
            & (self._dorsal > _BULLA_DORSAL)
        )
        # Where no thread shows, its size must vouch for it. Behind the lungs lies the mattress.
        in_front = self._pieces.share(rows.max(axis=1)[..., None]) - self._dorsal > _NEARBY
        nearby |= tissue & in_front & (self._area_mm2 > _TIP_MM2)
        return self._inside & nearby & (tissue | bulla)


def without_room_air(lungs: Mask, room: Mask) -> Mask:
    """Air that passes for lung in a few slices gives itself away by opening into the room."""
    beside = np.zeros_like(room)
    beside[1:] = room[:-1]
    beside[:-1] |= room[1:]
    pieces, count = pieces_in_3d(lungs, contiguous=True)
    size, opening = (np.bincount(pieces[own], None, count + 1) for own in (lungs, lungs & beside))
    return lungs & (opening <= _OPEN_TO_ROOM * size)[pieces]


def _rows_of(mask: Mask) -> Mask:
    """Shape (slices, rows, 1): the rows from the front of the mask to its back."""
    return between(mask.max(axis=2, keepdims=True), 1)


def _behind(weights: NDArray[np.integer | np.bool_], fraction: float) -> Mask:
    """Shape (slices, rows, 1): the rows with over `fraction` of the weight in front of them."""
    in_front = weights.cumsum(axis=1)
    return in_front > fraction * in_front[:, -1:]


def _local_mean(hu: NDArray[np.int16]) -> NDArray[np.int16]:
    padded = np.pad(hu, ((0, 0), (1, 1), (1, 1)), mode="edge")
    rows = padded[:, :-2] + padded[:, 1:-1] + padded[:, 2:]
    return (rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]) // 9
