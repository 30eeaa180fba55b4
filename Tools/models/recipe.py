"""How a bundled model is fitted. The validation run uses the same steps on each fold."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from EmphysemaSVMLib.core.arrays import Array, Floats
from EmphysemaSVMLib.core.classes import EMPHYSEMA, NORMAL, PARASEPTAL
from EmphysemaSVMLib.emphysema.method import Method
from EmphysemaSVMLib.emphysema.model import Model
from EmphysemaSVMLib.texture.features import features
from EmphysemaSVMLib.training.evaluation import score_tiles
from EmphysemaSVMLib.training.recipe import Recipe
from EmphysemaSVMLib.training.tiling import LabelledTiles
from EmphysemaSVMLib.training.trainer import train_tiles
from Tools.models.examples import Examples

SEED = 0
SUBTYPES = {
    "NT": NORMAL,
    **dict.fromkeys(("CL", "CL1", "CL2", "CL3"), "centrilobular"),
    "PL": "panlobular",
    "PS": PARASEPTAL,
}

_RANDOM_PER_PATIENT = 250
_HARD_PER_PATIENT = 300
_HARD_ABOVE = -1.0  # the margin: a clean tile beyond it would not change the SVM


def recipe(kernel: str) -> Recipe:
    return Recipe(kernel=kernel, folds=3, refine=False, seed=SEED)


def fit(
    labelled: Examples, pool: Examples, how: Recipe, classes: Mapping[str, str] = SUBTYPES
) -> Model:
    """Learn from random clean tiles, then again with those that this first model finds hard."""
    rng = np.random.default_rng(how.seed)
    chosen = [labelled, _draw(pool, _RANDOM_PER_PATIENT, rng)]
    middle = {name: values[0] for name, values in recipe(how.kernel).grid().middle().values.items()}
    first = _train(Examples.join(chosen), how.changed(**middle, folds=2), {"NT": NORMAL})
    decisions = first.detector.decisions(features(pool.tiles, how.method))[:, 0]
    chosen.append(_draw(pool[decisions > _HARD_ABOVE], _HARD_PER_PATIENT, rng))
    return _train(Examples.join(chosen), how, classes)


def _draw(pool: Examples, per_patient: int, rng: np.random.Generator) -> Examples:
    patients = [np.flatnonzero(pool.folds == fold) for fold in np.unique(pool.folds)]
    return pool[np.concatenate([rng.permutation(rows)[:per_patient] for rows in patients])]


def _train(examples: Examples, how: Recipe, classes: Mapping[str, str]) -> Model:
    wanted = tuple(dict.fromkeys(classes.values()))
    tiles = _labelled(examples, how.method, classes)
    return train_tiles(tiles, how, classes=wanted if len(wanted) > 1 else None).model


def _labelled(examples: Examples, method: Method, classes: Mapping[str, str]) -> LabelledTiles:
    """What `classes` does not name is emphysema of no subtype."""
    found = [classes.get(name, EMPHYSEMA) for name in examples.names]
    names = tuple(name for name in dict.fromkeys([*classes.values(), EMPHYSEMA]) if name in found)
    indices, folds = np.array([names.index(name) for name in found]), examples.folds
    return LabelledTiles(examples.tiles, method, names, indices, folds, folds, examples.weights)


@dataclass(frozen=True)
class HeldOut:
    """The unchanged patches, each classified by the model that was fitted without its block."""

    models: list[Model]
    patches: Examples
    channels: Floats
    classes: Mapping[str, str]

    @property
    def names(self) -> Array:
        return self.patches.names

    def scores(self) -> dict[str, Any]:
        model, everything = self.models[0], np.ones(len(self.channels), bool)
        tiles = _labelled(self.patches, model.method, self.classes)
        return score_tiles(tiles, model.classes, self.channels, everything)


def held_out(
    labelled: Examples, pool: Examples, how: Recipe, classes: Mapping[str, str] = SUBTYPES
) -> HeldOut:
    patches, models = labelled[labelled.original], []
    vectors = features(patches.tiles, how.method)
    channels = np.empty((len(vectors), len(set(classes.values()))))
    for fold in np.unique(patches.folds):
        models.append(fit(labelled[labelled.folds != fold], pool[pool.folds != fold], how, classes))
        channels[patches.folds == fold] = models[-1].channels(vectors[patches.folds == fold])
    return HeldOut(models, patches, channels, classes)
