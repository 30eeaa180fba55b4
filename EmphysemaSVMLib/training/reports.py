"""Writing what training, comparing and feature extraction found."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from EmphysemaSVMLib.files import staged, write_json
from EmphysemaSVMLib.spreadsheet import write_rows
from EmphysemaSVMLib.training.comparison import comparison_table
from EmphysemaSVMLib.training.figures import figures

TRAINING = "training.json"
COMPARISON = "comparison.csv"


def write_report(report: dict[str, Any], folder: str | Path) -> None:
    """training.json, the two contour plots, the ROC curve and the confusion matrix."""
    with staged(Path(folder), last=TRAINING) as scratch:
        write_json(report, scratch / TRAINING)
        for stem, figure in figures(report):
            figure.savefig(scratch / f"{stem}.png")


def write_comparison(reports: Sequence[dict[str, Any]], folder: str | Path) -> None:
    """comparison.csv, every report in comparison.json, and the contour plots of each."""
    with staged(Path(folder), last=COMPARISON) as scratch:
        write_rows(scratch / COMPARISON, *comparison_table(reports))
        write_json(reports, scratch / "comparison.json")
        for report in reports:
            cell = f"{report['settings']['feature_sets'][0]}_{report['kernel']}"
            for stem, figure in figures(report):
                if stem.endswith("contour"):
                    figure.savefig(scratch / f"{cell}_{stem}.png")
