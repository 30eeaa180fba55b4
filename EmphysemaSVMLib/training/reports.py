"""Writing what training, comparing and feature extraction found."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from EmphysemaSVMLib.files import check_free, staged, write_json
from EmphysemaSVMLib.spreadsheet import write_rows
from EmphysemaSVMLib.training.comparison import comparison_table
from EmphysemaSVMLib.training.figures import STEMS, figures

TRAINING = "training.json"
COMPARISON = "comparison.csv"
_REPORTS = "comparison.json"


def report_files(folder: Path) -> list[Path]:
    return [folder / TRAINING, *(folder / f"{stem}.png" for stem in STEMS)]


def comparison_files(folder: Path) -> list[Path]:
    """Without the plots, whose names nothing else would have."""
    return [folder / COMPARISON, folder / _REPORTS]


def write_report(report: dict[str, Any], folder: str | Path, overwrite: bool = False) -> None:
    """training.json, the two contour plots, the ROC curve and the confusion matrix."""
    check_free(files := report_files(Path(folder)), overwrite)
    with staged(Path(folder), last=TRAINING) as scratch:
        write_json(report, scratch / TRAINING)
        for stem, figure in figures(report):
            figure.savefig(scratch / f"{stem}.png")
        for file in files:  # an unscored model has no plots, and an earlier one's must not pass
            file.unlink(missing_ok=True)


def write_comparison(
    reports: Sequence[dict[str, Any]], folder: str | Path, overwrite: bool = False
) -> None:
    """comparison.csv, every report in comparison.json, and the contour plots of each."""
    check_free(comparison_files(Path(folder)), overwrite)
    with staged(Path(folder), last=COMPARISON) as scratch:
        write_rows(scratch / COMPARISON, *comparison_table(reports))
        write_json(reports, scratch / _REPORTS)
        for report in reports:
            cell = f"{report['settings']['feature_sets'][0]}_{report['kernel']}"
            for stem, figure in figures(report):
                if stem.endswith("contour"):
                    figure.savefig(scratch / f"{cell}_{stem}.png")
