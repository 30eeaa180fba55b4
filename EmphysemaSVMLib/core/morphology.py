"""Morphology within each axial slice. Shifted views are many times faster than SciPy's."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from EmphysemaSVMLib.core.arrays import Array, Box, Mask

Labels = NDArray[np.int32]

_IN_SLICE = np.pad(ndimage.generate_binary_structure(2, 1)[None], ((1, 1), (0, 0), (0, 0)))


def dilate(mask: Mask, steps: int = 1) -> Mask:
    """Grow along the last two axes by a square and a cross in turn, which is near to a disc."""
    for step in range(steps):
        grown = mask.copy()
        grown[..., 1:, :] |= mask[..., :-1, :]
        grown[..., :-1, :] |= mask[..., 1:, :]
        source = mask if step % 2 else grown.copy()
        grown[..., 1:] |= source[..., :-1]
        grown[..., :-1] |= source[..., 1:]
        mask = grown
    return mask


def erode(mask: Mask, steps: int = 1) -> Mask:
    """Shrink along the last two axes, but not from the edge of the image."""
    return ~dilate(~mask, steps)


def opened(mask: Mask, steps: int = 1) -> Mask:
    return dilate(erode(mask, steps), steps)


def closed(mask: Mask, steps: int = 1) -> Mask:
    margin = [(0, 0)] * (mask.ndim - 2) + [(steps, steps)] * 2
    return erode(dilate(np.pad(mask, margin), steps), steps)[..., steps:-steps, steps:-steps]


def rim(shape: tuple[int, ...]) -> Mask:
    """The outermost rows and columns."""
    mask = np.ones(shape, bool)
    mask[..., 1:-1, 1:-1] = False
    return mask


def bounds(mask: Mask, margin: int = 0) -> tuple[slice, slice]:
    """The rows and columns that hold a non-empty mask."""
    plane = mask.reshape(-1, *mask.shape[-2:]).max(axis=0)
    rows, columns = np.flatnonzero(plane.any(axis=1)), np.flatnonzero(plane.any(axis=0))
    return (
        slice(max(rows[0] - margin, 0), rows[-1] + margin + 1),
        slice(max(columns[0] - margin, 0), columns[-1] + margin + 1),
    )


def bounding_box(mask: Array, margins: tuple[int, ...]) -> Box:
    """The box around the non-zero elements, of which there must be some."""
    box: list[slice] = []
    for axis, margin in enumerate(margins):
        others = tuple(other for other in range(mask.ndim) if other != axis)
        filled = np.flatnonzero(mask[tuple(box)].max(axis=others)).tolist()
        box.append(
            slice(max(filled[0] - margin, 0), min(filled[-1] + 1 + margin, mask.shape[axis]))
        )
    return tuple(box)


def between(mask: Mask, axis: int) -> Mask:
    """The cells from the first to the last of `mask` on each line along `axis`."""
    length = mask.shape[axis]
    index = np.arange(length).reshape([-1 if a == axis else 1 for a in range(mask.ndim)])
    first = mask.argmax(axis, keepdims=True)
    end = length - np.flip(mask, axis).argmax(axis, keepdims=True)
    return (index >= first) & (index < end) & mask.any(axis, keepdims=True)


def convex_hull(mask: Mask) -> Mask:
    """Each slice's convex hull, drawn with sides at a fixed set of slopes."""
    width = mask.shape[2]
    ends = np.stack([mask.argmax(2), mask[..., ::-1].argmax(2)]).astype(float)
    ends[:, ~mask.any(2)] = np.inf
    lean = np.tan(np.linspace(-1.4, 1.4, 15))[:, None, None, None] * np.arange(mask.shape[1])
    first, from_last = ((ends - lean).min(3, keepdims=True) + lean).max(0)[..., None] - 0.5
    columns = np.arange(width)
    return (columns > first) & (columns[::-1] > from_last) & between(mask.max(2, keepdims=True), 1)


def pieces_in_3d(mask: Mask, contiguous: bool) -> tuple[Labels, int]:
    """The connected pieces and their number. Slices that lie far apart do not join."""
    return ndimage.label(mask, None if contiguous else _IN_SLICE)


def largest_piece(mask: Mask) -> Mask:
    """The largest connected piece in three dimensions. It is empty if the mask is."""
    largest = np.zeros_like(mask)
    if mask.any():
        pieces, _ = ndimage.label(mask[box := bounding_box(mask, (0, 0, 0))])
        largest[box] = pieces == np.bincount(pieces[mask[box]]).argmax()
    return largest


class Pieces:
    """The connected pieces of each slice. Per-piece arrays are indexed by label; 0 is unused."""

    def __init__(self, mask: Mask) -> None:
        self.mask = mask
        self.labels: Labels
        self.labels, self._last = ndimage.label(mask, _IN_SLICE)
        self.size = self.count(mask)

    def count(self, where: Mask) -> NDArray[np.intp]:
        """How many cells of each piece lie in `where`."""
        return np.bincount(self.labels[where & self.mask], minlength=self._last + 1)

    def share(self, where: Mask, of: Mask | None = None) -> NDArray[np.float64]:
        """The fraction of each piece, or of its part in `of`, that lies in `where`."""
        if of is None:
            return self.count(where) / np.maximum(self.size, 1)
        return self.count(where & of) / np.maximum(self.count(of), 1)

    def select(self, chosen: Mask) -> Mask:
        """The cells of the chosen pieces."""
        return np.take(chosen, self.labels) & self.mask
