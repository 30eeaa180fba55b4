"""A fissure as heights over a plane. Points are millimetres from the scan's first voxel."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from EmphysemaSVMLib.anatomy.lobe_shape import Fissure, Outline
from EmphysemaSVMLib.core import resampling
from EmphysemaSVMLib.core.arrays import Array, Floats, Mask

NODE_MM = 2.0

_TILT_STIFFNESS_MM2 = 100.0  # Evidence must spread wider than this to tilt a whole surface.


@dataclass(frozen=True)
class Surface:
    fissure: Fissure
    axes: Floats
    """Its rows are the ways along the plane and up from it, each in (slice, row)."""
    along_mm: Floats
    across_mm: Floats
    """Where the nodes lie. The second runs with the scan's columns."""
    heights_mm: Floats
    """Each node's height over the plane, as (along, across)."""

    @classmethod
    def usual(cls, fissure: Fissure, outline: Outline, heights: Floats) -> "Surface":
        """The expected surface, from the shape model's heights over the unit box."""
        corner, size = outline.corner_mm, outline.size_mm
        along = size[:2] * fissure.along / np.hypot(*(size[:2] * fissure.along))
        axes = np.array([along, [along[1], -along[0]]])
        u = np.linspace(-0.5, 0.5, len(heights))[:, None, None]
        unit = 0.5 + u * fissure.along + heights[..., None] * fissure.up
        places = (corner[:2] + size[:2] * unit) @ axes.T
        ends = (corner[:2] + size[:2] * [[0, 0], [1, 1]]) @ along
        along_mm = resampling.centred(ends[0], ends[1], NODE_MM)
        across_mm = resampling.centred(corner[2], corner[2] + size[2], NODE_MM)
        lines = [np.interp(along_mm, *line.T) for line in places.swapaxes(0, 1)]
        columns = resampling.linear(corner[2] + size[2] * np.linspace(0, 1, len(lines)), across_mm)
        return cls(fissure, axes, along_mm, across_mm, (columns @ np.array(lines)).T)

    def points(self, offset_mm: float = 0) -> Floats:
        """(along, across, axis): the nodes, or the places that far above them."""
        heights = self.heights_mm[..., None] + offset_mm
        sagittal = self.along_mm[:, None, None] * self.axes[0] + heights * self.axes[1]
        return np.dstack([sagittal, np.broadcast_to(self.across_mm, self.heights_mm.shape)])

    def locate(self, points_mm: Floats) -> tuple[Floats, Floats]:
        """For (point, axis): where each lies among the nodes (2, point), and how far above."""
        along_mm, height_mm = self.axes @ points_mm[:, :2].T
        nodes = np.array([along_mm - self.along_mm[0], points_mm[:, 2] - self.across_mm[0]])
        nodes = (nodes.T / NODE_MM).clip(0, np.subtract(self.heights_mm.shape, 1)).T
        return nodes, height_mm - ndimage.map_coordinates(self.heights_mm, nodes, order=1)

    def below(self, slices_mm: Floats, rows_mm: Floats, columns_mm: Floats) -> Mask:
        """(slice, row, column): whether each of a grid of points lies below it."""
        fine_mm = np.arange(self.along_mm[0], self.along_mm[-1], NODE_MM / 4)
        heights = resampling.apply(
            resampling.linear(self.along_mm, fine_mm),
            resampling.linear(self.across_mm, columns_mm),
            self.heights_mm,
        )
        along, up = (slices_mm[:, None] * a + rows_mm * b for a, b in self.axes)
        nearest = np.searchsorted(fine_mm[:-1] + NODE_MM / 8, along)
        found = np.empty((*along.shape, len(columns_mm)), bool)
        for index, (rows, height) in enumerate(zip(nearest, up.astype(np.float32), strict=True)):
            np.greater(heights[rows], height[:, None], out=found[index])
        return found

    @property
    def areas_mm2(self) -> Floats:
        """The area that each node stands for, which is larger where the surface is steep."""
        slopes = np.gradient(ndimage.gaussian_filter(self.heights_mm, 2), NODE_MM)
        return NODE_MM**2 * np.sqrt(1 + np.sum(np.square(slopes), axis=0))

    def moved(self, offsets_mm: Floats, weights: Floats, sigma_mm: float) -> "Surface":
        """The surface moved smoothly by the offsets that have weight. The rest follows."""
        plane = self._plane(self._nodes.reshape(-1, 2), offsets_mm.ravel(), weights.ravel())
        total, weight = np.zeros_like(weights), np.full_like(weights, 1e-6)
        for scale, share in ((1, 1), (3, 0.08), (8, 0.01)):
            sigma = scale * sigma_mm / NODE_MM
            total += share * resampling.blurred((offsets_mm - plane) * weights, sigma)
            weight += share * resampling.blurred(weights, sigma)
        return replace(self, heights_mm=self.heights_mm + plane + total / weight)

    def through(self, points_mm: Floats, reach_mm: float, tilting: bool = False) -> "Surface":
        """The surface bent through the points, each of which pulls on what is within reach."""
        nodes, above_mm = self.locate(points_mm)
        if tilting:
            plane = self._plane(nodes.T, above_mm, np.ones(len(above_mm)))
            return replace(self, heights_mm=self.heights_mm + plane).through(points_mm, reach_mm)

        def pull(places: Array) -> Floats:
            apart = np.linalg.norm(places[..., None, :] - nodes.T, axis=-1) * NODE_MM / reach_mm
            return (1 + apart) * np.exp(-apart)

        # The slack keeps two points that contradict each other from folding the surface.
        weights = np.linalg.solve(pull(nodes.T) + 0.01 * np.eye(len(above_mm)), above_mm)
        bend = pull(self._nodes) @ weights
        return replace(self, heights_mm=self.heights_mm + bend)

    @property
    def _nodes(self) -> Array:
        return np.moveaxis(np.indices(self.heights_mm.shape), 0, 2)

    def _plane(self, nodes: Array, values: Floats, weights: Floats) -> Floats:
        """The weighted plane through the values at `nodes`, evaluated at every node."""
        weights = weights / weights.sum()
        middle, level = weights @ nodes, weights @ values
        aside = nodes - middle
        spread = (aside.T * weights) @ aside + _TILT_STIFFNESS_MM2 / NODE_MM**2 * np.eye(2)
        slopes = np.linalg.solve(spread, (aside.T * weights) @ (values - level))
        return level + (self._nodes - middle) @ slopes
