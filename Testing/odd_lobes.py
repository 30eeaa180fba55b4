"""Lobes and fissures as surgery, disease or another protocol would leave them, on a real CT.

Each takes an object with the `scan` and its `anatomy`, such as a detection, and gives an image.
"""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage
from scipy.sparse.linalg import LinearOperator, cg

from EmphysemaSVMLib.anatomy.borders import ABSENT, SEEN
from EmphysemaSVMLib.anatomy.sides import LEFT, RIGHT
from EmphysemaSVMLib.core.morphology import bounding_box, dilate, largest_piece
from Testing.Benchmarks.perturbations import as_image

_CELL_MM, _SLIVER = 5.0, 0.03


def side_of(lobe):
    return RIGHT if lobe <= 3 else LEFT


def airless(found, lobe):
    """The lobe is solid, and has kept its size."""
    hu, lobes = found.scan.hu.copy(), found.anatomy.lobes
    box = bounding_box(lobes == lobe, (0, 3, 3))
    solid = dilate(lobes[box] == lobe, 2) & np.isin(lobes[box], (0, lobe)) & (hu[box] < 0)
    hu[box][solid] = np.random.default_rng(0).normal(35, 12, solid.sum())
    return as_image(found, hu)


def collapsed(found, lobe):
    """The lobe has shrunk to a sliver, and the others of its lung have grown into its place."""
    anatomy, spacing_mm = found.anatomy, np.array(found.scan.grid.spacing_mm)
    hu = found.scan.grid.orient(sitk.GetArrayFromImage(airless(found, lobe)))
    box = bounding_box(anatomy.sides == side_of(lobe), (4, 8, 8))
    steps = np.maximum(np.rint(_CELL_MM / spacing_mm), 1).astype(int)
    cells = tuple(slice(s.start, s.stop, n) for s, n in zip(box, steps, strict=True))
    lung = largest_piece(ndimage.binary_closing(anatomy.sides[cells] == side_of(lobe)))
    nearest = ndimage.distance_transform_edt(anatomy.lobes[cells] == 0, None, False, True)
    tissue = np.where(anatomy.lobes[cells][tuple(nearest)] == lobe, _SLIVER, 1)
    # The hilum stays where it is, so that the bronchi do not tear.
    central = anatomy.airways[cells] & ~lung
    free = np.interp(ndimage.distance_transform_edt(~central), (2, 9), (0.003, 1)) * lung
    shifts = _evened(ndimage.gaussian_filter(tissue, 0.6), free)
    where = (anatomy.sides[box] == side_of(lobe)) | (hu[box] != found.scan.hu[box])
    at = np.array(np.nonzero(where), np.float32)
    at += [n * _at(own, at / steps[:, None]) for own, n in zip(shifts, steps, strict=True)]
    kept = _at(anatomy.sides[box], at, 0) == side_of(lobe)
    hu[box][where] = np.where(kept, _at(hu[box], at), hu[box][where])
    return as_image(found, hu)


def _at(values, places, order=1):
    return ndimage.map_coordinates(values, places, order=order, mode="nearest")


def _evened(tissue, free):
    """For each cell, the way back along the flow that spreads `tissue` evenly (Moser, 1965)."""
    lung, mean = free > 0, np.average(tissue, weights=free)
    faces = [np.minimum(free, np.roll(free, -1, axis)) for axis in range(3)]

    def flux(potential):
        return [k * (potential - np.roll(potential, -1, axis)) for axis, k in enumerate(faces)]

    def outflow(values):
        flows = enumerate(flux(values.reshape(lung.shape)))
        return sum(own - np.roll(own, 1, axis) for axis, own in flows).ravel()

    operator = LinearOperator((lung.size,) * 2, outflow)
    potential = cg(operator, ((tissue - mean) * free).ravel(), rtol=0.01, maxiter=250)[0]
    flows = enumerate(flux(potential.reshape(lung.shape)))
    inward = tuple(ndimage.distance_transform_edt(~lung, None, False, True))
    flow = [((own + np.roll(own, 1, axis)) / 2)[inward] for axis, own in flows]
    places = start = np.indices(lung.shape, float)
    for step in range(60):
        now = (1 - (step + 0.5) / 60) * (mean - tissue[inward]) + tissue[inward]
        places = places - np.array([_at(own, places) for own in flow]) / _at(now, places) / 60
    return places - start


