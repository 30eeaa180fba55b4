"""Scores of predictions, with confidence intervals over subjects."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from EmphysemaSVMLib.core.arrays import Floats, Ints, Mask

SCORES = ("accuracy", "sensitivity", "specificity", "auc")
_RESAMPLES = 500


def score(
    truth: Ints,
    predicted: Ints,
    probability: Floats,
    groups: Ints,
    classes: Sequence[str],
    seed: int = 0,
) -> dict[str, Any]:
    """Class 0 is normal, and all others count as emphysema in the two-class scores.

    Intervals are the central 95% over resampled groups, since one subject's tiles are alike.
    A score that the data cannot give is None.
    """
    diseased, found = truth > 0, predicted > 0
    ranks = np.unique(-probability, return_inverse=True)[1]
    names, group = np.unique(groups, return_inverse=True)
    n = len(names)
    draws = np.random.default_rng(seed).multinomial(n, np.full(n, 1 / n), _RESAMPLES).astype(float)
    with np.errstate(invalid="ignore"):  # A resample may lack a class.
        whole = _two_class(diseased, found, ranks, np.ones(len(truth)))
        resampled = np.array([_two_class(diseased, found, ranks, draw[group]) for draw in draws])
        false_rate, true_rate = _roc(diseased, ranks, np.ones(len(truth)))
    confusion = np.zeros((len(classes), len(classes)), int)
    np.add.at(confusion, (truth, predicted), 1)
    present = confusion.any(axis=1)
    shown = np.unique(np.linspace(0, len(true_rate) - 1, 200).astype(int))
    return {
        **{name: None if np.isnan(v) else float(v) for name, v in zip(SCORES, whole, strict=True)},
        "intervals": {
            name: np.nanpercentile(values, (2.5, 97.5)).tolist()
            for name, values in zip(SCORES, resampled.T, strict=True)
            if n > 1 and not np.isnan(values).all()
        },
        "tiles": len(truth),
        "groups": n,
        "classes": list(classes),
        "confusion_matrix": confusion.tolist(),
        "mean_recall": float(np.mean(confusion.diagonal()[present] / confusion.sum(1)[present])),
        "roc": [] if np.isnan(whole[3]) else np.c_[false_rate, true_rate][shown].round(4).tolist(),
    }


def _two_class(diseased: Mask, found: Mask, ranks: Ints, weights: Floats) -> list[Any]:
    false_rate, true_rate = _roc(diseased, ranks, weights)
    return [
        weights @ (diseased == found) / weights.sum(),
        weights @ (diseased & found) / (weights @ diseased),
        weights @ (~diseased & ~found) / (weights @ ~diseased),
        float(np.trapezoid(true_rate, false_rate)),
    ]


def _roc(diseased: Mask, ranks: Ints, weights: Floats) -> list[Floats]:
    counts = [
        np.r_[0, np.bincount(ranks, weights * side).cumsum()] for side in (~diseased, diseased)
    ]
    return [count / count[-1] for count in counts]
