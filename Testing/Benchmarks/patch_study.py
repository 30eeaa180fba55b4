"""The paper's comparison on the patches: python -m Testing.Benchmarks.patch_study DIR"""

import sys
import time

from EmphysemaSVMLib import Recipe, Study, compare, train, write_comparison
from EmphysemaSVMLib.reports.table import as_text
from EmphysemaSVMLib.texture.texture import FEATURE_SETS
from EmphysemaSVMLib.training.comparison import comparison_table
from EmphysemaSVMLib.training.summary import card_text
from Testing.real_data import patches

BEST_ON_PATCHES = Recipe(refine=False, folds=10, balance=False).changed(
    feature_sets=[name for name in FEATURE_SETS if name != "lesions"],  # that one saw the patches
    tile_px=31,
    pixel_mm=None,
    grey_levels=32,
    window_hu=(-1024, -600),
)


def patch_regions():
    """Two classes. Each block is a subject, so ten folds are the block folds."""
    return [
        Study(patch.image, str(patch.block)).whole("normal" if patch.name == "NT" else "emphysema")
        for patch in patches()
    ]


if __name__ == "__main__":
    regions = patch_regions()
    print(card_text(train(regions, BEST_ON_PATCHES, name="Best on patches").model), flush=True)
    start = time.perf_counter()
    reports = compare(regions)
    print(f"Compared in {time.perf_counter() - start:.0f} s")
    write_comparison(reports, sys.argv[1])
    print(as_text(*comparison_table(reports), number="{:.4g}"))
    for report in reports:
        print(report["name"], report["test"]["intervals"]["accuracy"], *report["notes"])
