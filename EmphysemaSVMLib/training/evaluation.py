"""Scoring a model on labelled examples."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from EmphysemaSVMLib.core.arrays import Floats, Ints, Mask
from EmphysemaSVMLib.core.classes import EMPHYSEMA, NORMAL
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.progress import Progress, silent
from EmphysemaSVMLib.emphysema.model import Model, chosen_model
from EmphysemaSVMLib.svm.scores import score
from EmphysemaSVMLib.texture.features import features
from EmphysemaSVMLib.training.recipe import Recipe
from EmphysemaSVMLib.training.regions import Region
from EmphysemaSVMLib.training.tiling import LabelledTiles, label_tiles


def evaluate(
    regions: Sequence[Region], model: Model | None = None, progress: Progress = silent
) -> dict[str, Any]:
    """Scores on tiles cut as they were for the model's training. Needs no scikit-learn."""
    model = chosen_model(model)
    inside = model.card.get("recipe", {}).get("tiles_inside", False)
    recipe = Recipe(model.method, tiles_inside=inside)
    labelled = label_tiles(regions, recipe, progress, limit=False, base=model)
    unknown = [name for name in labelled.class_names if name not in (*model.classes, EMPHYSEMA)]
    # One of the unknown classes may be meant as normal.
    if unknown and NORMAL not in labelled.class_names:
        raise EmphysemaSVMError(
            f"None of the classes ({', '.join(labelled.class_names[:8])}) is normal lung. "
            'Name one "normal".'
        )
    channels = model.channels(labelled.in_scans(features(labelled.tiles, model.method)))
    return score_tiles(labelled, model.classes, channels, np.ones(len(channels), bool))


def subtypes_in(classes: Sequence[str], labelled: LabelledTiles) -> Ints:
    """Each tile's place among the emphysema classes of a model; -1 if it has none."""
    places = [classes[1:].index(n) if n in classes[1:] else -1 for n in labelled.class_names]
    return np.array(places)[labelled.classes]


def score_tiles(
    labelled: LabelledTiles, classes: Sequence[str], channels: Floats, rows: Mask, seed: int = 0
) -> dict[str, Any]:
    """Score by class if the labels are the model's own, or else as normal against emphysema."""
    diseased = np.array([name != NORMAL for name in labelled.class_names])[labelled.classes]
    found = channels[:, 0] > 0.5
    truth, predicted, names = diseased.astype(int), found.astype(int), (NORMAL, EMPHYSEMA)
    if set(labelled.class_names) <= set(classes):
        truth = subtypes_in(classes, labelled) + 1
        predicted, names = found * (1 + channels[:, 1:].argmax(axis=1)), tuple(classes)  # type: ignore[assignment]
    return score(
        truth[rows], predicted[rows], channels[rows, 0], labelled.groups[rows], names, seed
    )
