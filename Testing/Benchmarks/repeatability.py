"""The limits of a change between visits: python -m Testing.Benchmarks.repeatability DIR

Pairs real scans with altered copies of them, and keeps each patient's changes in DIR for a second
run to reuse. Prints the limits that cover the copies, and how the shipped limits do. The limits
belong to the bundled model, which learnt from most of these patients, so only differences are used.
"""

import argparse
import json
import math
from dataclasses import asdict
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy.optimize import linprog

from EmphysemaSVMLib import bundled_model, detect, pair, read_ct
from EmphysemaSVMLib.pairs.change import INCREASE, Change
from EmphysemaSVMLib.pairs.limits import ALIKE, FITTED_FOR, LIMITS, LOBE, UNLIKE, Limit, limit_of
from Testing.Benchmarks.insertions import sphere
from Testing.Benchmarks.perturbations import PERTURBATIONS, with_header
from Testing.Benchmarks.whole_scans import report
from Testing.breaths import breathed
from Testing.real_data import CLEAN_SCANS, EMPHYSEMA_SCANS, readings

PATIENTS = (
    *CLEAN_SCANS[:2],
    *EMPHYSEMA_SCANS,
    "QIN-LUNG-CT_LSC-0014",
    "LIDC-IDRI_0028",
    "LIDC-IDRI_0306",
)
MARGIN = 1.5  # The limits lie this far beyond the largest difference seen, since patients are few.
# Real repeat scans differ by this much, whatever the copies do.
FLOORS = {
    "emphysema_percent": 1, "holes_percent": 0.5, "new_holes_percent": 0.4, "laa950_percent": 3.7,
    "mass_g": 0, "adjusted_perc15_g_per_l": 11, "adjusted_harmonised_perc15_g_per_l": 11,
    "adjusted_density_g_per_l": 11,
}  # fmt: skip
POWERS = (0.5, 0.75, 1)
NEW_HOLES_SHARE = 0.02
HOLE_RADII_MM = (2, 5)
HOLES = "holes in "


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
    for change in ("noise", "sharpen", "blur"):
        yield change, with_header(image, PERTURBATIONS[change](image))
    if image.GetSpacing()[2] < 5:
        yield "5 mm", PERTURBATIONS["5 mm"](image)
    if image.GetSpacing()[2] <= 2.5:
        yield "gaps", with_header(image, image[:, :, :: round(5 / image.GetSpacing()[2])])
    yield "+15%", with_header(image, inflated(image, found.lungs, 1.15))
    yield "-12%, uneven", with_header(image, breathed(found, 0.12, scanner=()).image)
    yield "moved", with_header(image, moved(image))
    if name == CLEAN_SCANS[1]:
        yield "other kernel", read_ct(readings()[CLEAN_SCANS[2]].path)
    # The new holes come with another posture, so that they too must be found by registration.
    lobe = "left_lower" if readings()[name].reading == "clean" else "right_upper"
    yield HOLES + lobe, with_header(image, moved(with_holes(found, lobe)))


def measured(name, folder):
    """For each copy, its changes."""
    if not (file := folder / f"changes-{name}.json").exists():
        found = detect(image := read_ct(readings()[name].path))
        pairs = ((change, pair(found, copy)) for change, copy in copies(name, image, found))
        file.write_text(json.dumps({key: [*map(asdict, own.changes)] for key, own in pairs}))
    return {
        key: [Change(**each) for each in own] for key, own in json.loads(file.read_text()).items()
    }


def narrowest(found):
    """The limit that covers these changes, widened by the margin. Clean regions weigh most."""
    levels, sizes = np.array([(c.level, abs(c.change)) for c in found]).T
    figure, fits = found[0].figure, {}
    bounds = [(FLOORS[figure] / MARGIN, None), (0, None)]
    for power in POWERS:
        terms = np.stack([np.ones_like(levels), levels**power], axis=1)
        width = (terms / (1 + levels[:, None])).mean(axis=0) + 1e-9
        fits[power] = linprog(width, -terms, -sizes, bounds=bounds)
    power = min(fits, key=lambda power: round(fits[power].fun, 9))
    widened = (math.ceil(1000 * MARGIN * x - 1e-6) / 1000 for x in (*fits[power].x, sizes.max()))
    floor, slope, ceiling = widened
    return Limit(floor, slope, power, max(ceiling, floor) if figure.endswith("_percent") else None)


def fit(found):
    """Unlike images differ in breath and position too, so their limits cover every copy."""
    return {
        (images, *key): narrowest(
            [c for c in found if (c.kind, c.figure) == key and images in (c.images, UNLIKE)]
        )
        for images in (ALIKE, UNLIKE)
        for key in sorted({(c.kind, c.figure) for c in found})
    }


def over(found, limits):
    return [
        c for c in found if abs(c.change) > limit_of(c.images, c.kind, c.figure, c.level, limits)
    ]


def change_limits(models, folder):
    if (fingerprint := bundled_model().fingerprint) != FITTED_FOR[0]:
        raise SystemExit(f"Set FITTED_FOR in pairs/limits.py to the new model, {fingerprint}.")
    patients = {name: measured(name, folder) for name in PATIENTS}
    altered = {
        name: [
            change
            for copy, found in own.items()
            for change in found
            if change.figure in FLOORS and not (copy.startswith(HOLES) or change.why_no_verdict)
        ]
        for name, own in patients.items()
    }
    everyone, called, holes = [change for own in altered.values() for change in own], 0, {}
    for key, limit in fit(everyone).items():
        print(f"    {key}: Limit({limit.floor}, {limit.slope}, {limit.power}, {limit.ceiling}),")
    for name, own in altered.items():
        limits = fit([c for other, theirs in altered.items() if other != name for c in theirs])
        called += len(over(own, limits))
        for c in next(found for copy, found in patients[name].items() if copy.startswith(HOLES)):
            if (c.kind, c.figure) == (LOBE, "new_holes_percent") and HOLES + c.region in patients[
                name
            ]:
                holes[name] = c.change, bool(over([c], limits)) and c.verdict == INCREASE
    figure = f"{called} of {len(everyone)}; {len(over(everyone, LIMITS))} under the shipped limits"
    report(
        "copies called a change, each patient left out", figure, "1%", called < len(everyone) / 100
    )
    report("new holes in 2% of a lobe", holes, "all called", all(own for _, own in holes.values()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR")
    (folder := parser.parse_args().folder).mkdir(parents=True, exist_ok=True)
    change_limits(None, folder)
