"""The paper's Table 1: three feature sets by three SVM kernels."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from EmphysemaSVMLib.core.errors import require_extra
from EmphysemaSVMLib.core.progress import Progress, part, silent
from EmphysemaSVMLib.svm.kernels import PARAMETERS
from EmphysemaSVMLib.training.recipe import PRESETS, Recipe, checked_recipe
from EmphysemaSVMLib.training.regions import Region
from EmphysemaSVMLib.training.summary import headline_scores
from EmphysemaSVMLib.training.tiling import label_tiles
from EmphysemaSVMLib.training.trainer import check_classes, train_tiles

_CELLS = list(product(("sgldm", "glrlm", "gldm"), PARAMETERS))
_SCORES = ("accuracy", "sensitivity", "specificity")
_CHOSEN = ("support_vectors", "C", "sigma", "gamma", "delta", "degree")


def compare(
    regions: Sequence[Region], recipe: Recipe | None = None, progress: Progress = silent
) -> list[dict[str, Any]]:
    """Nine training reports, from the same tiles and split. A value set by hand stays fixed."""
    require_extra("train", "sklearn")
    recipe = checked_recipe(recipe) or PRESETS["paper"]
    check_classes(regions)
    labelled, reports = label_tiles(regions, recipe), []
    for done, (name, kernel) in enumerate(_CELLS):
        tiles = replace(labelled, method=replace(labelled.method, feature_sets=(name,)))
        cell = recipe.changed(feature_sets=(name,), kernel=kernel, refine=False)
        share = part(progress, done / len(_CELLS), (done + 1) / len(_CELLS))
        reports.append(train_tiles(tiles, cell, None, f"{name.upper()}, {kernel}", share).report)
    return reports


def comparison_table(reports: Sequence[dict[str, Any]]) -> tuple[list[str], list[list[Any]]]:
    """Scores are fractions, on the test set if there is one."""
    rows = [
        [
            report["settings"]["feature_sets"][0].upper(),
            report["kernel"],
            *(headline_scores(report)[name] for name in _SCORES),
            *(report.get(name) for name in _CHOSEN),
            report["cross_validation"]["accuracy"],
        ]
        for report in reports
    ]
    return ["features", "kernel", *_SCORES, *_CHOSEN, "cross_validation_accuracy"], rows
