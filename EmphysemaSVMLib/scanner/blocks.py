"""Planes as grids of small square blocks."""

from collections.abc import Sequence

from EmphysemaSVMLib.core.arrays import Array


def blocks(planes: Array, size: Sequence[int]) -> Array:
    """The blocks as (plane, row, column, pixel), laid about the middle of each plane."""
    (rows, top), (columns, left) = map(divmod, planes.shape[1:], size)
    inner = planes[:, top // 2 :, left // 2 :][:, : rows * size[0], : columns * size[1]]
    split = inner.reshape(len(planes), rows, size[0], columns, size[1]).swapaxes(2, 3)
    return split.reshape(len(planes), rows, columns, size[0] * size[1])
