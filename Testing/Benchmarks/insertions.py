"""Lesions put into a whole clean scan. Training simulates its own, differently, slice by slice."""

from functools import cache

import numpy as np
from scipy import ndimage

from EmphysemaSVMLib.anatomy import pleura

_FINE_MM = 0.35
_BLUR_MM = 0.6
_APART_MM = 24


def sphere(shape, spacing_mm, centre, radius_mm):
    """Its box of voxels, and the share of each that it fills as the scanner would see it."""
    reach = np.ceil((radius_mm + 2) / spacing_mm).astype(int)
    box = tuple(
        slice(max(round(c) - r, 0), min(round(c) + r + 1, n))
        for c, r, n in zip(centre, reach, shape, strict=True)
    )
    splits = np.ceil(spacing_mm / _FINE_MM).astype(int)
    axes = [
        ((np.arange(span.start * n, span.stop * n) + 0.5) / n - 0.5 - c) * mm
        for span, n, c, mm in zip(box, splits, centre, spacing_mm, strict=True)
    ]
    fine = (sum(axis**2 for axis in np.ix_(*axes)) < radius_mm**2).astype(np.float32)
    fine = ndimage.gaussian_filter(fine, _BLUR_MM * splits / spacing_mm)
    cells = [n for span, k in zip(box, splits, strict=True) for n in (span.stop - span.start, k)]
    return box, fine.reshape(cells).mean(axis=(1, 3, 5))


def insert_cysts(found, count=100, seed=0):
    """The HU with subpleural cysts in lung of -880 to -780 HU, and the voxels of each."""
    rng, anatomy = np.random.default_rng(seed), found.anatomy
    hu, spacing_mm = found.scan.hu.astype(np.float32), np.array(found.scan.grid.spacing_mm)
    lungs, corner = anatomy.sides > 0, np.array([span.start for span in anatomy.box])
    inside = np.argwhere(lungs[::1, ::2, ::2]) * (1, 2, 2)
    centres, lesions = [], []
    depths_mm = cache(lambda k: pleura.depth_mm(anatomy.sides[k][anatomy.box[1:]], spacing_mm[1:]))
    for at in inside[rng.integers(len(inside), size=200 * count)]:
        radius_mm = rng.uniform(2.5, 5)
        depth_mm = depths_mm(at[0])[tuple(at[1:] - corner[1:])]
        placed = abs(depth_mm - radius_mm) < 0.7
        if not placed or any(np.linalg.norm((at - c) * spacing_mm) < _APART_MM for c in centres):
            continue
        box, share = sphere(hu.shape, spacing_mm, at + rng.uniform(-0.5, 0.5, 3), radius_mm)
        own = (share > share.max() / 2) & lungs[box]
        if not own.any() or not -880 < np.median(hu[box][own]) < -780:
            continue
        hu[box] -= share * lungs[box] * (np.median(hu[box][own]) + 1000)
        centres.append(at)
        lesions.append((box, own))
        if len(lesions) == count:
            break
    return hu, lesions


def insert_row(found, radius_mm, wall_mm, count=7):
    """The HU with walled cysts side by side on the right lung's outer pleura, and their voxels."""
    hu, spacing_mm = found.scan.hu.astype(np.float32), np.array(found.scan.grid.spacing_mm)
    lung, lesions = found.anatomy.sides == 1, []
    index, middle, _ = map(round, ndimage.center_of_mass(lung))
    apart = (2 * radius_mm + wall_mm) / spacing_mm[1]
    for row in middle + apart * (np.arange(count) - count // 2):
        centre = index, row, lung[index, round(row)].argmax() + radius_mm / spacing_mm[2] - 0.5
        box, shell = sphere(hu.shape, spacing_mm, centre, radius_mm + wall_mm)
        inner, filled = sphere(hu.shape, spacing_mm, centre, radius_mm)
        hu[box] -= shell * lung[box] * found.scan.hu[box]
        hu[inner] -= 1000 * filled * lung[inner]
        lesions.append((inner, (filled > filled.max() / 2) & lung[inner]))
    return hu, lesions
