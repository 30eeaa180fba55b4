"""Folds that never divide a group."""

import numpy as np

from EmphysemaSVMLib.core.arrays import Ints


def groups_per_class(groups: Ints, classes: Ints) -> Ints:
    return np.bincount(np.unique(np.column_stack([groups, classes]), axis=0)[:, 1])


def assign_folds(groups: Ints, classes: Ints, n_folds: int, seed: int) -> Ints:
    """The fold of each row.

    Each class is spread over as many folds as its groups allow. StratifiedGroupKFold does not
    promise that, and a training part without a class cannot be fitted.
    """
    _, group = np.unique(groups, return_inverse=True)
    rows = np.zeros((group.max() + 1, classes.max() + 1), int)
    np.add.at(rows, (group, classes), 1)
    held = rows > 0
    rarity = np.where(held, held.sum(axis=0), len(held) + 1).min(axis=1)
    shuffled = np.random.default_rng(seed).permutation(len(held))
    groups_in, rows_in = np.zeros((n_folds, held.shape[1]), int), np.zeros(n_folds, int)
    folds = np.empty(len(held), int)
    for index in np.lexsort((shuffled, rarity, -held.sum(axis=1))):
        folds[index] = fold = np.lexsort((rows_in, groups_in @ held[index]))[0]
        groups_in[fold] += held[index]
        rows_in[fold] += rows[index].sum()
    return folds[group]
