"""One field that takes every place in and around the first scan's lungs to the second scan."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from EmphysemaSVMLib.anatomy.anatomy import Anatomy
from EmphysemaSVMLib.core.arrays import Array, Floats, Mask
from EmphysemaSVMLib.core.grid import Grid
from EmphysemaSVMLib.core.morphology import bounding_box
from EmphysemaSVMLib.pairs.aligning import Alignment
from EmphysemaSVMLib.pairs.lattice import Lattice, determinants, jacobians, mapped, trilinear

_NODE_MM, _MARGIN_MM = 4.0, 16.0
_LEAST_GROWTH, _UNFOLDING_ROUNDS = 0.08, 60
_INVERTING_ROUNDS = 16


@dataclass(frozen=True, eq=False)
class Warp:
    nodes: Lattice
    places_mm: Floats
    """Where each node goes, with the axis first."""
    source: Grid
    target: Grid

    @classmethod
    def joined(cls, lungs: Mapping[int, Alignment], anatomy: Anatomy, target: Grid) -> "Warp":
        """Each lung keeps its own motion, and what lies between the two has a mixture."""
        nodes, spacing_mm = nodes_over(anatomy, _NODE_MM), anatomy.grid.spacing_mm
        sides = nearest(anatomy.sides, spacing_mm, nodes.axes_mm)
        places_mm, *other = (own.on(nodes).places_mm for own in lungs.values())
        if other:
            here, there = (
                (ndimage.distance_transform_cdt(sides != side) - 1).clip(0.01).astype(np.float32)
                for side in lungs
            )
            places_mm += (other[0] - places_mm) * ndimage.uniform_filter(here / (here + there), 3)
        return cls(nodes, _unfolded(places_mm), anatomy.grid, target)

    def at(self, axes_mm: Sequence[Floats]) -> Floats:
        """Where each place of a grid goes, with the axis first."""
        return mapped(self.places_mm, self.nodes.linear_to(axes_mm))

    def indices_at(self, axes_mm: Sequence[Floats]) -> Floats:
        """Where each place of a grid goes, as voxel indices of the second scan."""
        return self.at(axes_mm) / np.array(self.target.spacing_mm, np.float32)[:, None, None, None]

    @cached_property
    def growth(self) -> Floats:
        """At each node, the volume in the second scan over that in the first."""
        shear = (self.target.voxel_ml / np.prod(self.target.spacing_mm)) / (
            self.source.voxel_ml / np.prod(self.source.spacing_mm)
        )
        return determinants(jacobians(self.places_mm, self.nodes.step_mm)) * np.float32(shear)

    def inverse(self, anatomy: Anatomy) -> "Warp":
        """The warp back to the first scan, over the lungs of the second scan's `anatomy`."""
        nodes = nodes_over(anatomy, 1.5 * _NODE_MM)
        wanted, moves = nodes.points_mm.reshape(3, -1), self.places_mm - self.nodes.points_mm
        stretch = [np.diff(self.places_mm[axis], axis=axis).mean() / _NODE_MM for axis in range(3)]
        pace = np.float32(0.8) / np.array(stretch, np.float32)[:, None]
        found = wanted - moves.mean(axis=(1, 2, 3))[:, None]
        for _ in range(_INVERTING_ROUNDS):
            at = self.nodes.index_of(found)
            found += pace * (wanted - found - np.array([trilinear(own, at) for own in moves]))
        return Warp(nodes, found.reshape(3, *nodes.shape), self.target, self.source)

    def as_image(self) -> sitk.Image:
        """As ITK's displacement field, in LPS millimetres."""
        (here, steps), (there, their_steps) = _to_lps(self.source), _to_lps(self.target)
        own, moved = (np.moveaxis(each, 0, 3) for each in (self.nodes.points_mm, self.places_mm))
        image = sitk.GetImageFromArray(
            moved @ their_steps - own @ steps + there - here, isVector=True
        )
        image.SetOrigin((here + self.nodes.first_mm @ steps).tolist())
        image.SetSpacing([self.nodes.step_mm] * 3)
        image.SetDirection(steps[::-1].T.ravel().tolist())
        return image


def nodes_over(anatomy: Anatomy, step_mm: float) -> Lattice:
    ends_mm = np.array([(s.start, s.stop - 1) for s in anatomy.box]).T * anatomy.grid.spacing_mm
    return Lattice.over(ends_mm[0] - _MARGIN_MM, ends_mm[1] + _MARGIN_MM, step_mm)


def nearest(voxels: Array, spacing_mm: Sequence[float], axes_mm: Sequence[Floats]) -> Array:
    """A scan's voxels at the places of a grid."""
    axes = zip(axes_mm, spacing_mm, voxels.shape, strict=True)
    levels, rows, columns = (np.rint(at / mm).astype(int).clip(0, n - 1) for at, mm, n in axes)
    return voxels[levels[:, None], rows].take(columns, axis=2)


def is_within(indices: Floats, shape: Sequence[int]) -> Mask:
    inside = [(own > -0.51) & (own < n - 0.49) for own, n in zip(indices, shape, strict=True)]
    return inside[0] & inside[1] & inside[2]


def _to_lps(grid: Grid) -> tuple[Floats, Floats]:
    """The first voxel, and for each axis the step of one millimetre along it."""
    origin = grid.point_of([0, 0, 0])
    return origin, np.array([grid.point_of(own) - origin for own in np.eye(3) / grid.spacing_mm])


def _unfolded(places_mm: Floats) -> Floats:
    """Smoothed wherever a cell would be turned inside out or nearly flattened."""
    box = tuple(slice(0, n) for n in places_mm.shape[1:])
    for _ in range(_UNFOLDING_ROUNDS):
        own = places_mm[:, *box]
        if not (folded := _least_growth(own) < _LEAST_GROWTH).any():
            break
        near = ndimage.maximum_filter(np.pad(folded, ((0, 1),) * 3), 4)
        # An odd reflection continues a straight field, so that smoothing leaves its edges alone.
        padded = np.pad(own, ((0, 0), *[(1, 1)] * 3), "reflect", reflect_type="odd")
        np.copyto(
            own, ndimage.uniform_filter(padded, (1, 3, 3, 3))[:, 1:-1, 1:-1, 1:-1], where=near
        )
        box = tuple(
            slice(max(old.start + new.start - 2, 0), old.start + new.stop + 2)
            for old, new in zip(box, bounding_box(near, (0, 0, 0)), strict=True)
        )
    return places_mm


def _least_growth(places_mm: Floats) -> Floats:
    """Each cell's growth in volume, at the worse of two opposite corners."""
    low, high, corners = np.s_[:-1], np.s_[1:], []
    for end in (low, high):
        edges = [
            np.diff(places_mm, axis=k + 1)[:, *(np.s_[:] if a == k else end for a in range(3))]
            for k in range(3)
        ]
        corners.append(determinants(np.moveaxis(np.array(edges), (0, 1), (3, 4))))
    return np.minimum(*corners) / _NODE_MM**3
