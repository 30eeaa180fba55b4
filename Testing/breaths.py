"""A second scan made from a real one, with the true way from each of its points to the first."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from EmphysemaSVMLib.core.morphology import dilate
from Testing.Benchmarks.perturbations import PERTURBATIONS, as_image

_NODE_MM = 6.0


@dataclass(frozen=True)
class Breath:
    image: sitk.Image
    lungs: np.ndarray
    """Its true lungs."""
    back: sitk.Transform
    """From a place in these to the first scan. Places are (column, row, slice) in mm."""

    def landmarks(self, found, count=1500):
        """Places in the lungs as (first or second, point, axis), in LPS millimetres."""
        grid, places = found.scan.grid, np.argwhere(self.lungs[:, ::2, ::2]) * (1, 2, 2)
        second = places[np.random.default_rng(0).integers(len(places), size=count)]
        first = [self.back.TransformPoint(at[::-1] * grid.spacing_mm[::-1]) for at in second + 0.0]
        first = np.array(first)[:, ::-1] / grid.spacing_mm
        return np.array([[grid.point_of(at) for at in own] for own in (first, second)])

    def at(self, values, voxels, spacing_mm):
        """An array of this scan, where these voxels of the first have truly gone."""
        field = sitk.GetArrayFromImage(self.back.GetDisplacementField())[..., ::-1]
        wanted = places = (voxels * spacing_mm).T
        for _ in range(40):
            moves = [
                ndimage.map_coordinates(field[..., k], places / _NODE_MM, order=1, mode="nearest")
                for k in range(3)
            ]
            places = places + 0.5 * (wanted - places - moves)
        return ndimage.map_coordinates(values, (places.T / spacing_mm).T, np.float32, 1, "nearest")


def breathed(found, less, seed=0, trapped=None, scanner=("blur", "noise")):
    """With this share less volume. The lungs slide up the chest wall, and keep their mass.

    The voxels of the mask `trapped` keep their density.
    """
    hu, sides, spacing_mm = found.scan.hu, found.anatomy.sides, np.array(found.scan.grid.spacing_mm)
    lungs, wall = _ways_back(found, less, np.random.default_rng(seed))
    growth = np.linalg.det(
        np.moveaxis([np.gradient(own, _NODE_MM) for own in lungs], (0, 1), (3, 4)) + np.eye(3)
    )

    def pulled(values, field, method=sitk.sitkLinear):
        image = _image(values, spacing_mm)
        moved = sitk.Resample(image, _transform(field), method, useNearestNeighborExtrapolator=True)
        return sitk.GetArrayFromImage(moved)

    around = dilate(sides > 0, round(3 / spacing_mm[1])) | found.anatomy.airways
    around[1:] |= sides[:-1] > 0
    around[:-1] |= sides[1:] > 0
    kinds = around.view("u1") + (sides > 0) + (0 if trapped is None else trapped & (sides > 0))
    kinds = pulled(kinds.astype(np.uint8), lungs, sitk.sitkNearestNeighbor)
    tissue = pulled(hu.clip(-1024), lungs) + np.float32(1000)
    denser = sitk.Resample(
        _image(growth.astype(np.float32), [_NODE_MM] * 3), _image(kinds, spacing_mm)
    )
    gain = (sitk.GetArrayViewFromImage(denser) - 1) * (kinds == 2)
    tissue += gain * np.minimum(tissue, (1050 - tissue) / 3).clip(0)
    # The central airways move with the lungs, and the chest wall does not.
    filled = np.where(around & (hu < 0), np.int16(20), hu.clip(-1024))
    image = as_image(found, np.where(kinds > 0, tissue - 1000, pulled(filled, wall)))
    for change in scanner:
        image = PERTURBATIONS[change](image)
    return Breath(image, kinds > 1, _transform(lungs))


def lobules(found, share, seed=0):
    """Patches about 2 cm wide, which take this share of the lungs."""
    steps = np.ceil(4 / np.array(found.scan.grid.spacing_mm)).astype(int)
    cells = np.random.default_rng(seed).standard_normal(np.array(found.scan.hu.shape) // steps + 1)
    cells = ndimage.gaussian_filter(cells, 1.5)
    index = np.ix_(
        *(np.arange(n) // step for n, step in zip(found.scan.hu.shape, steps, strict=True))
    )
    return (cells > np.quantile(cells, 1 - share))[index]


def _ways_back(found, less, rng):
    """Displacements in mm on nodes, for the lungs and for the chest wall."""
    spacing_mm = np.array(found.scan.grid.spacing_mm)
    shape = np.ceil(found.scan.hu.shape * spacing_mm / _NODE_MM).astype(int) + 2
    low, high = np.array([(s.start, s.stop) for s in found.anatomy.box]).T * spacing_mm
    z, y, x = np.indices(shape) * _NODE_MM
    growth, (height, depth, width) = 1 / (1 - less), high - low
    wall = np.array([
        0 * z, (y - high[1]) * (growth**0.25 - 1), (x - (low[2] + high[2]) / 2) * (growth**0.12 - 1)
    ])  # fmt: skip
    # The base moves most, and the back and the right more than the front and the left.
    down = ((high[0] - z) / height).clip(0, 1.3)
    lean = (
        1
        + 0.5 * np.tanh((y - low[1]) / depth * 2 - 1)
        - 0.15 * np.tanh((x - low[2]) / width * 2 - 1)
    )
    lungs = wall.copy()
    lungs[0] -= height * (growth**0.63 - 1) * 0.95 * down**1.4 * lean
    for own in lungs:
        uneven = ndimage.gaussian_filter(rng.standard_normal(shape), 22 / _NODE_MM, mode="wrap")
        own += uneven / uneven.std() * (1 + 5 * abs(less))
    shift_mm = rng.uniform(-4, 4, (3, 1, 1, 1)) * np.array([0, 1, 1])[:, None, None, None]
    return lungs + shift_mm, wall + shift_mm


def _image(values, spacing_mm):
    image = sitk.GetImageFromArray(values)
    image.SetSpacing([float(mm) for mm in spacing_mm[::-1]])
    return image


def _transform(field):
    vectors = np.ascontiguousarray(np.moveaxis(field[::-1], 0, 3), float)
    return sitk.DisplacementFieldTransform(_image(vectors, [_NODE_MM] * 3))
