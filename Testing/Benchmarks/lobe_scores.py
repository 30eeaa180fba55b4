"""The model card's figures for lobes."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from EmphysemaSVMLib import detect, read_ct
from EmphysemaSVMLib.anatomy.borders import SEEN
from EmphysemaSVMLib.anatomy.coarse import coarsen
from EmphysemaSVMLib.anatomy.lobe_drawing import draw_lobes
from EmphysemaSVMLib.anatomy.lobe_shape import LABELS, chances_missing, fissures_of, usual_heights
from EmphysemaSVMLib.anatomy.lobes import SURE, Chest, Lung
from EmphysemaSVMLib.anatomy.sides import LEFT, RIGHT
from EmphysemaSVMLib.anatomy.surface import Surface
from EmphysemaSVMLib.reports.table import as_text
from Testing.real_data import CLEAN_SCANS, DATA
from Tools.models.lobes import fit, lobe_maps

NAMES = ["Right upper", "Right middle", "Right lower", "Left upper", "Left lower", "Mean"]
FOLDS, SIMULATED = 5, 10


def dice(found, truth):
    return [
        2 * np.sum((found == k) & (truth == k)) / (np.sum(found == k) + np.sum(truth == k))
        for k in range(1, 6)
    ]


def _places_mm(shape, spacing_mm):
    return [np.arange(length) * mm for length, mm in zip(shape, spacing_mm, strict=True)]


def by_shape(each, shapes):
    lobes, places_mm = np.zeros_like(each.lobes), _places_mm(each.lobes.shape, each.spacing_mm)
    for side in LABELS:
        own = each.outlines[side, 0]
        usual = [Surface.usual(f, own, usual_heights(f, own, 0, shapes)) for f in fissures_of(side)]
        draw_lobes(lobes, each.sides, places_mm, side, usual)
    return lobes


def gaps_told(each, shapes):
    """Whether each whole lung, and each with a lobe left out, is taken for what it is."""
    for (side, lobe), own in each.outlines.items():
        chances = chances_missing(side, own, each.outlines[RIGHT + LEFT - side, 0], shapes)[1:]
        yield lobe, lobe == (LABELS[side][chances.argmax()] if chances.max() > SURE else 0)


def simulated(each, seed, missing=1 / 3):
    """A CT of 1 mm with vessels that keep to their lobes, and its lobes. Fissures have gaps."""
    rng, padded = np.random.default_rng(seed), np.pad(each.lobes, 3)
    smooth = [ndimage.gaussian_filter((padded == k).astype(np.float32), 0.7) for k in range(6)]
    best, lobes = 0, np.zeros(np.multiply(padded.shape, 3), np.uint8)
    for label, share in enumerate(smooth):
        for axis in range(3):
            share = ndimage.uniform_filter1d(share.repeat(3, axis), 3, axis)
        lobes[share > best], best = label, np.maximum(best, share)
    highest, lowest = ndimage.maximum_filter(lobes, 2), ndimage.minimum_filter(lobes, 2)
    gaps = (
        ndimage.gaussian_filter(rng.standard_normal(padded.shape), 5)
        .repeat(3, 0)
        .repeat(3, 1)
        .repeat(3, 2)
    )
    sheet = (highest != lowest) & (lowest > 0)
    hu = np.where(lobes > 0, -860, 30).astype(np.float32)
    hu[sheet & (gaps > np.quantile(gaps[sheet], missing))] += 110
    depth = ndimage.distance_transform_edt((highest == lowest)[::2, ::2, ::2]) * (
        lobes[::2, ::2, ::2] > 0
    )
    starts = rng.choice(np.argwhere(depth > 2), int(np.count_nonzero(lobes) / 450)) * 2.0
    ways = rng.standard_normal(starts.shape)
    ways /= np.linalg.norm(ways, axis=1, keepdims=True)
    blood, strengths = np.zeros_like(hu), 150 * 20 ** (rng.random(len(starts)) ** 2)
    for step in range(16):
        at = np.rint(starts + step * ways).astype(int).clip(0, np.subtract(hu.shape, 1))
        strengths *= depth[tuple((at // 2).T)] > 1.5
        np.maximum.at(blood, tuple(at.T), strengths)
    hu = ndimage.gaussian_filter(hu + blood, 0.7).clip(max=60)
    return hu + 25 * rng.standard_normal(hu.shape, np.float32), lobes


def by_image(hu, lobes, slice_mm, shapes):
    """The lobes that are found at this slice thickness, the true ones, and the fissures."""
    hu = hu.reshape(-1, slice_mm, *hu.shape[1:]).mean(axis=1).astype(np.int16)
    truth, spacing_mm = lobes[slice_mm // 2 :: slice_mm], (slice_mm, 1, 1)
    sides, coarse = np.array([0, 1, 1, 1, 2, 2], np.uint8)[truth], coarsen(hu, spacing_mm)
    chest = Chest(hu, spacing_mm, coarse, coarse.sample(sides), shapes=shapes)
    lobes, borders = np.zeros_like(sides), []
    for side in LABELS:
        found = Lung(chest, side).lobes({})
        draw_lobes(lobes, sides, _places_mm(hu.shape, spacing_mm), side, found.surfaces)
        borders += found.borders
    return lobes, truth, borders


def distances_mm(lobes, spacing_mm, points):
    """From each point to the nearest border between two lobes of one lung."""
    borders = []
    for axis in range(3):
        one, other = (np.moveaxis(lobes, axis, 0)[span] for span in (np.s_[1:], np.s_[:-1]))
        border = (one != other) & (one > 0) & (other > 0) & ((one > 3) == (other > 3))
        borders.append(np.argwhere(np.moveaxis(border, 0, axis)) + np.eye(3)[axis] / 2)
    return KDTree(np.concatenate(borders) * spacing_mm).query(np.multiply(points, spacing_mm))[0]


def report():
    maps, scores = lobe_maps(), {"Shape alone": [], "Simulated, 1 mm": [], "Simulated, 3 mm": []}
    visible, told = [], []
    for fold in range(FOLDS):
        shapes = fit([each for index, each in enumerate(maps) if index % FOLDS != fold])
        scores["Shape alone"] += [
            dice(by_shape(each, shapes), each.lobes) for each in maps[fold::FOLDS]
        ]
        told += [row for each in maps[fold::FOLDS] for row in gaps_told(each, shapes)]
        for each in maps[fold::FOLDS][: SIMULATED // FOLDS]:
            ct = simulated(each, fold)
            for slice_mm in (3, 1):
                found, truth, fissures = by_image(*ct, slice_mm, shapes)
                scores[f"Simulated, {slice_mm} mm"].append(dice(found, truth))
            visible += [border.share(border.states == SEEN) for border in fissures]
    rows = [
        [name, *np.mean(own, axis=0).tolist(), float(np.mean(own))] for name, own in scores.items()
    ]
    print(as_text(["Dice", *NAMES], rows, "{:.3f}"))
    print(f"Visible at 1 mm, where two thirds are there: {np.mean(visible):.2f}")
    for lobe, name in enumerate(["No lobe", *NAMES[:5]]):
        share = np.mean([right for own, right in told if own == lobe])
        print(f"{name} left out, and told by the outline alone: {100 * share:.1f}%")
    soft, sharp = (
        detect(read_ct(DATA / "scans" / name)).findings.lobes for name in CLEAN_SCANS[1:]
    )
    print(
        "CT kernel pair, volumes (%):",
        {k: round(100 * (sharp[k].volume_ml / soft[k].volume_ml - 1), 1) for k in soft},
    )
