"""Rebuild the bundled models. From the repository root: python -m Tools.models.rebuild"""

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from EmphysemaSVMLib.core.version import __version__
from EmphysemaSVMLib.emphysema.model import Model, bundled_path
from EmphysemaSVMLib.svm.kernels import PARAMETERS
from EmphysemaSVMLib.svm.scores import score
from EmphysemaSVMLib.training.summary import card_text
from Tools.models import recipe, sources
from Tools.models.examples import Example, gather
from Tools.models.reference import reference_features

_BLOCKS, _FOLDS = 10, 3
_NOTES = [
    "The scores are for the 1,337 unchanged patches in block folds; README.md beside the bundled "
    "models gives those on whole scans. The tile counts are of the pool that was drawn from.",
]
_CREDITS = [
    "Patches and their labels: the Chest Imaging Platform, Brigham and Women's Hospital. Its "
    "licence is in LICENSE-patches.txt beside the bundled models.",
    "Clean and diseased slices (model-labelled): 53 patients from The Cancer Imaging Archive, "
    "CC BY 3.0 and 4.0. README.md beside the bundled models lists the collections.",
]


def _scores(
    examples: Sequence[Example], blocks: Sequence[Sequence[str]], models: Sequence[Model]
) -> dict[str, Any]:
    """The scores over all blocks, each judged by the model that has not seen it."""
    parts = []
    for own, model in zip(blocks, models, strict=True):
        for block in map(int, own):
            names, channels = recipe.patch_channels(examples, model, block)
            parts.append((names, channels, np.full(len(names), block)))
    names, channels, groups = map(np.concatenate, zip(*parts, strict=True))
    truth = np.array([recipe.CLASSES.index(recipe.SUBTYPES[name]) for name in names])
    found = (channels[:, 0] > 0.5) * (1 + channels[:, 1:].argmax(axis=1))
    scores = score(truth, found, channels[:, 0], groups, recipe.CLASSES, recipe.SEED)
    return scores | {"folds": _FOLDS, "tuning_nested": False}


def main(kernels: list[str]) -> None:
    examples, tiles = gather(sources.regions(), recipe.SEED), Counter[str]()
    for example in examples:
        tiles[recipe.SUBTYPES.get(example.name, example.name)] += len(example.starts[0])
    blocks = [[str(block) for block in range(fold, _BLOCKS, _FOLDS)] for fold in range(_FOLDS)]
    whole, *folds = recipe.fit_each(examples, [[], *blocks], kernels)
    reference = reference_features(whole[0])
    for index, kernel in enumerate(kernels):
        card = {
            "version": __version__,
            "use": "Research use only; not for diagnosis.",
            "tiles": dict(tiles),
            "grouped_by": "block",
            "cross_validation": _scores(examples, blocks, [fold[index] for fold in folds]),
            "notes": _NOTES,
            "credits": _CREDITS,
        }
        model = replace(whole[index], card=card, reference=reference)
        model.save(bundled_path(kernel))
        print(card_text(model), end="\n\n", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or list(PARAMETERS))
