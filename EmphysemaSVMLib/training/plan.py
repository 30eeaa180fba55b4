"""How the examples are divided for tuning and scoring, given how few there may be."""

from dataclasses import dataclass

import numpy as np

from EmphysemaSVMLib.core.arrays import Ints
from EmphysemaSVMLib.core.classes import NORMAL
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.svm.folds import assign_folds, groups_per_class
from EmphysemaSVMLib.svm.search import NO_FOLD
from EmphysemaSVMLib.training.recipe import Recipe
from EmphysemaSVMLib.training.tiling import LabelledTiles

_NESTABLE = 3  # Nesting needs three folds: one to score, one to tune on and one to learn from.


@dataclass(frozen=True)
class Plan:
    folds: Ints
    """Each tile's fold, or NO_FOLD for the test set."""
    n_folds: int
    """The number of folds, or 0 if nothing can be scored."""
    searches: bool
    nested: bool
    notes: tuple[str, ...]


def plan(labelled: LabelledTiles, recipe: Recipe, refining: bool) -> Plan:
    groups, kind = labelled.groups, labelled.group_kind
    diseased = np.array([name != NORMAL for name in labelled.class_names], int)[labelled.classes]
    if diseased.min() == diseased.max():
        note = "Not scored: that takes examples of both normal lung and emphysema."
        return Plan(np.zeros(len(groups), int), 0, False, False, (note,))
    available = groups_per_class(groups, diseased)
    scarce, fewest = ("normal lung", "emphysema")[available.argmin()], int(available.min())
    if fewest < 2:
        advice = f"{scarce} lies in only one {kind}. Paint {scarce} in two more separate {kind}s."
        if not refining:
            raise EmphysemaSVMError(
                f"There are too few examples to tune and score a model: {advice}"
            )
        return Plan(np.zeros(len(groups), int), 0, False, False, (f"Not scored: {advice}",))

    notes, training = [], np.ones(len(groups), bool)
    if recipe.test_fraction and fewest >= _NESTABLE:
        shares = min(fewest, 20)
        held = np.clip(round(recipe.test_fraction * shares), 1, shares - 2)
        training = assign_folds(groups, diseased, shares, recipe.seed) >= held
    elif recipe.test_fraction:
        notes.append(f"No test set: {scarce} lies in only {fewest} {kind}s.")
    if not refining and (unseen := np.setdiff1d(labelled.classes, labelled.classes[training])).size:
        name = labelled.class_names[unseen[0]]
        raise EmphysemaSVMError(
            f'The class "{name}" lies only in the test set. Paint it in more {kind}s.'
        )
    fewest = int(groups_per_class(groups[training], diseased[training]).min())
    n_folds = min(recipe.folds, fewest)
    if n_folds < recipe.folds:
        notes.append(
            f"Used {n_folds} folds instead of {recipe.folds}: "
            f"{scarce} lies in only {fewest} training {kind}s."
        )
    folds = np.full(len(groups), NO_FOLD)
    folds[training] = assign_folds(groups[training], diseased[training], n_folds, recipe.seed)
    nested = bool(training.all()) and n_folds >= _NESTABLE
    searches = nested or not training.all()
    if not searches:
        notes.append("Parameters were not searched: honest tuning needs three folds or a test set.")
    return Plan(folds, n_folds, searches, nested, tuple(notes))
