"""Named features for each tile, for analysis in other tools."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from EmphysemaSVMLib.core.errors import require_type
from EmphysemaSVMLib.core.progress import Progress, silent
from EmphysemaSVMLib.texture.features import feature_names, features, fitted_window
from EmphysemaSVMLib.training.manifest import Manifest
from EmphysemaSVMLib.training.recipe import Recipe, checked_recipe
from EmphysemaSVMLib.training.tiling import label_tiles


def feature_table(
    manifest: Manifest, recipe: Recipe | None = None, progress: Progress = silent
) -> tuple[list[str], Iterator[list[Any]]]:
    """The header, and a row for every tile. An open HU window is fitted to all of them."""
    require_type("The manifest", manifest, Manifest, "what read_manifest() returns")
    labelled = label_tiles(
        manifest.regions, checked_recipe(recipe) or Recipe(), progress, limit=False
    )
    method = fitted_window(labelled.tiles, labelled.method)(np.ones(len(labelled.tiles), bool))
    sources = [
        (image, region.subject, region.tissue_class, number)
        for number, (image, region) in enumerate(
            zip(manifest.images, manifest.regions, strict=True), 1
        )
    ]
    rows = (
        [*sources[region], *values.tolist()]
        for region, values in zip(labelled.regions, features(labelled.tiles, method), strict=True)
    )
    return ["image", "subject", "class", "region", *feature_names(method)], rows
