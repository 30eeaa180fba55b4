"""Every accuracy figure of the model card: python -m Testing.Benchmarks.validation DIR

Prints each figure beside its target, and draws a contact sheet and the README's picture in DIR.
"""

import argparse
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from PIL import Image, ImageDraw, ImageFont
from scipy.stats import spearmanr

from EmphysemaSVMLib import bundled_model, detect, read_ct
from EmphysemaSVMLib.reports import overlay
from EmphysemaSVMLib.reports.table import as_text
from EmphysemaSVMLib.svm.kernels import PARAMETERS
from Testing.Benchmarks.perturbations import PERTURBATIONS
from Testing.real_data import CLEAN_SCANS, DATA, EMPHYSEMA_SCANS, clean_stacks
from Tools.models import augmenting, examples, recipe

SEVERITIES = (0, 1, 3, 8, 20, 50)  # simulated lesions on a slice


def percent(detection, region="both"):
    return detection.results["regions"][region]["emphysema_percent"]


def allowed(name, change, plain):
    """The range that a scan's percentage must stay in."""
    if change == "mirror":
        return plain - 0.5, plain + 0.5
    if name in CLEAN_SCANS:
        return 0, 3
    slack = max(3, 0.15 * plain)
    return plain - slack, plain + slack


def report(what, figure, target, met):
    print(f"{'met   ' if met else 'MISSED'} {what}: {figure} (target {target})", flush=True)


def whole_scans(model, folder):
    found, rows, misses = {}, [], []
    for name in CLEAN_SCANS + EMPHYSEMA_SCANS:
        image = read_ct(DATA / "scans" / name)
        found[name] = detect(image, model)
        plain = percent(found[name])
        changed = {
            key: percent(detect(change(image), model)) for key, change in PERTURBATIONS.items()
        }
        for key, value in changed.items():
            low, high = allowed(name, key, plain)
            misses += [] if low <= value <= high else [f"{name} after {key}"]
        both = found[name].results["regions"]["both"]
        laa = both["laa950_percent"], both["harmonised_laa950_percent"]
        rows.append([name, *laa, plain, *changed.values()])
    print(as_text(["Scan", "LAA-950", "harmonised", "emphysema", *PERTURBATIONS], rows))

    clean, diseased = (
        [percent(found[n]) for n in names] for names in (CLEAN_SCANS, EMPHYSEMA_SCANS)
    )
    report("highest clean scan", max(clean), "≤ 2", max(clean) <= 2)
    report("lowest emphysema scan", min(diseased), "≥ 15", min(diseased) >= 15)
    report("CT kernel pair", f"{(gap := abs(clean[1] - clean[2])):.2f}", "≤ 1", gap <= 1)
    for side in ("right", "left"):
        upper, lower = (percent(found["LIDC-IDRI_0006"], f"{side}_{t}") for t in ("upper", "lower"))
        report(f"LIDC-IDRI_0006 {side} upper third", upper, f"> {lower}", upper > lower)
    report("changed scans out of range", ", ".join(misses) or "none", "none", not misses)
    contact_sheet(found).save(folder / "contact-sheet.png")
    overlay.overview(found["LIDC-IDRI_0006"]).save(folder / "result.png", optimize=True)


def contact_sheet(found):
    rows = []
    for name, detection in found.items():
        views = [overlay.axial(detection, index) for index in overlay.axial_slices(detection, 3)]
        row = Image.fromarray(np.hstack([*views, overlay.coronal(detection, 0.6)]))
        title, font = f"{name}: {percent(detection):.1f}%", ImageFont.load_default(20)
        ImageDraw.Draw(row).text((6, 4), title, "yellow", font, stroke_width=2, stroke_fill="black")
        rows.append(row)
    return Image.fromarray(np.vstack(rows))


def other_kernels(model, folder):
    scans = [read_ct(DATA / "scans" / name) for name in CLEAN_SCANS + EMPHYSEMA_SCANS]
    rows = [[k, *(percent(detect(scan, bundled_model(k))) for scan in scans)] for k in PARAMETERS]
    print(as_text(["SVM kernel", *CLEAN_SCANS, *EMPHYSEMA_SCANS], rows))


