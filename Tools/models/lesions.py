"""Simulated lesions, put into healthy slices before the scanner's blur and slice thickness."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from EmphysemaSVMLib.anatomy.pleura import depth_mm
from EmphysemaSVMLib.core.arrays import Array, Floats
from EmphysemaSVMLib.training.regions import Crop, Region

# Single and clustered lesions each have a number of sites, and a least distance between them in mm.
_SITES = {False: (30, 20.0), True: (5, 50.0)}
_CYST_SHARE = 0.3
_ROWS, _IN_A_ROW, _THICKEST_WALL_MM = 4, (3, 8), 0.45


def with_lesions(region: Region, clustered: bool, rng: Generator) -> tuple[Region, Floats]:
    """One slice with holes and cysts, or clusters, and the share of tissue they took."""
    (crop,), spacing = region.crops, np.array(region.spacing_mm)
    tissue, depth = _tissue(region), depth_mm(crop.lungs.astype(np.uint8), region.spacing_mm)
    thickness_mm = rng.choice([1.25, 3, 3, 5])
    loss, free = np.zeros(depth.shape, np.float32), crop.painted & crop.lungs
    grid_mm = np.indices(depth.shape) * spacing[:, None, None]
    sites, apart_mm = _SITES[clustered]
    for _ in range(sites):
        kind = 1 if clustered else rng.random()
        radius_mm = rng.uniform(2.5, 6.5) if kind < _CYST_SHARE else 1.6 * 3.2 ** rng.random()
        fits = (
            np.abs(depth - rng.uniform(0.5, 1) * radius_mm - 0.5) < 0.6
            if kind < _CYST_SHARE
            else (depth > 4) & (tissue < 290)
        )
        if not (places := np.argwhere(free & fits)).size:
            continue
        centre_mm = rng.choice(places) * spacing
        free &= np.hypot(*(grid_mm - centre_mm[:, None, None])) > apart_mm
        holes = [
            (
                centre_mm,
                radius_mm,
                rng.uniform(0.85, 1) if kind < _CYST_SHARE else 0.3 * 3.2 ** rng.random(),
            )
        ]
        if clustered:
            taken, spread_mm = rng.uniform(0.28, 0.65), rng.uniform(7, 16)
            holes += [
                (
                    centre_mm + rng.normal(0, spread_mm, 2),
                    rng.uniform(1.5, 3.2),
                    taken * rng.uniform(0.8, 1.2),
                )
                for _ in range(round(rng.uniform(0.15, 0.4) * spread_mm**2))
            ]
        for at_mm, size_mm, share in holes:
            box = tuple(
                slice(max(int((c - 2 * size_mm) / s), 0), max(int((c + 2 * size_mm) / s) + 2, 0))
                for c, s in zip(at_mm, spacing, strict=True)
            )
            offsets = grid_mm[:, *box] - at_mm[:, None, None]
            np.maximum(
                loss[box], share * _filled(offsets, size_mm, thickness_mm, rng), out=loss[box]
            )
    return _holed(region, loss, np.zeros_like(loss), rng)


def with_rows(region: Region, rng: Generator) -> tuple[Region, Floats]:
    """One slice with rows of walled cysts along the pleura, and the share of tissue they took."""
    (crop,), spacing = region.crops, np.array(region.spacing_mm)
    depth = depth_mm(crop.lungs.astype(np.uint8), region.spacing_mm)
    grid_mm = np.indices(depth.shape) * spacing[:, None, None]
    loss, walls = np.zeros((2, *depth.shape), np.float32)
    clear_mm, thickness_mm = np.full(depth.shape, np.inf), rng.choice([1.25, 3, 3, 5])
    for _ in range(_ROWS):
        usual_mm, wall_mm = rng.uniform(2.8, 6), rng.uniform(0, _THICKEST_WALL_MM)
        wanted = crop.painted & (clear_mm > _SITES[False][1])
        for _ in range(rng.integers(*_IN_A_ROW)):
            radius_mm = usual_mm * rng.uniform(0.8, 1.2)
            fits = wanted & (abs(depth - 0.85 * radius_mm - 0.5) < 0.6) & (clear_mm > radius_mm)
            if not (places := np.argwhere(fits)).size:
                break
            offsets = grid_mm - (rng.choice(places) * spacing)[:, None, None]
            beyond_mm = np.hypot(*offsets) - radius_mm
            near = beyond_mm < radius_mm
            filled = _filled(offsets[:, near], radius_mm, thickness_mm, rng)
            loss[near] = np.maximum(loss[near], filled)
            walls = np.maximum(walls, wall_mm / spacing[0] * (abs(beyond_mm) < spacing[0] / 2))
            clear_mm, wanted = np.minimum(clear_mm, beyond_mm), beyond_mm < 1.5 * usual_mm
    return _holed(region, loss, walls, rng)


def _holed(region: Region, loss: Floats, walls: Floats, rng: Generator) -> tuple[Region, Floats]:
    """The slice after this loss. `walls` is the share of each pixel that is soft tissue."""
    (crop,), spacing = region.crops, np.array(region.spacing_mm)
    hu, tissue = crop.slab.astype(np.float32), _tissue(region)
    blur_mm = np.sqrt(np.clip(region.measured.blur_mm2 or 0.3, 0.1, 0.6))
    loss, walls = (
        ndimage.gaussian_filter(a * crop.lungs, blur_mm / spacing) for a in (loss, walls)
    )
    # A hole takes parenchyma and leaves the artery that runs through it.
    parenchyma = ndimage.median_filter(np.minimum(tissue, 350)[::3, ::3], 5)
    parenchyma = np.kron(parenchyma, np.ones((3, 3), np.float32))[: hu.shape[0], : hu.shape[1]]
    holed = hu - loss * np.clip(parenchyma - rng.uniform(0, 25), 0, np.maximum(tissue, 0))
    holed -= walls * holed.clip(max=0)
    return replace(region, crops=(Crop(crop.hu, holed, crop.lungs, crop.painted),)), loss


def _tissue(region: Region) -> Floats:
    hu = region.crops[0].slab.astype(np.float32)
    return ndimage.gaussian_filter(hu, np.divide(1.5, region.spacing_mm)) + 1000


def _filled(offsets_mm: Array, radius_mm: float, thickness_mm: float, rng: Generator) -> Floats:
    """The share of the slice's thickness that lies inside a lumpy ellipsoid."""
    turned = (offsets_mm[0] + 1j * offsets_mm[1]) * np.exp(2j * np.pi * rng.random())
    stretch = rng.uniform(1, 1.3)
    lumps = 1 + sum(rng.normal(0, 0.07) * np.cos(k * np.angle(turned) + k) for k in (3, 4, 5))
    across = np.hypot(turned.real * stretch, turned.imag / stretch) / lumps
    half, above = np.sqrt(np.maximum(radius_mm**2 - across**2, 0)), rng.uniform(0, 0.4) * radius_mm
    inside = np.minimum(above + half, thickness_mm / 2) - np.maximum(
        above - half, -thickness_mm / 2
    )
    return inside.clip(0) / thickness_mm
