"""A synthetic chest CT with known lungs and emphysema, for the demo and for offline tests.

The anatomy is laid out in millimetres from the middle of the volume, in LPS: x to the patient's
left, y to the back and z to the head. Any shape and spacing samples the same chest.
"""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray
from scipy import ndimage

from EmphysemaSVMLib.anatomy.sides import LEFT, RIGHT
from EmphysemaSVMLib.core.arrays import Mask, Spacing
from EmphysemaSVMLib.core.scan import SYNTHETIC_KEY

Field = NDArray[np.float32]
Point = NDArray[np.float64]
Triple = tuple[float, float, float]

_AIR_HU = -1000
_HOLE_HU = -992
_PARENCHYMA_HU = -870
_FAT_HU = -100
_MUSCLE_HU = 45
_BONE_HU = 500
_MOTTLE_SD_HU = 18
_NOISE_SD_HU = 16
_BLUR_MM = 0.55
_AIRWAY_WALL_MM = 3.0
_VESSEL_GENERATIONS = 9

_CARINA = (0.0, 0.0, 30.0)
_AIRWAYS = (  # Each airway has a start, an end and a radius, in mm.
    ((0.0, -12.0, 400.0), _CARINA, 9.0),
    (_CARINA, (-30.0, 4.0, 4.0), 6.5),
    (_CARINA, (34.0, 6.0, 4.0), 6.0),
)


@dataclass(frozen=True)
class Phantom:
    image: sitk.Image
    lungs: NDArray[np.uint8]
    """0, RIGHT or LEFT for each (slice, row, column)."""
    emphysema: Mask
    """The diseased region: the holes and the lung between them."""


class _Grid:
    """Voxel centres in mm, and solids sampled on them."""

    def __init__(self, shape: tuple[int, int, int], spacing_mm: Spacing) -> None:
        self.shape, self.spacing_mm = shape, spacing_mm
        self._axes = [
            ((np.arange(n) - (n - 1) / 2) * step).astype(np.float32)
            for n, step in zip(shape, spacing_mm, strict=True)
        ]
        self.z, self.y, self.x = np.ix_(*self._axes)

    def ellipsoid(self, centre: Triple, radii: Triple) -> Mask:
        """An infinite radius makes a cylinder."""
        x, y, z = (
            ((axis - c) / r) ** 2
            for axis, c, r in zip((self.x, self.y, self.z), centre, radii, strict=True)
        )
        return x + y < 1 - z

    def around(self, start: Point, end: Point, reach_mm: float) -> tuple[tuple[slice, ...], Field]:
        """The box within reach of a line segment, and each of its voxels' distance from it."""
        low, high = np.minimum(start, end) - reach_mm, np.maximum(start, end) + reach_mm
        box = tuple(
            slice(*axis.searchsorted((a, b)))
            for axis, a, b in zip(self._axes, low[::-1], high[::-1], strict=True)
        )
        x = self.x[:, :, box[2]] - float(start[0])
        y = self.y[:, box[1]] - float(start[1])
        z = self.z[box[0]] - float(start[2])
        dx, dy, dz = (end - start).tolist()
        along = ((x * dx + y * dy + z * dz) / max(dx**2 + dy**2 + dz**2, 1e-6)).clip(0, 1)
        return box, np.sqrt((x - along * dx) ** 2 + (y - along * dy) ** 2 + (z - along * dz) ** 2)

    def airways(self, margin_mm: float) -> Mask:
        mask = np.zeros(self.shape, bool)
        for start, end, radius_mm in _AIRWAYS:
            box, distance_mm = self.around(np.array(start), np.array(end), radius_mm + margin_mm)
            mask[box] |= distance_mm < radius_mm + margin_mm
        return mask

    def blur(self, field: Field, sigma_mm: float) -> Field:
        sigma = [sigma_mm / step for step in self.spacing_mm[1:]]
        return ndimage.gaussian_filter(field, sigma, axes=(1, 2), truncate=3)

    def noise(self, rng: np.random.Generator, grain_mm: float) -> Field:
        """Smooth noise of unit standard deviation."""
        field = self.blur(rng.standard_normal(self.shape, np.float32), grain_mm)
        return field / field.std()


def chest_phantom(
    shape: tuple[int, int, int] = (48, 256, 320),
    spacing_mm: Spacing = (5.0, 1.0, 1.0),
    seed: int = 0,
    emphysema: bool = True,
) -> Phantom:
    """Make a chest that needs 240 × 250 × 310 mm to be whole, in (slice, row, column) order.

    Emphysema is in the right upper lung: clustered holes, a confluent area and a subpleural bulla.
    """
    grid = _Grid(shape, spacing_mm)
    vessel_rng, hole_rng, noise_rng = np.random.default_rng(seed).spawn(3)
    lungs = _lungs(grid)
    tissue_hu = _PARENCHYMA_HU + _MOTTLE_SD_HU * grid.noise(noise_rng, 1.2) + 0.2 * grid.y
    vessels = np.maximum(_vessels(grid, vessel_rng), _specks(grid, vessel_rng))
    diseased = np.zeros(shape, bool)
    if emphysema:
        diseased, holes, bulla = _emphysema(grid, hole_rng)
        tissue_hu[holes] = _HOLE_HU
        vessels[holes] *= 0.5
        vessels[bulla] = 0
    hu = np.where(lungs > 0, tissue_hu + vessels * (_MUSCLE_HU - tissue_hu), _body(grid))
    hu = grid.blur(hu, _BLUR_MM) + _NOISE_SD_HU * grid.noise(noise_rng, _BLUR_MM)

    image = sitk.GetImageFromArray(np.rint(hu).astype(np.int16))
    image.SetSpacing([float(step) for step in spacing_mm[::-1]])
    image.SetOrigin([float(axis.min()) for axis in (grid.x, grid.y, grid.z)])
    image.SetMetaData(SYNTHETIC_KEY, "true")
    return Phantom(image, lungs, diseased & (lungs == RIGHT))


