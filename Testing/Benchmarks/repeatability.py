"""The limits of a change between visits: python -m Testing.Benchmarks.repeatability FILE

Detects in altered copies of the real scans, and keeps their results in FILE, a JSON file that a
second run reuses. Prints the limits that cover the copies, and how the shipped limits do.
The bundled model learnt from the diseased patients, so only their differences are used.
"""

import argparse
import json
import math
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy.optimize import linprog

from EmphysemaSVMLib import detect, read_ct
from EmphysemaSVMLib.measures.change import INCREASE, changes
from EmphysemaSVMLib.measures.limits import ALIKE, LIMITS, LOBE, UNLIKE, Limit
from Testing.Benchmarks.insertions import sphere
from Testing.Benchmarks.perturbations import PERTURBATIONS, with_header
from Testing.real_data import CLEAN_SCANS, DATA, EMPHYSEMA_SCANS

MARGIN = 1.25  # over the largest difference seen, since five patients are few
MIN_FLOOR_POINTS = 0.2  # about what a healthy lobe shows in false holes
POWERS = (0.5, 0.75, 1)
NEW_HOLES_SHARE = 0.02
HOLE_RADII_MM = (2, 5)
KERNEL_PAIR = "Lung-PET-CT-Dx_A0001_B", "Lung-PET-CT-Dx_A0001_L"
PLAIN, HOLES = "plain", "holes in "


def like(image, hu):
    copy = sitk.GetImageFromArray(np.rint(hu).astype(np.int16))
    copy.CopyInformation(image)
    return copy


def inflated(image, lungs, factor):
    """The chest grows evenly, and the lungs keep their mass."""
    hu = sitk.GetArrayFromImage(image).astype(np.float32)
    inside = sitk.GetArrayViewFromImage(lungs) > 0
    hu[inside] = (hu[inside] + 1000) / factor - 1000
    copy = like(image, hu)
    copy.SetSpacing([mm * factor ** (1 / 3) for mm in image.GetSpacing()])
    return copy


def moved(image):
    """Tilted by 3° and 4°, turned by 5°, and shifted by a few millimetres."""
    centre = image.TransformContinuousIndexToPhysicalPoint([n / 2 for n in image.GetSize()])
    motion = sitk.Euler3DTransform(centre, *np.radians([3, 4, 5]), (6.3, -4.2, 3.7))
    return sitk.Resample(
        sitk.Clamp(image, lowerBound=-1024), motion, useNearestNeighborExtrapolator=True
    )


def with_holes(found, lobe):
    """Spheres of air, until they have taken the place of 2% of the lobe."""
    rng, grid = np.random.default_rng(0), found.scan.grid
    inside = found.anatomy.lobes == found.anatomy.lobe_names.index(lobe) + 1
    places, taken = np.argwhere(inside), np.zeros(inside.shape, np.float32)
    left = NEW_HOLES_SHARE * len(places)
    while left > 0:
        centre, radius_mm = places[rng.integers(len(places))], rng.uniform(*HOLE_RADII_MM)
        box, share = sphere(inside.shape, np.array(grid.spacing_mm), centre, radius_mm)
        more = np.maximum(share * inside[box] - taken[box], 0)
        taken[box] += more
        left -= more.sum()
    # Only the lobe's usual density is taken away, so the scan's noise stays in the holes.
    hu = found.scan.hu.astype(np.float32)
    tissue = np.median(hu[inside]) - (found.findings.measured.air_hu or -1000)
    return grid.to_image(np.rint(np.maximum(hu - taken * tissue, -1024)).astype(np.int16))


def copies(name, image, found):
    for change in ("noise", "sharpen", "blur", "5 mm"):
        if change != "5 mm" or image.GetSpacing()[2] < 5:
            yield change, PERTURBATIONS[change](image)
    yield "+15%", inflated(image, found.lungs, 1.15)
    yield "-15%", inflated(image, found.lungs, 0.85)
    yield "moved", moved(image)
    if name == KERNEL_PAIR[0]:
        yield "other kernel", read_ct(DATA / "scans" / KERNEL_PAIR[1])
    for lobe in ("right_upper", "left_lower") if name in CLEAN_SCANS else ("right_lower",):
        yield HOLES + lobe, with_holes(found, lobe)


def measure(name):
    found = detect(image := read_ct(DATA / "scans" / name))
    results = {PLAIN: found.results}
    for change, copy in copies(name, image, found):
        results[change] = detect(copy if change == "5 mm" else with_header(image, copy)).results
    return results


def narrowest(found):
    """The limit that covers these changes, widened by the margin. Clean regions weigh most."""
    levels, sizes = np.array([(c.level, abs(c.change)) for c in found]).T
    fits, is_share = {}, found[0].figure.endswith("_percent")
    bounds = [(MIN_FLOOR_POINTS * is_share, None), (0, None)]
    for power in POWERS:
        terms = np.stack([np.ones_like(levels), levels**power], axis=1)
        width = (terms / (1 + levels[:, None])).mean(axis=0)
        fits[power] = linprog(width, -terms, -sizes, bounds=bounds)
    power = min(fits, key=lambda power: round(fits[power].fun, 9))
    widened = (math.ceil(1000 * MARGIN * x) / 1000 for x in (*fits[power].x, sizes.max()))
    floor, slope, ceiling = widened
    return Limit(floor, slope, power, ceiling if is_share else None)


def fit(found):
    """Unlike images differ in breath and position too, so their limits cover every copy."""
    return {
        (images, *key): narrowest(
            [c for c in found if (c.kind, c.figure) == key and images in (c.images, UNLIKE)]
        )
        for images in (ALIKE, UNLIKE)
        for key in dict.fromkeys((c.kind, c.figure) for c in found)
    }


def over(found, limits):
    return [c for c in found if abs(c.change) > limits[c.images, c.kind, c.figure].at(c.level)]


def report(measured):
    altered = {
        name: [
            change
            for copy, results in scans.items()
            if copy != PLAIN and not copy.startswith(HOLES)
            for change in changes(scans[PLAIN], results)
            if change.figure != "volume_ml"
        ]
        for name, scans in measured.items()
    }
    everyone = [change for own in altered.values() for change in own]
    for key, limit in fit(everyone).items():
        print(f"    {key}: Limit({limit.floor}, {limit.slope}, {limit.power}, {limit.ceiling}),")
    for name, own in altered.items():
        others = [c for other, theirs in altered.items() if other != name for c in theirs]
        print(f"{name}: {len(over(own, fit(others)))} of {len(own)} over the others' limits")
    print(f"Over the shipped limits: {len(over(everyone, LIMITS))} of {len(everyone)}")
    for name, scans in measured.items():
        for copy in (copy for copy in scans if copy.startswith(HOLES)):
            for c in changes(scans[PLAIN], scans[copy]):
                if (c.kind, HOLES + c.region) == (LOBE, copy) and c.figure.endswith("_percent"):
                    called = "called" if c.verdict == INCREASE else "MISSED"
                    print(f"{called} {name}, {copy}: {c.figure} {c.change:+}, limit {c.limit}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, metavar="FILE")
    file = parser.parse_args().file
    measured = json.loads(file.read_text()) if file.exists() else {}
    for name in CLEAN_SCANS + EMPHYSEMA_SCANS:
        if name not in measured and name != KERNEL_PAIR[1]:
            measured[name] = measure(name)
            file.write_text(json.dumps(measured))
    report(measured)
