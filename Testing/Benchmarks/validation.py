"""Every accuracy figure of the model card: python -m Testing.Benchmarks.validation DIR

Prints each figure beside its target, and draws each patient and the README's picture in DIR.
No patient is scored by a model that learnt from that patient.
"""

import argparse
from pathlib import Path

import numpy as np
import pydicom

from EmphysemaSVMLib import EmphysemaSVMError, bundled_model, detect, read_ct
from Testing import odd_chests as odd
from Testing.Benchmarks import anatomy_scores, graded, lobe_scores, refining
from Testing.Benchmarks.insertions import insert_cysts, insert_row
from Testing.Benchmarks.left_out import BLOCKS, LeftOut
from Testing.Benchmarks.pair_scores import pair_speed, real_pairs, simulated_breaths
from Testing.Benchmarks.pictures import patient_sheet
from Testing.Benchmarks.repeatability import change_limits
from Testing.Benchmarks.whole_scans import as_they_are, changed, report
from Testing.io.odd_files import Chest
from Testing.real_data import CLEAN_SCANS, FURTHER, VOLUMES, readings
from Tools.models import labels, recipe
from Tools.models.examples import gather

PARASEPTAL_LABEL = 4
FOUND_SHARE = 0.25  # A simulated lesion is found if this share of its voxels is marked.


def clinicians(models, folder):
    """No model has learnt from these slices, so the bundled one scores them."""
    print(graded.table(FURTHER / "graded-watched", bundled_model()))


def single_slices(models, folder):
    scores = {"clean": [], "diseased": []}
    for path in sorted((FURTHER / "TCGA-slices").glob("*.dcm")):
        patient, number = pydicom.dcmread(path).PatientID, int(path.name.split("_")[1])
        try:
            found = detect(read_ct(path), models[patient])
        except EmphysemaSVMError:  # A third of them show no lung.
            continue
        patient_sheet(found, f"{number}, {patient}").save(folder / f"TCGA-slice-{number:02}.png")
        if sides := labels.CLEAN_SLICES.get(number):
            own = found.emphysema.labels[np.isin(found.anatomy.sides, sides)]
            scores["clean"].append(100 * np.mean(own > 1))
        elif number in labels.DISEASED_SLICES:
            scores["diseased"].append(found.percent)
    for kind, own in scores.items():
        spread = np.percentile(own, [0, 50, 100]).round(1)
        print(f"{len(own)} {kind} single slices, least, median and most: {spread}")


def _cysts_found(run, hu, inserted):
    """For each cyst, whether it is marked, and whether as paraseptal."""
    labels = run(hu).emphysema.labels
    marks = labels > 1, labels == PARASEPTAL_LABEL
    return [[m[box][own].mean() > FOUND_SHARE for m in marks] for box, own in inserted]


def simulated(models, folder):
    bullae, noise, cysts, rows = [], [], [], []
    for name in (*CLEAN_SCANS[:2], VOLUMES[-1]):
        chest = Chest(read_ct(readings()[name].path))

        def run(hu, chest=chest, name=name):
            return detect(odd.image_of(chest, hu), models[name])

        hu, inside = odd.bulla(chest)
        bullae.append(round(100 * float(np.mean(run(hu).emphysema.labels[inside] > 1)), 1))
        noise += [run(change(chest)).percent for change in (odd.blotchy_noise, odd.streaks)]
        cysts += _cysts_found(run, *insert_cysts(chest.found))
        for radius_mm in (3, 5, 7):
            rows += _cysts_found(run, *insert_row(chest.found, radius_mm, wall_mm=0.25))
    report("simulated bullae", bullae, 95, min(bullae) >= 95)
    marked, paraseptal = 100 * np.mean(cysts, axis=0)
    report("simulated cysts", f"{marked:.1f}, as paraseptal {paraseptal:.1f}", 85, marked >= 85)
    print("Walled cysts in rows: {:.1f}, as paraseptal {:.1f}".format(*100 * np.mean(rows, axis=0)))
    report("blotchy noise and streaks", noise, 2, max(noise) <= 2)


def patches(models, folder):
    examples = [each for each in gather([], recipe.SEED) if each.original]
    parts = [recipe.patch_channels(examples, models[str(k)], k) for k in range(BLOCKS)]
    names, channels = map(np.concatenate, zip(*parts, strict=True))
    in_order = sorted(examples, key=lambda example: int(example.subject))
    darkest = np.array([-np.percentile(example.plane.hu, 1) for example in in_order])
    for title, scores in (("ours", channels[:, 0]), ("the darkest pixels", darkest)):
        found = scores[names == "CL1"] > np.percentile(scores[names == "NT"], 97)
        print(f"Mild centrilobular patches at 97% specificity, {title}: {100 * found.mean():.1f}")
    groups = {
        "normal": names == "NT",
        "mild": names == "CL1",
        "other": ~np.isin(names, ["NT", "CL1"]),
    }
    for title, own in groups.items():
        print(f"Marked by default, {title} patches: {100 * np.mean(channels[own, 0] > 0.5):.1f}")


def lobes(models, folder):
    lobe_scores.report()


def anatomy(models, folder):
    anatomy_scores.whole_scans(folder)


def missing_lobes(models, folder):
    anatomy_scores.missing_lobes()


def fissures(models, folder):
    anatomy_scores.fissure_points()
    anatomy_scores.three_points()


def completeness(models, folder):
    anatomy_scores.complete_fissures()


def refinements(models, folder):
    refining.report(models)


PARTS = {
    part.__name__: part
    for part in (
        clinicians, as_they_are, single_slices, changed, simulated, patches, refinements,
        anatomy, lobes, missing_lobes, fissures, completeness,
        simulated_breaths, real_pairs, change_limits, pair_speed,
    )
}  # fmt: skip

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--only", choices=PARTS, nargs="+", default=list(PARTS))
    parser.add_argument("--reuse", action="store_true", help="take the left-out models from DIR")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    left_out = LeftOut(arguments.folder, arguments.reuse)
    for part in arguments.only:
        PARTS[part](left_out, arguments.folder)
