"""Named features for each tile, for analysis in other tools."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from EmphysemaSVMLib.progress import Progress, silent
from EmphysemaSVMLib.texture.features import feature_names, features, fitted_window
from EmphysemaSVMLib.training.manifest import Manifest
from EmphysemaSVMLib.training.recipe import Recipe
from EmphysemaSVMLib.training.tiling import label_tiles


def feature_table(
    manifest: Manifest, recipe: Recipe | None = None, progress: Progress = silent
) -> tuple[list[str], Iterator[list[Any]]]:
    """The header, and a row for every tile. An open HU window is fitted to all of them."""
    labelled = label_tiles(manifest.regions, recipe or Recipe(), progress, limit=False)
    settings = fitted_window(labelled.tiles, labelled.settings)(np.ones(len(labelled.tiles), bool))
    sources = [
        (image, region.subject, region.tissue_class, number)
        for number, (image, region) in enumerate(
            zip(manifest.images, manifest.regions, strict=True), 1
        )
    ]
    rows = (
        [*sources[region], *values.tolist()]
        for region, values in zip(labelled.regions, features(labelled.tiles, settings), strict=True)
    )
    return ["image", "subject", "class", "region", *feature_names(settings)], rows
