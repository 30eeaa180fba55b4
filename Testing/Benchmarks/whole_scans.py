"""How each real scan is read, as it is and after changes that should not sway the reading."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from EmphysemaSVMLib import detect, read_ct
from EmphysemaSVMLib.anatomy.sides import RIGHT
from EmphysemaSVMLib.core.progress import silent
from EmphysemaSVMLib.detection import Detection
from EmphysemaSVMLib.measures.densitometry import histogram, percent_below
from EmphysemaSVMLib.reports import overlay
from EmphysemaSVMLib.reports.sentences import grade_sentence
from Testing.Benchmarks import perturbations as altered
from Testing.Benchmarks.pictures import patient_sheet
from Testing.real_data import CLEAN_SCANS, readings
from Tools.models.labels import UNSURE_RIGHT_LUNG

LOW_DOSE = ("LIDC-IDRI_0293", "LIDC-IDRI_0295", "LIDC-IDRI_0306")
EARLY = {"QIN-LUNG-CT_LSC-0014": 12, "LCTSC-Test-S1-101": 30}
MILD_BELOW_PERCENT = 20
KEPT = (0.9, 0.75, 0.5)


def report(what, figure, target, met):
    print(f"{'met   ' if met else 'MISSED'} {what}: {figure} (target {target})", flush=True)


def percent(detection, region="both"):
    return detection.results["regions"][region]["emphysema_percent"]


def grades(found):
    """Those that name a disease."""
    grade = found.results["grade"]
    kinds = ("centrilobular", "paraseptal", "panlobular")
    return {kind: grade[kind] for kind in kinds if grade[kind] not in ("none", None)}


def harmonised(found):
    """The harmonised HU nearest to each voxel of the lungs, and 0 elsewhere."""
    tiles, hu = found.emphysema.tiles, np.zeros(found.scan.hu.shape, np.int16)
    hu[tiles.box] = tiles.under(tiles.harmonised.hu, tiles.box)
    return hu * (found.anatomy.sides > 0)


def with_air(found, shift_hu):
    """The same scan and anatomy, had air been measured that much higher."""
    measured = found.findings.measured
    measured = replace(measured, air_hu=measured.air_hu + shift_hu)
    choices = found.emphysema.sensitivity, found.emphysema.overlap
    return Detection.of(
        found.scan, replace(found.anatomy, measured=measured), found.model, *choices, silent
    )


@dataclass(frozen=True)
class Read:
    """What is kept of one scan. The score is of the part that its reading speaks of."""

    reading: str
    score: float
    histogram: np.ndarray
    grades: dict
    bullae: int
    withheld: bool


def _read(name, reading, found):
    where = found.anatomy.sides > (RIGHT if name == UNSURE_RIGHT_LUNG else 0)
    if name in EARLY:
        upper = found.findings.by_side.cells["right_upper"][:, 0, None, None]
        where = upper & (found.anatomy.sides == RIGHT)
    return Read(
        reading, round(100 * float(np.mean(found.emphysema.labels[where] > 1)), 2),
        histogram(harmonised(found)[where]), grades(found), len(found.findings.bullae),
        bool(found.findings.grade.why_no_grade),
    )  # fmt: skip


def as_they_are(models, folder):
    read = {}
    for name, scan in readings().items():
        found = detect(read_ct(scan.path), models[name])
        read[name] = _read(name, scan.reading, found)
        holes = found.findings.regions["both"].holes_count
        print(f"{name}: {found.percent:.2f}%, {holes} holes. {grade_sentence(found.findings)}")
        patient_sheet(found, name).save(folder / f"{name}.png")
        if name == "LIDC-IDRI_0006":
            overlay.overview(found).save(folder / "result.png", optimize=True)
    gap = abs(read[CLEAN_SCANS[1]].score - read.pop(CLEAN_SCANS[2]).score)
    report("CT kernel pair", f"{gap:.2f}", "under 1", gap < 1)
    clean, ill = ({n: r for n, r in read.items() if r.reading == k} for k in ("clean", "emphysema"))
    wrong = [name for name, own in clean.items() if own.grades or own.bullae]
    withheld = sum(own.withheld for own in clean.values())
    figure = f"{wrong} of {len(clean)}, and {withheld} withheld"
    report("clean with a grade or bulla", figure, "1 in 10", len(wrong) <= len(clean) / 10)
    missed = [name for name, own in ill.items() if not own.grades]
    report("emphysema with no grade", f"{missed} of {len(ill)}", "none", not missed)
    scores = [own.score for own in clean.values()]
    report("worst clean", max(scores), 2, max(scores) <= 2)
    worst = max(read[name].score for name in LOW_DOSE)
    report("worst clean at low dose", worst, 0.3, worst <= 0.3)
    for name, goal in EARLY.items():
        report(f"{name}, right upper third", read[name].score, goal, read[name].score >= goal)

    def below(hu):
        return [percent_below(own.histogram, hu) for own in clean.values()]

    cut_hu = max(
        hu for hu in range(-1000, -850)
        if np.median(below(hu)) <= np.median(scores) and max(below(hu)) <= max(scores)
    )  # fmt: skip
    print(f"Ours, and the threshold that keeps clean lungs as clean, at {cut_hu} HU:")
    for what in (np.median, max):
        print(f"Clean, {what.__name__}: {what(scores):.2f}, {what(below(cut_hu)):.2f}")
    for name, own in ill.items():
        print(f"{name}: {own.score:.1f}, {percent_below(own.histogram, cut_hu):.1f}")


def changed(models, folder):
    falls, moves, regraded, steps = {}, {}, [], {}
    for name, scan in readings().items():
        image, model = read_ct(scan.path), models[name]
        found = detect(image, model)
        scores = [found.percent]
        scores += [detect(altered.tissue_lost(found, kept), model).percent for kept in KEPT]
        falls[name] = round(float(found.percent - min(scores)), 2)
        print(f"{name}, with {KEPT} of its tissue: {scores}", flush=True)
        for key, place in altered.PLACEMENTS.items():
            if (other := grades(detect(altered.with_header(image, place(image)), model))) != grades(
                found
            ):
                regraded.append(f"{name} after {key}: {grades(found)} to {other}")
        if scan.reading == "emphysema":
            steps[name] = round(with_air(found, 6).percent - found.percent, 1)
        if scan.reading == "emphysema" and found.percent < MILD_BELOW_PERCENT:
            noisy = detect(altered.with_header(image, altered.PERTURBATIONS["noise"](image)), model)
            moves[name] = round(found.percent, 1), round(noisy.percent, 1)
        if name == "QIN-LUNG-CT_LUNG-01-0013":
            gas = found.percent, detect(altered.gas_in_the_chest_wall(found), model).percent
            report("gas in the chest wall", gas, "the same", abs(gas[1] - gas[0]) < 0.5)
        if scan.reading == "clean" and found.scan.grid.spacing_mm[0] <= 1.25:
            _with_gaps(name, scan.path, image, model)
    fell = {name: fall for name, fall in falls.items() if fall > 0}
    report("points lower with less tissue", fell, "none", not fell)
    steady = all(abs(b - a) <= max(a / 5, 1.5) for a, b in moves.values())
    report("mild scans under 40 HU of noise", moves, "within a fifth, or 1.5 points", steady)
    report("points for 6 HU in the air value", steps, "under 7", max(steps.values()) < 7)
    report("grades changed by a crop, turn or mirror", regraded, "none", not regraded)


def _with_gaps(name, study, image, model):
    with tempfile.TemporaryDirectory() as out:
        images = image[:, :, ::5], read_ct(altered.every_fifth_file(study, Path(out)))
    found = [grades(detect(each, model)) for each in images]
    report(f"{name} with gaps, bare and as DICOM", found, "no grade", not any(found))
