"""Rebuild the bundled model. From the repository root: python -m Resources.Models.rebuild"""

from dataclasses import replace

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from EmphysemaSVMLib.classes import EMPHYSEMA, NORMAL
from EmphysemaSVMLib.model import bundled_path
from EmphysemaSVMLib.texture.tiles import Tiles
from EmphysemaSVMLib.training.recipe import Recipe
from EmphysemaSVMLib.training.regions import Region, Study, evenly
from EmphysemaSVMLib.training.tiling import LabelledTiles, region_tiles
from EmphysemaSVMLib.training.trainer import train_tiles
from Testing.real_data import clean_stacks, patches

RECIPE = Recipe(refine=False, normal_weight=1.5)
TILES_PER_STACK = 150


def roughened(region: Region, rng: np.random.Generator) -> Region:
    """As a sharp, noisy CT kernel would show it."""
    crops = []
    for crop in region.crops:
        hu = crop.slab + rng.normal(0, 20, crop.slab.shape)
        crops.append(replace(crop, slab=hu + 1.5 * (hu - ndimage.gaussian_filter(hu, 1))))
    return replace(region, crops=tuple(crops))


def main() -> None:
    rng = np.random.default_rng(RECIPE.seed)
    examples = [
        (Study(patch.image).whole(NORMAL if patch.name == "NT" else EMPHYSEMA), patch.block)
        for patch in patches()
    ]
    for index, stack in enumerate(clean_stacks().values()):
        examples.append((Study(sitk.ReadImage(stack)).whole(NORMAL), 10 + index))
    parts, rows = [], []
    for region, group in examples:
        for version in (region, roughened(region, rng)):
            tiles = region_tiles(version, RECIPE.settings)
            parts.append(tiles[evenly(len(tiles), TILES_PER_STACK)])
            rows += [(int(region.tissue_class != NORMAL), group)] * len(parts[-1])
    classes, groups = np.array(rows).T
    labelled = LabelledTiles(
        Tiles.join(parts), RECIPE.settings, (NORMAL, EMPHYSEMA), classes, groups, groups,
        np.ones(len(rows)),
    )  # fmt: skip
    training = train_tiles(labelled, RECIPE, name="Bundled RBF")
    training.model.save(bundled_path("rbf"))
    print(training.model.summary(), training.report["cross_validation"]["accuracy"])


if __name__ == "__main__":
    main()
