"""Laying one lung over the same lung in another scan, from coarse to fine.

The lung's ends give a first guess. Its outline and vessels then pull a smooth field into place,
and once along the way every shift within reach is tried, so that a wrong vessel does not hold it.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from EmphysemaSVMLib.core.arrays import Array, Floats, Mask
from EmphysemaSVMLib.pairs.lattice import Lattice, jacobians, mapped, trilinear
from EmphysemaSVMLib.pairs.lung_images import Level, LungImage
from EmphysemaSVMLib.pairs.smoothing import Bending


@dataclass(frozen=True)
class _Stage:
    cells: int
    """The size of the image's cells, in those of the finest."""
    node_mm: float
    stiffness: float
    outline_weight: float
    rounds: int


_OUTLINE = _Stage(4, 24, 3000, 30, 10)
_STAGES = (_Stage(2, 12, 200, 4, 6), _Stage(1, 8, 80, 2, 8))
_SEARCH_CELLS, _SEARCH_NODE_MM, _SEARCH_STIFFNESS = 4, 16.0, 3e4
_COUPLINGS = (0.003, 0.01, 0.03, 0.1)  # These tie each node to its neighbours, ever more tightly.
_OUTLINES_DIFFER = 0.3  # Beyond this share of a cell, the two lungs may not end at the same place.
_SCALES = (0.6, 1 / 0.6)


@dataclass(frozen=True)
class Alignment:
    """Takes a place of the first scan to the second: scaled and shifted, and then bent."""

    scale: Floats
    shift_mm: Floats
    nodes: Lattice
    bend_mm: Floats

    def on(self, nodes: Lattice) -> "Alignment":
        bend_mm = mapped(self.bend_mm, self.nodes.linear_to(nodes.axes_mm))
        return Alignment(self.scale, self.shift_mm, nodes, bend_mm)

    def bent(self, more_mm: Floats) -> "Alignment":
        return Alignment(self.scale, self.shift_mm, self.nodes, self.bend_mm + more_mm)

    @property
    def places_mm(self) -> Floats:
        """Where each node goes."""
        scale, shift_mm = (
            own.astype(np.float32)[:, None, None, None] for own in (self.scale, self.shift_mm)
        )
        return self.nodes.points_mm * scale + shift_mm + self.bend_mm


def align(first: LungImage, second: LungImage) -> Alignment:
    found = _pulled(_by_ends(first, second), first, second, _OUTLINE)
    found = _searched(found, first, second)
    for stage in _STAGES:
        found = _pulled(found, first, second, stage)
    return found


def compared(found: Alignment, first: LungImage, second: LungImage) -> tuple[Level, Level, Floats]:
    """Both lungs at their finest on the cells of the first, and where each cell goes."""
    one, other = (own.level(first.lattice.step_mm) for own in (first, second))
    places_mm = found.on(one.lattice).places_mm.reshape(3, -1)
    laid = trilinear(_packed(other), other.lattice.index_of(places_mm)).reshape(one.lattice.shape)
    return one, Level(one.lattice, laid.real, laid.imag), places_mm


def _by_ends(first: LungImage, second: LungImage) -> Alignment:
    scale = np.nan_to_num(
        np.diff(second.ends_mm, axis=0)[0] / np.diff(first.ends_mm, axis=0)[0], nan=1
    )
    scale = scale.clip(*_SCALES)
    low, high = second.ends_mm - scale * first.ends_mm
    shift_mm = np.where(np.isnan(high), low, np.where(np.isnan(low), high, (low + high) / 2))
    shift_mm = np.where(np.isnan(shift_mm), second.middle_mm - first.middle_mm, shift_mm)
    nodes = first.lattice.spaced(_OUTLINE.node_mm)
    return Alignment(scale, shift_mm, nodes, np.zeros((3, *nodes.shape), np.float32))


def _packed(level: Level) -> Array:
    """The pattern and the outline as one complex image, so that both are interpolated at once."""
    return (level.pattern + 1j * level.inside).astype(np.complex64)


def in_view(image: LungImage, places_mm: Floats) -> Mask:
    low, high = image.view_mm.astype(np.float32)[..., None]
    return ((places_mm > low) & (places_mm < high)).all(axis=0)


