"""The model card's table of early disease, each patient left out of its own model."""

from pathlib import Path

import numpy as np

from EmphysemaSVMLib import bundled_model, detect, read_ct
from EmphysemaSVMLib.anatomy.sides import RIGHT
from EmphysemaSVMLib.reports.table import as_text
from Testing import odd_chests as odd
from Testing.Benchmarks.insertions import insert
from Testing.io.odd_files import Chest
from Testing.real_data import CLEAN_SCANS, DATA, EMPHYSEMA_SCANS, VOLUMES, clean_stacks
from Tools.models import labels, recipe

PARASEPTAL_LABEL = 4
FOUND_SHARE = 0.25  # of a lesion's voxels
BULLA_203 = (20, 105, 85)


def harmonised(found):
    """The harmonised HU nearest to each voxel of the lungs, and 0 elsewhere."""
    tiles, hu = found.emphysema.tiles, np.zeros(found.scan.hu.shape, np.int16)
    hu[tiles.box] = tiles.under(tiles.harmonised.hu, tiles.box)
    return hu * (found.anatomy.sides > 0)


def upper_right(found):
    return found.findings.by_side.cells["right_upper"][:, 0, None, None] & (
        found.anatomy.sides == RIGHT
    )


def real_bulla(found):
    """All that is as dark as -900 HU and within 30 mm of the middle of the bulla."""
    axes = zip(
        np.indices(found.scan.hu.shape, sparse=True),
        BULLA_203,
        found.scan.grid.spacing_mm,
        strict=True,
    )
    near = sum(((index - at) * mm) ** 2 for index, at, mm in axes) < 30**2
    return near & (found.scan.hu < -900) & (found.anatomy.sides > 0)


def left_out_models(examples):
    """By patient. The first ten are each fitted without a block of the patches too."""
    names = [
        *clean_stacks(),
        *(Path(name).stem for name in (*labels.CLEAN_VOLUMES, *labels.DISEASED)),
    ]
    return {
        name: recipe.fit(recipe.without(examples, name, str(block)), "rbf")
        for block, name in enumerate(names)
    }


def patch_rows(examples, models):
    parts = [recipe.patch_channels(examples, model, k) for k, model in enumerate(models[:10])]
    names, channels = map(np.concatenate, zip(*parts, strict=True))
    planes = [e.plane for k in range(10) for e in examples if e.original and e.subject == str(k)]
    darkest = np.array([-np.percentile(plane.hu, 1) for plane in planes])

    def at_97(scores):
        return 100 * np.mean(scores[names == "CL1"] > np.percentile(scores[names == "NT"], 97))

    found = channels[:, 0] > 0.5
    return [
        ["Mild centrilobular patches, at specificity 97%", at_97(channels[:, 0]), at_97(darkest)],
        ["The same, at the default sensitivity", 100 * found[names == "CL1"].mean(), None],
        [
            "Other diseased patches, likewise",
            100 * found[~np.isin(names, ["NT", "CL1"])].mean(),
            None,
        ],
        ["Specificity on patches, likewise", 100 * (~found)[names == "NT"].mean(), None],
    ]


def early_disease(examples, models, folder):
    paths = {name: DATA / "scans" / name for name in CLEAN_SCANS + EMPHYSEMA_SCANS}
    paths |= {name: DATA / "volumes" / f"{name}.nrrd" for name in VOLUMES} | clean_stacks()

    def run(name, image=None):
        return detect(image or read_ct(paths[name]), models.get(name, bundled_model()))

    def sure_lung(name, found):
        return found.anatomy.sides > (RIGHT if name == labels.UNSURE_RIGHT_LUNG else 0)

    clean = {}
    for name in (*CLEAN_SCANS[:2], VOLUMES[-1], *clean_stacks()):
        lung = sure_lung(name, found := run(name))
        clean[name] = (
            100 * np.mean(found.emphysema.labels[lung] > 1),
            np.sort(harmonised(found)[lung]),
        )
        print(f"{name}: {clean[name][0]:.2f}%, {found.findings.grade}", flush=True)
    ours = [own for own, _ in clean.values()]

    def by_threshold(hu):
        return [100 * np.searchsorted(values, hu) / len(values) for _, values in clean.values()]

    cut_hu = max(
        hu for hu in range(-1000, -850)
        if np.median(by_threshold(hu)) <= np.median(ours) and max(by_threshold(hu)) <= max(ours)
    )  # fmt: skip
    rows = [
        [f"Clean patients, {what.__name__}", float(what(ours)), float(what(by_threshold(cut_hu)))]
        for what in (np.median, max)
    ]

    def add(title, found, where=None):
        where = found.anatomy.sides > 0 if where is None else where
        marks = found.emphysema.labels > 1, harmonised(found) < cut_hu
        rows.append([title, *(float(100 * marked[where].mean()) for marked in marks)])

    for name in (*VOLUMES[:3], *EMPHYSEMA_SCANS):
        found = run(name)
        print(name, found.findings.regions["both"].emphysema_percent, found.findings.grade)
        if name in VOLUMES[:2]:
            add(f"{name}, right upper third", found, upper_right(found))
        elif name == VOLUMES[2]:
            add(f"{name}, the bulla", found, real_bulla(found))
        else:
            add(name, found)
    lesions = {"holes": [], "cysts": []}
    for name in (*CLEAN_SCANS[:2], VOLUMES[-1]):
        chest = Chest(read_ct(paths[name]))
        for bulla_hu in (-1000, -1024):
            hu, inside = odd.bulla(chest, bulla_hu=bulla_hu)
            add(f"{name}, a bulla of {bulla_hu} HU", run(name, odd.image_of(chest, hu)), inside)
        for change in (odd.blotchy_noise, odd.streaks):
            add(f"{name}, {change.__name__}", run(name, odd.image_of(chest, change(chest))))
        for kind, shares in lesions.items():
            hu, inserted = insert(chest.found, kind)
            found = run(name, odd.image_of(chest, hu))
            own = found.emphysema.labels
            marks = own > 1, harmonised(found) < cut_hu, own == PARASEPTAL_LABEL
            shares += [
                [m[box][inside].mean() > FOUND_SHARE for m in marks] for box, inside in inserted
            ]
    holes, cysts = ((100 * np.mean(shares, axis=0)).tolist() for shares in lesions.values())
    rows += [["Faint holes found", *holes[:2]], ["Subpleural cysts found", *cysts[:2]]]
    rows += [
        ["Cysts found as paraseptal", cysts[2], None],
        *patch_rows(examples, [*models.values()]),
    ]
    print(as_text(["Percent", "EmphysemaSVM", f"Harmonised HU < {cut_hu}"], rows))
