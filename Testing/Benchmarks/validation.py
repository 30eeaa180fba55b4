"""Every accuracy figure of the model card: python -m Testing.Benchmarks.validation DIR

Prints each figure beside its target, and draws a contact sheet and the README's picture in DIR.
No patient is scored by a model that learnt from that patient.
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from EmphysemaSVMLib import detect, read_ct
from EmphysemaSVMLib.reports import overlay
from EmphysemaSVMLib.reports.table import as_text
from EmphysemaSVMLib.svm.kernels import PARAMETERS
from Testing.Benchmarks import lobe_scores, refining
from Testing.Benchmarks.early_disease import early_disease, left_out_models
from Testing.Benchmarks.perturbations import PERTURBATIONS
from Testing.real_data import CLEAN_SCANS, DATA, EMPHYSEMA_SCANS
from Tools.models import recipe
from Tools.models.examples import gather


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


def whole_scans(examples, models, folder):
    found, rows, misses = {}, [], []
    for name in CLEAN_SCANS + EMPHYSEMA_SCANS:
        image = read_ct(DATA / "scans" / name)
        found[name] = detect(image, models.get(name))
        plain = percent(found[name])
        changed = {
            key: percent(detect(change(image), models.get(name)))
            for key, change in PERTURBATIONS.items()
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
    report("lowest emphysema scan", min(diseased), "≥ 20", min(diseased) >= 20)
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


def other_kernels(examples, models, folder):
    scans = [read_ct(DATA / "scans" / name) for name in CLEAN_SCANS + EMPHYSEMA_SCANS]
    fitted = {k: recipe.fit(recipe.without(examples, *EMPHYSEMA_SCANS), k) for k in PARAMETERS}
    rows = [[k, *(percent(detect(scan, model)) for scan in scans)] for k, model in fitted.items()]
    print(as_text(["SVM kernel", *CLEAN_SCANS, *EMPHYSEMA_SCANS], rows))


def lobes(examples, models, folder):
    lobe_scores.report()


def refinements(examples, models, folder):
    refining.report(models)


PARTS = {
    part.__name__: part for part in (whole_scans, other_kernels, early_disease, lobes, refinements)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--only", choices=PARTS, nargs="+", default=list(PARTS))
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    examples = gather(recipe.SEED)
    models = left_out_models(examples)
    for part in arguments.only:
        PARTS[part](examples, models, arguments.folder)