def warped(found, rise_mm, points):
    """Each lung's inside slides up or down, and tilts by about 30°. The points move with it."""
    hu, points = found.scan.hu.copy(), np.array(points, float)
    slice_mm, row_mm, _ = found.scan.grid.spacing_mm
    for side in (RIGHT, LEFT):
        lung = (found.anatomy.sides == side)[
            box := bounding_box(found.anatomy.sides == side, (0, 0, 0))
        ]
        filled, levels = lung.any(axis=0), np.arange(len(lung), dtype=np.float32)[:, None]
        weight = ndimage.gaussian_filter(filled + 0.0, 3 / row_mm) + 1e-6
        low, high = (
            ndimage.gaussian_filter(filled * end + 0.0, 3 / row_mm) / weight
            for end in (lung.argmax(axis=0), len(lung) - lung[::-1].argmax(axis=0))
        )
        length = np.maximum(high - low, 1)
        back_mm = (np.arange(len(filled)) - len(filled) / 2)[:, None] * row_mm
        rise = np.clip((rise_mm - 0.8 * back_mm) / slice_mm, -0.27 * length, 0.27 * length)
        own = points - [span.start for span in box]
        for column in range(lung.shape[2]):
            along = ((levels - low[:, column]) / length[:, column]).clip(0, 1)
            moved = levels + rise[:, column] * np.sin(np.pi * along)
            for row in np.flatnonzero(filled[:, column]):
                line = hu[box][:, row, column]
                line[:] = np.interp(levels[:, 0], moved[:, row], line)
            for k in np.flatnonzero(own[:, 2] == column):
                to = np.interp(own[k, 0], levels[:, 0], moved[:, round(own[k, 1])])
                points[k, 0] = box[0].start + to
    return as_image(found, hu), points


def with_gap(found, fissure, share):
    """This share of a fissure is replaced by lung from 25 mm away, with the vessels in that.

    Also gives the completeness that is left.
    """
    border, hu = found.anatomy.fissures[fissure], found.scan.hu.copy()
    surface, spacing_mm = border.surface, np.array(found.scan.grid.spacing_mm)
    side, on = surface.fissure.side, border.states > 0
    # The gap spreads from the hilum, as real ones do.
    nodes = np.dstack(np.indices(on.shape))
    hilum = np.argwhere(on).mean(axis=0) * (1, 0) + (0, on.shape[1] * (side == RIGHT))
    apart = np.linalg.norm(nodes - hilum, axis=2)
    reach = next(r for r in np.arange(0, apart.max(), 0.25) if border.share(apart < r) >= share)
    box = bounding_box(found.anatomy.sides == side, (0, 0, 0))
    voxels = np.argwhere(found.anatomy.sides[box] == side) + [span.start for span in box]
    at, above_mm = surface.locate(voxels * spacing_mm)
    chosen = (np.linalg.norm(at.T - hilum, axis=1) < reach) & (abs(above_mm) < 12)
    voxels, outward = voxels[chosen], -1 if side == RIGHT else 1
    for way in ((0.7, 1), (-1, 0.3), (1, 0), (-0.5, 1.5), (0.7, 0.5)):
        shift = np.rint(25 * np.append(way[0] * surface.axes[1], way[1] * outward) / spacing_mm)
        sources = tuple((voxels + shift.astype(int)).clip(0, np.subtract(hu.shape, 1)).T)
        usable = found.anatomy.sides[sources] == side
        hu[tuple(voxels[usable].T)] = found.scan.hu[sources][usable]
        voxels = voxels[~usable]
    seen, absent = ((border.states == state) & (apart >= reach) for state in (SEEN, ABSENT))
    return as_image(found, hu), 100 * border.share(seen) / border.share(
        seen | absent | (apart < reach)
    )


def thick_on_a_thin_grid(found, thickness_mm=5):
    count = round(thickness_mm / found.scan.grid.spacing_mm[0])
    return as_image(found, ndimage.uniform_filter1d(found.scan.hu, count, 0, np.float32))


def blurred(found, sigma_mm):
    sigma = np.divide(sigma_mm, found.scan.grid.spacing_mm)
    return as_image(
        found, ndimage.gaussian_filter(found.scan.hu.clip(-1024), sigma, output=np.float32)
    )
