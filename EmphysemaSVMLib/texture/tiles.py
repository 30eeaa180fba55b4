"""Square tiles cut from a plane, each with the mask of the pixels that count."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse import csr_array

from EmphysemaSVMLib.core.arrays import Array, Floats, Ints, Mask


@dataclass(frozen=True)
class Tiles:
    """`hu` and `mask` are (tile, row, column)."""

    hu: Floats
    mask: Mask
    lesions: Floats | None = None
    """The "lesions" features as (tile, feature). They are computed on the whole plane."""

    @classmethod
    def join(cls, parts: Sequence["Tiles"]) -> "Tiles":
        columns = zip(*((p.hu, p.mask, p.lesions) for p in parts), strict=True)
        return cls(*(None if own[0] is None else np.concatenate(own) for own in columns))  # type: ignore[arg-type]

    def __len__(self) -> int:
        return len(self.hu)

    def __getitem__(self, which: Array | slice) -> "Tiles":
        lesions = None if self.lesions is None else self.lesions[which]
        return Tiles(self.hu[which], self.mask[which], lesions)


def starts(length: int, tile_px: int, stride_px: int) -> Ints:
    """First pixels of tiles whose centres span `length`, laid evenly about its middle."""
    count = -(-(length - 1) // stride_px) + 1
    if (length - tile_px - (count - 1) * stride_px) % 2 and stride_px % 2:
        # One more tile splits the overhang equally, so that a mirror image gets mirrored tiles.
        count += 1
    return (length - tile_px - (count - 1) * stride_px) // 2 + np.arange(count) * stride_px


def cut(plane: Array, rows: Ints, columns: Ints, tile_px: int) -> Array:
    """The tiles that start at each (row, column). They may overhang, and read zero there."""
    pad = 2 * tile_px
    return sliding_window_view(np.pad(plane, pad), (tile_px, tile_px))[rows + pad, columns + pad]


def means(plane: Array, rows: Ints, columns: Ints, tile_px: int) -> Floats:
    """The mean in each tile of the grid `rows` × `columns`. For a mask, the share it covers."""
    down, across = (
        _spans(length, tuple(first.tolist()), tile_px)
        for length, first in zip(plane.shape, (rows, columns), strict=True)
    )
    return (across @ (down @ plane.astype(np.float32)).T).T / np.float64(tile_px**2)


@lru_cache(8)
def _spans(length: int, first: tuple[int, ...], tile_px: int) -> csr_array:
    """A row for each tile, with ones at its pixels."""
    offsets = np.arange(length) - np.array(first)[:, None]
    return csr_array((offsets >= 0) & (offsets < tile_px), dtype=np.float32)
