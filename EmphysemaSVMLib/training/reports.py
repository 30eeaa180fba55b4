"""Writing what training, comparing and feature extraction found."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from EmphysemaSVMLib.core.errors import as_path, require_type
from EmphysemaSVMLib.io.files import check_free, remove_ours, staged, write_json
from EmphysemaSVMLib.io.spreadsheet import write_rows
from EmphysemaSVMLib.training.comparison import comparison_table
from EmphysemaSVMLib.training.figures import STEMS, figures

TRAINING = "training.json"
COMPARISON = "comparison.csv"
_REPORTS = "comparison.json"


def report_files(folder: Path) -> list[Path]:
    return [folder / TRAINING, *(folder / f"{stem}.png" for stem in STEMS)]


def comparison_files(folder: Path) -> list[Path]:
    """The files of a comparison, without the plots, whose names nothing else would have."""
    return [folder / COMPARISON, folder / _REPORTS]


def write_report(report: dict[str, Any], folder: str | Path, overwrite: bool = False) -> None:
    """training.json, the two contour plots, the ROC curve and the confusion matrix."""
    require_type("The report", report, dict, "the report of what train() returns")
    folder = as_path("The output folder", folder)
    check_free(files := report_files(folder), overwrite)
    with staged(folder, last=TRAINING) as scratch:
        write_json(report, scratch / TRAINING)
        for stem, figure in figures(report):
            figure.savefig(scratch / f"{stem}.png")
        remove_ours(files)  # A model that could not be scored has no plots.


def write_comparison(
    reports: Sequence[dict[str, Any]], folder: str | Path, overwrite: bool = False
) -> None:
    """comparison.csv, every report in comparison.json, and the contour plots of each."""
    require_type("The reports", reports, list | tuple, "what compare() returns")
    folder = as_path("The output folder", folder)
    check_free(comparison_files(folder), overwrite)
    with staged(folder, last=COMPARISON) as scratch:
        write_rows(scratch / COMPARISON, *comparison_table(reports))
        write_json(reports, scratch / _REPORTS)
        for report in reports:
            cell = f"{report['settings']['feature_sets'][0]}_{report['kernel']}"
            for stem, figure in figures(report):
                if stem.endswith("contour"):
                    figure.savefig(scratch / f"{cell}_{stem}.png")
        check_free([folder / plot.name for plot in scratch.glob("*.png")], overwrite)