def _heart(grid: _Grid, margin_mm: float = 0.0) -> Mask:
    return grid.ellipsoid((14, -30, -42), (52 + margin_mm, 42 + margin_mm, 50 + margin_mm))


def _lungs(grid: _Grid) -> NDArray[np.uint8]:
    cage = grid.ellipsoid((0, -2, 0), (130, 84, np.inf))
    taken = _heart(grid, 3) | grid.ellipsoid((0, 58, 0), (25, 34, np.inf))
    taken |= grid.ellipsoid((2, 0, 0), (22, 52, np.inf)) | grid.airways(_AIRWAY_WALL_MM)
    free = cage & ~taken & (np.abs(grid.x) > 2.5)
    right = grid.ellipsoid((-58, 2, -50), (76, 92, 162)) & (grid.x < 0)
    right &= ~grid.ellipsoid((-50, -12, -135), (100, 100, 66))
    left = grid.ellipsoid((60, 4, -50), (68, 86, 158)) & (grid.x > 0)
    left &= ~grid.ellipsoid((50, -12, -140), (100, 100, 64))
    return (right * np.uint8(RIGHT) + left * np.uint8(LEFT)) * (free & (grid.z > -112))


def _body(grid: _Grid) -> Field:
    """Everything but the lungs, in HU."""

    def tube(x: float, y: float, width: float, depth: float) -> Mask:
        return grid.ellipsoid((x, y, 0), (width, depth, np.inf))

    ribs = tube(0, -2, 140, 94) & ~tube(0, -2, 133, 87) & ((grid.z + 0.4 * grid.y) % 24 < 11)
    table = (np.abs(grid.y - 120 + (grid.x / 45) ** 2) < 1.5) & (np.abs(grid.x) < 150)
    layers = (
        (table, 200),
        (tube(0, -4, 154, 110), _FAT_HU),
        (tube(0, -2, 145, 100), _MUSCLE_HU),
        (tube(2, -10, 24, 66) & (grid.z > -70), _FAT_HU),
        (_heart(grid), _MUSCLE_HU),
        (tube(12, 26, 11, 11), _MUSCLE_HU),
        (ribs | tube(0, 54, 18, 16) | tube(0, 86, 5, 12) | tube(0, -91, 13, 5), _BONE_HU),
        (tube(0, 54, 15, 13), _BONE_HU // 3),
        (grid.airways(_AIRWAY_WALL_MM), _MUSCLE_HU),
        (grid.airways(0), _AIR_HU),
        (grid.ellipsoid((55, -22, -102), (28, 22, 17)), _AIR_HU),  # This is gas in the stomach.
    )
    hu = np.full(grid.shape, _AIR_HU, np.float32)
    for where, value_hu in layers:
        np.copyto(hu, value_hu, where=where)
    return hu


def _vessels(grid: _Grid, rng: np.random.Generator) -> Field:
    """The fraction of each voxel that is blood, from trees that fill each lung's space."""
    blood = np.zeros(grid.shape, np.float32)

    def branch(start: Point, targets: Point, generation: int) -> None:
        centre = targets.mean(axis=0)
        last = generation == _VESSEL_GENERATIONS or len(targets) < 2
        end = centre if last else start + 0.55 * (centre - start)
        _draw_vessel(blood, grid, start, end, 4.2 * 0.83**generation)
        if not last:
            widest = targets[:, np.ptp(targets, axis=0).argmax()]
            for half in np.array_split(targets[widest.argsort()], 2):
                branch(end, half, generation + 1)

    for side in (-1, 1):
        targets = rng.uniform((15, -85, -105), (132, 85, 110), (2**_VESSEL_GENERATIONS, 3))
        branch(np.array([side * 28.0, -8, -4]), targets * (side, 1, 1), 0)
    return blood


def _specks(grid: _Grid, rng: np.random.Generator) -> Field:
    """The vessels too small and many to draw one by one."""
    return 0.2 * (grid.noise(rng, 1.0) - 1.6).clip(0, None) ** 1.5


def _draw_vessel(blood: Field, grid: _Grid, start: Point, end: Point, radius_mm: float) -> None:
    """A vessel thinner than the slice is drawn wider and fainter, as partial volume shows it."""
    drawn_mm = float(np.hypot(radius_mm, min(grid.spacing_mm[0], 5) / 4))
    box, distance_mm = grid.around(start, end, drawn_mm + 0.5)
    share = (drawn_mm + 0.5 - distance_mm).clip(0, 1) * (radius_mm / drawn_mm) ** 2
    np.maximum(blood[box], share, out=blood[box])


def _emphysema(grid: _Grid, rng: np.random.Generator) -> tuple[Mask, Mask, Mask]:
    """The diseased region, the holes in it, and the bulla among them."""
    centre, radii = (-68.0, 0.0, 50.0), (48.0, 58.0, 48.0)
    bulla = grid.ellipsoid((-116, 0, 8), (18, 20, 18))
    holes = bulla | grid.ellipsoid((-62, 28, 55), (24, 22, 22))
    spots = rng.uniform(-1, 1, (2200, 3))
    for spot in spots[np.linalg.norm(spots, axis=1) < 0.94] * radii + centre:
        radius_mm = rng.uniform(2, 6)
        box, distance_mm = grid.around(spot, spot, radius_mm)
        holes[box] |= distance_mm < radius_mm
    return holes | grid.ellipsoid(centre, radii), holes, bulla
