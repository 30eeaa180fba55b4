"""What the outlines of the lungs say of their lobes.

Each lung is scaled to a unit box. Linear models, fitted to lobe maps, tell from its outline whether
a lobe is missing, whether right and left are swapped, and where the fissures usually lie.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import ndimage
from scipy.special import softmax

from EmphysemaSVMLib.anatomy.sides import LEFT, RIGHT
from EmphysemaSVMLib.core.arrays import Array, Floats, Mask, Spacing
from EmphysemaSVMLib.core.morphology import bounding_box
from EmphysemaSVMLib.core.resources import RESOURCES

SHAPE_FILE = RESOURCES / "Models" / "lobes.npz"
NODES = 24
"""A fissure's usual heights have this many nodes along and across."""
LABELS = {RIGHT: (1, 2, 3), LEFT: (4, 5)}
"""Each lung's lobes, from the upper to the lower."""

_OUTLINE = (20, 16, 12)
_FAR = 2.5  # Beyond this many cells of the outline, distance from it tells nothing more.
_SIZE_WEIGHT, _PLACE_WEIGHT = 8.0, 25.0
_SPECK_SHARE = 0.05  # A smaller piece of a lung is no part of its outline.


@dataclass(frozen=True)
class Fissure:
    """A point of the box is 0.5 + (u - 0.5) · along + height · up, in (slice, row)."""

    name: str
    side: int
    above: tuple[int, ...]
    below: int
    """These two are the lobes that it parts."""
    along: tuple[float, float]
    up: tuple[float, float]

    def coordinates(self, slices: Floats, rows: Floats) -> tuple[Floats, Floats]:
        """The (u, height) coordinates of points of the box."""
        inverse = np.linalg.inv(np.column_stack([self.along, self.up]))
        u, height = (a * (slices - 0.5) + b * (rows - 0.5) for a, b in inverse)
        return u + 0.5, height


FISSURES = (
    Fissure("right_oblique", RIGHT, (1, 2), 3, (0.85, 0.85), (0.5, -1)),
    Fissure("right_horizontal", RIGHT, (1,), 2, (0, 1), (1, 0)),
    Fissure("left_oblique", LEFT, (4,), 5, (0.9, 0.8), (0.4, -1)),
)


def fissures_of(side: int, missing: int = 0) -> list[Fissure]:
    """The fissures of a lung without the lobe `missing`. The oblique one comes first."""
    return [
        each
        for each in FISSURES
        if each.side == side and each.below != missing and each.above != (missing,)
    ]


@dataclass(frozen=True)
class Outline:
    corner_mm: Floats
    size_mm: Floats
    volume_ml: float
    distances: Floats

    @classmethod
    def of(cls, lung: Mask, spacing_mm: Spacing, first_mm: Floats | float = 0) -> "Outline":
        """`first_mm` is where the middle of the first cell lies."""
        outer = bounding_box(lung, (0, 0, 0))
        pieces, _ = ndimage.label(lung := lung[outer])
        sizes = np.bincount(pieces[lung])
        lung = (sizes >= _SPECK_SHARE * sizes.max())[pieces]
        own = lung[box := bounding_box(lung, (0, 0, 0))].astype(np.float32)
        zoom = 2 * np.divide(_OUTLINE, own.shape)
        fine = ndimage.zoom(own, zoom, order=1, grid_mode=True, mode="nearest") > 0.5
        inside = ndimage.distance_transform_edt(np.pad(fine, 1))[1:-1, 1:-1, 1:-1]
        signed = inside - ndimage.distance_transform_edt(~fine)
        signed = signed.reshape(_OUTLINE[0], 2, _OUTLINE[1], 2, -1, 2).mean(axis=(1, 3, 5)) / 2
        corner = np.array([a.start + b.start - 0.5 for a, b in zip(outer, box, strict=True)])
        return cls(
            corner * spacing_mm + first_mm, np.multiply(own.shape, spacing_mm),
            float(own.sum() * np.prod(spacing_mm) / 1000), np.tanh(signed / _FAR),
        )  # fmt: skip

    @property
    def described(self) -> Floats:
        return np.append(self.distances, _SIZE_WEIGHT * np.log(self.size_mm))

    def beside(self, other: "Outline | None") -> Floats:
        """The description, with how far this lung falls short of the other, if there is one."""
        other = other or self
        start = other.corner_mm - self.corner_mm
        ends = np.array([start, start + other.size_mm - self.size_mm]) / self.size_mm
        smaller = np.log(other.volume_ml / self.volume_ml) / 2
        return np.append(self.described, _PLACE_WEIGHT * np.append(ends[:, :2], smaller))


Shapes = dict[str, Array]
"""The arrays of the linear models, by `key_of` and their part."""


def key_of(name: str, missing: int = 0) -> str:
    return f"{name}_without_{missing}" if missing else name


@cache
def bundled_shapes() -> Shapes:
    with np.load(SHAPE_FILE) as arrays:
        return {name: arrays[name].astype(np.float32) for name in arrays.files}


def usual_heights(fissure: Fissure, own: Outline, missing: int, shapes: Shapes) -> Floats:
    """The expected heights as (along, across), where the lobe `missing` has left a gap."""
    key = key_of(fissure.name, missing)
    weights = (own.described - shapes[f"{key}_centre"]) @ shapes[f"{key}_into"]
    return (shapes[f"{key}_mean"] + weights @ shapes[f"{key}_out"]).reshape(NODES, NODES)


def chances_missing(side: int, own: Outline, other: Outline | None, shapes: Shapes) -> Floats:
    """The chances that the lung is whole, and that it has a gap in place of each lobe."""
    return _chances(f"gaps_{side}", own.beside(other), shapes)


def both_described(right: Outline, left: Outline) -> Floats:
    return np.append(right.beside(left), left.described)


def chance_mirrored(right: Outline, left: Outline, shapes: Shapes) -> float:
    return float(_chances("mirrored", both_described(right, left), shapes)[1])


def _chances(key: str, described: Floats, shapes: Shapes) -> Floats:
    return softmax(shapes[f"{key}_weights"] @ described + shapes[f"{key}_offsets"])
