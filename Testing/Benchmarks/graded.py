"""Agreement with clinicians' grades: python -m Testing.Benchmarks.graded FOLDER [FOLDER ...]

A folder has the layout of the Computed Tomography Emphysema Database: slice_severity.csv,
slice_labels.csv and a 16-bit TIFF in HU for each of their rows, named as in subject7_top.tiff.
"""

import argparse
import csv
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy.stats import rankdata, spearmanr

from EmphysemaSVMLib import bundled_model, detect, load_model
from EmphysemaSVMLib.core.scan import THICKNESS_KEY
from EmphysemaSVMLib.reports.table import as_text

SPACING_MM = (0.78, 0.78, 1.25)
CENTRILOBULAR_LABEL = 2
SCORES = {
    "emphysema_percent": "Emphysema (%)",
    "harmonised_laa950_percent": "Harmonised LAA-950",
    "laa950_percent": "LAA-950",
}
_RESAMPLES = 2000


def read_slice(path):
    image = sitk.JoinSeries(sitk.ReadImage(path, sitk.sitkInt16))
    image.SetSpacing(SPACING_MM)
    image.SetMetaData(THICKNESS_KEY, str(SPACING_MM[2]))
    return image


def _column(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {name: int(value) for name, value in filter(None, csv.reader(file))}


def _auc(scores, positive):
    count = positive.sum()
    pairs = count * (len(scores) - count)
    return (rankdata(scores)[positive].sum() - count * (count + 1) / 2) / pairs if pairs else np.nan


def agreement(scores, severity, labels):
    """Spearman, the AUC for any disease, and that for centrilobular disease against none."""
    compared = (labels == CENTRILOBULAR_LABEL) | (severity == 0)
    varied = np.ptp(scores) and np.ptp(severity)
    return (
        spearmanr(scores, severity).statistic if varied else np.nan,
        _auc(scores, severity > 0),
        _auc(scores[compared], severity[compared] > 0),
    )


def resamples(subjects):
    """Rows for each bootstrap sample. A subject's slices are alike, so they are drawn together."""
    rng, groups = (
        np.random.default_rng(0),
        [np.flatnonzero(subjects == s) for s in np.unique(subjects)],
    )
    for _ in range(_RESAMPLES):
        yield np.concatenate([groups[k] for k in rng.integers(len(groups), size=len(groups))])


def table(folder, model):
    """For each score, and for our lead over the better threshold: figures and 95% intervals."""
    graded, patterns = (_column(folder / f"slice_{name}.csv") for name in ("severity", "labels"))
    files = {path.stem: path for path in folder.rglob("*.tif*")}
    if missing := graded.keys() - (files.keys() & patterns.keys()):
        raise SystemExit(f"{folder} has no image or no label for {min(missing)}.")
    found = [detect(read_slice(files[name]), model).findings.regions["both"] for name in graded]
    severity, labels = (np.array([own[name] for name in graded]) for own in (graded, patterns))
    subjects = np.array([name.rpartition("_")[0] for name in graded])
    scores = np.array([[getattr(figures, key) for figures in found] for key in SCORES])

    def figures(rows):
        own = np.array([agreement(each[rows], severity[rows], labels[rows]) for each in scores])
        return [*own, own[0] - own[1]]

    low, high = np.nanpercentile([*map(figures, resamples(subjects))], [2.5, 97.5], axis=0)
    titles = [*SCORES.values(), "Lead over harmonised LAA-950"]
    rows = [
        [title, *("{:.3f} ({:.2f} to {:.2f})".format(*cell) for cell in zip(*own, strict=True))]
        for title, *own in zip(titles, figures(np.arange(len(graded))), low, high, strict=True)
    ]
    title = f"{folder.name}: {len(graded)} slices of {len(set(subjects))} subjects"
    return as_text([title, "Spearman", "AUC, any disease", "AUC, centrilobular"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", metavar="FOLDER")
    parser.add_argument("--model", type=load_model, default=bundled_model(), metavar="FILE")
    arguments = parser.parse_args()
    for each in arguments.folders:
        print(table(each, arguments.model), end="\n\n")
