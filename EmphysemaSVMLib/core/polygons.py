"""From polygons to pixels and back. Points are (row, column), and pixels lie at whole numbers."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from EmphysemaSVMLib.core.arrays import Floats, Ints, Mask

# Some programs draw an outline through its outermost pixels, so a pixel on the line is inside.
_NUDGES = ((0.02, 0.008), (-0.02, -0.008), (0.008, -0.02), (-0.008, 0.02))
_OUTWARD = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])  # These are a pixel's sides, clockwise.
_TOP, _BOTTOM = 0, 2


def filled(polygons: Sequence[Floats], shape: tuple[int, ...]) -> Mask:
    """The pixels inside an odd number of polygons, so that one within another is a hole."""
    starts = np.concatenate(polygons)
    ends = np.concatenate([np.roll(own, -1, axis=0) for own in polygons])
    return np.logical_or.reduce([_inside(starts + by, ends + by, shape) for by in _NUDGES])


def _inside(starts: Floats, ends: Floats, shape: tuple[int, ...]) -> Mask:
    first, stop = np.ceil(np.sort([starts[:, 0], ends[:, 0]], axis=0)).clip(0, shape[0]).astype(int)
    counts = stop - first
    edge = np.repeat(np.arange(len(starts)), counts)
    rows = np.arange(len(edge)) - (counts.cumsum() - stop)[edge]
    start, run = starts[edge], (ends - starts)[edge]
    columns = np.ceil(start[:, 1] + (rows - start[:, 0]) * run[:, 1] / run[:, 0])
    crossings = np.zeros((shape[0], shape[1] + 1), np.uint8)
    np.bitwise_xor.at(crossings, (rows, columns.clip(0, shape[1]).astype(int)), 1)
    return np.bitwise_xor.accumulate(crossings, axis=1)[:, :-1].view(bool)


def outlines(mask: Mask) -> list[Floats]:
    """A polygon for each piece, half-way between its pixels and their neighbours.

    Each hole is joined to its piece by a channel of no width, as DICOM's keyhole technique asks.
    """
    mask = np.pad(mask, 1)
    exposed = [mask & ~np.roll(mask, -way, (0, 1)) for way in _OUTWARD]
    keys = np.flatnonzero(np.stack(exposed, axis=2))
    if not len(keys):
        return []
    *at, side = np.unravel_index(keys, (*mask.shape, 4))
    pixels = np.column_stack(at)
    following = np.searchsorted(keys, _next_sides(mask, pixels, side)).tolist()
    points, firsts = pixels + _OUTWARD[side] / 2 - 1, _first_of_each_loop(following, side)
    point_of = list(range(len(keys)))
    for hole in firsts[side[firsts] == _BOTTOM].tolist():
        row, column = pixels[hole]
        top = row - int(mask[row::-1, column].argmin()) + 1
        wall = int(
            np.searchsorted(keys, np.ravel_multi_index((top, column, _TOP), (*mask.shape, 4)))
        )
        point_of += [hole, wall]
        following += [following[hole], following[wall]]
        following[wall], following[hole] = len(following) - 2, len(following) - 1
    polygons = []
    for first in firsts[side[firsts] == _TOP].tolist():
        loop = [first]
        while (step := following[loop[-1]]) != first:
            loop.append(step)
        polygons.append(_corners(points[[point_of[each] for each in loop]]))
    return polygons


def _next_sides(mask: Mask, pixels: Ints, side: Ints) -> Ints:
    """Walking clockwise, the outline turns round the same pixel, goes straight on or turns out."""
    ahead = pixels + _OUTWARD[(side + 1) % 4]
    beyond = ahead + _OUTWARD[side]
    turn = np.where(mask[*ahead.T], -1 * mask[*beyond.T], 1)
    pixel = np.choose(turn[:, None] + 1, [beyond, ahead, pixels])
    return np.ravel_multi_index((*pixel.T, (side + turn) % 4), (*mask.shape, 4))


def _first_of_each_loop(following: list[int], side: Ints) -> Ints:
    """Each loop's highest level side: a pixel's top for a piece, and its bottom for a hole."""
    count = len(following)
    graph = coo_array((np.ones(count), (np.arange(count), following)), shape=(count, count))
    level = np.flatnonzero(side % 2 == 0)
    return level[np.unique(connected_components(graph)[1][level], return_index=True)[1]]


def _corners(points: Floats) -> Floats:
    steps = np.roll(points, -1, axis=0) - points
    return points[(steps != np.roll(steps, 1, axis=0)).any(axis=1)]