def held_out(model, folder):
    """Fold k leaves out block k of the patches and, for k < 8, clean patient k."""
    labelled, pool = examples.gather(recipe.SEED)
    how = recipe.recipe(model.detector.kernel.name)
    six = {"NT": "normal"} | {name: name for name in ("CL1", "CL2", "CL3", "PL", "PS")}
    four, stacks = recipe.held_out(labelled, pool, how), clean_stacks()
    shares = [
        percent(detect(read_ct(path), fitted))
        for path, fitted in zip(stacks.values(), four.models, strict=False)
    ]
    print(as_text(["Left-out patient", "emphysema"], list(zip(stacks, shares, strict=True))))
    report("left-out median", f"{np.median(shares):.2f}", "≤ 1", np.median(shares) <= 1)
    report("left-out worst", max(shares), "≤ 4", max(shares) <= 4)

    found, names = four.channels[:, 0] > 0.5, four.names
    for what, hits, target in (
        ("patch specificity", ~found[names == "NT"], 97),
        ("patch sensitivity without CL1", found[~np.isin(names, ["NT", "CL1"])], 95),
        ("patch sensitivity on CL1", found[names == "CL1"], 55),
    ):
        report(what, f"{100 * hits.mean():.1f}", f"≥ {target}", 100 * hits.mean() >= target)
    for scores in (four.scores(), recipe.held_out(labelled, pool, how, six).scores()):
        matrix = zip(scores["classes"], scores["confusion_matrix"], strict=True)
        print(as_text(["True \\ found", *scores["classes"]], [[n, *row] for n, row in matrix]))
        print(f"Mean recall {(recall := 100 * scores['mean_recall']):.1f}")
    report("six-class mean recall", f"{recall:.1f}", "≥ 78", recall >= 78)


def with_lesions(image, lungs, count, rng):
    hu = sitk.GetArrayFromImage(image).astype(np.float32)
    y, x = np.indices(hu.shape) * image.GetSpacing()[0]
    for centre in rng.choice(np.argwhere(lungs), count):
        near = tuple(slice(max(at - 32, 0), at + 32) for at in centre)
        loss = augmenting.holes(y[near] - y[*centre], x[near] - x[*centre], rng) * lungs[near]
        hu[near] -= loss * np.clip(hu[near] + 980, 0, 250)
    result = sitk.GetImageFromArray(hu[None])
    result.SetSpacing((*image.GetSpacing(), 1))
    return result


def severity(model, folder):
    """Single sharp, noisy slices of the clean scans with more and more simulated lesions.

    Training used the same simulation, so this shows a steady rise, not agreement with clinicians.
    """
    rng, rows = np.random.default_rng(0), []
    for name in (CLEAN_SCANS[0], CLEAN_SCANS[2]):
        scan = read_ct(DATA / "scans" / name)
        whole = detect(scan, model)
        for index in overlay.axial_slices(whole, 8):
            for count in SEVERITIES:
                image = with_lesions(scan[:, :, index], whole.anatomy.sides[index] > 0, count, rng)
                for change in ("noise", "air -920"):
                    image = PERTURBATIONS[change](image)
                rows.append((count, percent(detect(image, model))))
    counts, shares = np.transpose(rows)
    medians = [float(np.median(shares[counts == count])) for count in SEVERITIES]
    print(as_text(["Lesions", *map(str, SEVERITIES)], [["Median emphysema", *medians]]))
    print(f"Spearman correlation over {len(rows)} slices: {spearmanr(counts, shares)[0]:.2f}")
    report("rises at every step", np.round(medians, 1), "yes", (np.diff(medians) > 0).all())


PARTS = {part.__name__: part for part in (whole_scans, other_kernels, held_out, severity)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--only", choices=PARTS, nargs="+", default=list(PARTS))
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for part in arguments.only:
        PARTS[part](bundled_model(), arguments.folder)
