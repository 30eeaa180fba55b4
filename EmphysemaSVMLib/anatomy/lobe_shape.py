"""Where the fissures usually lie in a lung of a given outline.

Each lung is scaled to a unit box. A fissure is a height over a plane through that box, and a ridge
regression predicts its heights from the outlines of the lung and of its neighbour.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import ndimage

from EmphysemaSVMLib.anatomy.sides import LEFT, RIGHT
from EmphysemaSVMLib.core.arrays import Array, Floats, Mask, Spacing
from EmphysemaSVMLib.core.morphology import bounding_box
from EmphysemaSVMLib.core.resources import RESOURCES

SHAPE_FILE = RESOURCES / "Models" / "lobes.npz"
NODES = 24
"""Of a fissure's heights, along and across."""

_OUTLINE = (20, 16, 12)
_FAR = 2.5  # cells of the outline, beyond which distance from it tells nothing more
_SIZE_WEIGHT, _PLACE_WEIGHT = 25.0, 25.0


@dataclass(frozen=True)
class Fissure:
    """A point of the box is 0.5 + (u - 0.5) · along + height · up, in (slice, row)."""

    name: str
    side: int
    along: tuple[float, float]
    up: tuple[float, float]

    def coordinates(self, slices: Floats, rows: Floats) -> tuple[Floats, Floats]:
        """(u, height) of points of the box."""
        inverse = np.linalg.inv(np.column_stack([self.along, self.up]))
        u, height = (a * (slices - 0.5) + b * (rows - 0.5) for a, b in inverse)
        return u + 0.5, height


FISSURES = (
    Fissure("right_oblique", RIGHT, (0.85, 0.85), (0.5, -1)),
    Fissure("right_horizontal", RIGHT, (0, 1), (1, 0)),
    Fissure("left_oblique", LEFT, (0.9, 0.8), (0.4, -1)),
)


@dataclass(frozen=True)
class Outline:
    corner_mm: Floats
    size_mm: Floats
    distances: Floats

    @classmethod
    def of(cls, lung: Mask, spacing_mm: Spacing) -> "Outline":
        """Of the largest piece."""
        pieces, _ = ndimage.label(lung)
        lung = pieces == 1 + np.bincount(pieces[lung])[1:].argmax()
        box = bounding_box(lung, (0, 0, 0))
        own = lung[box].astype(np.float32)
        fine = (
            ndimage.zoom(
                own, 2 * np.divide(_OUTLINE, own.shape), order=1, grid_mode=True, mode="nearest"
            )
            > 0.5
        )
        inside, outside = (
            ndimage.distance_transform_edt(np.pad(fine, 1))[1:-1, 1:-1, 1:-1],
            ndimage.distance_transform_edt(~fine),
        )
        signed = (inside - outside).reshape(_OUTLINE[0], 2, _OUTLINE[1], 2, _OUTLINE[2], 2).mean(
            axis=(1, 3, 5)
        ) / 2
        corner = np.array([span.start - 0.5 for span in box])
        return cls(
            corner * spacing_mm, np.multiply(own.shape, spacing_mm), np.tanh(signed / _FAR).ravel()
        )

    def described(self, other: "Outline | None") -> Floats:
        """What the regression sees. Without the other lung it sees less."""
        own = [self.distances, _SIZE_WEIGHT * np.log(self.size_mm) / 3]
        if other is None:
            return np.concatenate(own)
        ends = (
            other.corner_mm - self.corner_mm,
            other.corner_mm + other.size_mm - self.corner_mm - self.size_mm,
        )
        place = _PLACE_WEIGHT * np.concatenate(ends) / np.tile(self.size_mm, 2)
        return np.concatenate([*own, other.distances / 2, place])


Shapes = dict[str, Array]
"""For each fissure, with and without the other lung: the arrays of a low-rank linear map."""


def key_of(fissure: Fissure, paired: bool) -> str:
    return f"{fissure.name}_{'paired' if paired else 'alone'}"


@cache
def bundled_shapes() -> Shapes:
    with np.load(SHAPE_FILE) as arrays:
        return {name: arrays[name].astype(np.float32) for name in arrays.files}


def usual_heights(fissure: Fissure, own: Outline, other: Outline | None, shapes: Shapes) -> Floats:
    """(NODES, NODES), along the fissure and across the columns."""
    key = key_of(fissure, other is not None)
    weights = (own.described(other) - shapes[f"{key}_centre"]) @ shapes[f"{key}_into"]
    return (shapes[f"{key}_mean"] + weights @ shapes[f"{key}_out"]).reshape(NODES, NODES)