def _pulled(found: Alignment, first: LungImage, second: LungImage, stage: _Stage) -> Alignment:
    """Gauss-Newton steps on the squared difference of both patterns and both outlines."""
    step_mm = stage.cells * first.lattice.step_mm
    one, other = first.level(step_mm), second.level(step_mm)
    cells, nodes = one.lattice, first.lattice.spaced(max(stage.node_mm, 3 * step_mm))
    found, bending = found.on(nodes), Bending(nodes, stage.stiffness)
    spread = nodes.linear_to(cells.axes_mm)
    gather = [own.T * np.float32(step_mm / nodes.step_mm) for own in spread]
    at = np.flatnonzero(one.inside > 0.02)
    own_mm = (np.array(np.unravel_index(at, cells.shape)).T * step_mm + cells.first_mm).T
    at = at[seen := in_view(first, own_mm)]
    straight_mm = (own_mm[:, seen] * found.scale[:, None] + found.shift_mm[:, None]).astype(
        np.float32
    )
    slopes, edges = (
        np.array([own.take(at) for own in np.gradient(each, step_mm)])
        for each in (one.pattern, one.inside)
    )
    wanted, image, scratch = (
        _packed(one).take(at),
        _packed(other),
        np.zeros(cells.shape, np.float32),
    )

    def gathered(values: Floats) -> Floats:
        scratch.ravel()[at] = values
        return mapped(scratch, gather)

    weights = np.zeros((3, 3, *nodes.shape), np.float32)
    for i, j in itertools.combinations_with_replacement(range(3), 2):
        weights[i, j] = weights[j, i] = gathered(
            slopes[i] * slopes[j] + stage.outline_weight * edges[i] * edges[j]
        )
    # The slopes are the first scan's, so they are turned into the second's frame.
    turn = np.linalg.inv(
        jacobians(found.places_mm, nodes.step_mm) * 0.7 + np.diag(found.scale) * 0.3
    )
    turn = np.moveaxis(turn, (-1, -2), (0, 1)).clip(-2, 2).astype(np.float32, order="C")
    weights = np.einsum("ik...,jk...->ij...", np.einsum("ik...,kj...->ij...", turn, weights), turn)
    for _ in range(stage.rounds):
        places_mm = straight_mm + mapped(found.bend_mm, spread).reshape(3, -1).take(at, axis=1)
        laid = trilinear(image, other.lattice.index_of(places_mm))
        misfit = (wanted - laid) * in_view(second, places_mm)
        outline = misfit.imag
        if stage is not _OUTLINE:
            outline = outline / (1 + (outline / _OUTLINES_DIFFER) ** 2)
        pulls = slopes * misfit.real + edges * (stage.outline_weight * outline)
        forces = np.einsum("ij...,j...->i...", turn, np.array([*map(gathered, pulls)]))
        found = found.bent(bending.step(found.bend_mm, weights, forces).clip(-step_mm, step_mm))
    return found


def _searched(found: Alignment, first: LungImage, second: LungImage) -> Alignment:
    """Each node takes the shift at which the patterns agree best, if its neighbours allow."""
    step_mm, reach = 2 * first.lattice.step_mm, _SEARCH_CELLS
    one, other = first.level(step_mm), second.level(step_mm)
    cells, nodes = one.lattice, first.lattice.spaced(max(_SEARCH_NODE_MM, 3 * step_mm))
    wider = Lattice(
        cells.first_mm - reach * step_mm, step_mm, tuple(n + 2 * reach for n in cells.shape)
    )
    at = other.lattice.index_of(found.on(wider).places_mm).reshape(3, -1)
    laid = trilinear(other.pattern, at).reshape(wider.shape)
    windows = np.lib.stride_tricks.sliding_window_view(laid, cells.shape)
    around = cells.blur_to(nodes, nodes.step_mm * 0.6)
    scores = np.array([mapped(row * one.pattern, around) for plane in windows for row in plane])
    scores = scores.reshape((2 * reach + 1) ** 3, -1).T.copy()
    shifts = (np.indices((2 * reach + 1,) * 3).reshape(3, -1) - reach).astype(np.float32)
    trust = mapped(one.pattern**2, around)
    weights, bending = (
        np.eye(3, dtype=np.float32)[..., None, None, None] * trust,
        Bending(nodes, _SEARCH_STIFFNESS),
    )
    agreed = np.zeros((3, *nodes.shape), np.float32)
    for coupling in _COUPLINGS:
        apart = (shifts**2).sum(axis=0) - 2 * np.einsum("in,is->ns", agreed.reshape(3, -1), shifts)
        best = shifts[:, (scores - coupling * trust.reshape(-1, 1) * apart).argmax(axis=1)]
        agreed += bending.step(agreed, weights, trust * (best.reshape(agreed.shape) - agreed))
    found = found.on(nodes)
    turned = np.einsum("...ij,j...->i...", jacobians(found.places_mm, nodes.step_mm), agreed)
    return found.bent(turned * np.float32(step_mm))
