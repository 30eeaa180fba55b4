"""Correcting an SVM around a few examples, and nowhere else.

Two RBF machines are added to its decisions. They have no intercept, so they fade to nothing away
from the examples. The first applies to every scan, and is as wide as it can be without swaying the
SVM's support vectors, which are the borderline cases among all that it knew. The second mends the
rest, but only in scans like those of the examples: the mottle that is an artefact in one chest is
disease in another.
"""

from dataclasses import replace

import numpy as np
from scipy import optimize

from EmphysemaSVMLib.core.arrays import Floats, Ints
from EmphysemaSVMLib.svm.classifier import Classifier, calibrated, class_pairs
from EmphysemaSVMLib.svm.kernels import Kernel

USUAL_C = 10.0

# Each width is σ divided by the square root of the number of features.
_WIDTHS = (0.5, 0.35, 0.25, 0.17, 0.12, 0.08)
_WIDTH_IN_LIKE_SCANS = 0.5
# The margin is wider than the usual 1, since neighbouring tiles and single holes vote too.
_MARGIN = 3.5
# A general correction must move the support vectors' probabilities by less than this on average.
_MOST_SWAY = 0.001


def corrected(base: Classifier, features: Floats, classes: Ints, c: float) -> Classifier:
    """The SVM, corrected. `features` ends in each row's scan likeness. Class -1 is ignored."""
    features, classes, count = features[classes >= 0], classes[classes >= 0], len(base.mean)
    known = base.support_vectors * base.scale + base.mean
    before, general = base.decisions(known), base
    for width in _WIDTHS:
        kernel = Kernel("rbf", sigma=width * count**0.5)
        added = _machine(base, kernel, base.scale, features, classes, c)
        if added is None:
            return base
        after = before + added.decisions(known)
        sway = calibrated(after, base.calibration) - calibrated(before, base.calibration)
        if np.abs(sway).mean() < _MOST_SWAY:
            general = _with(base, added)
            break
    kernel = Kernel("rbf", sigma=_WIDTH_IN_LIKE_SCANS * count**0.5)
    scale = np.concatenate([base.scale, np.full(features.shape[1] - count, 1 / kernel.sigma)])
    # This starts from the uncorrected SVM, since the narrow machine fits only the examples and not
    # the lung between them.
    return _with(general, _machine(base, kernel, scale, features, classes, c))


def _with(base: Classifier, added: Classifier | None) -> Classifier:
    return replace(base, refinement=replace(added, refinement=base.refinement)) if added else base


def _machine(
    base: Classifier, kernel: Kernel, scale: Floats, features: Floats, classes: Ints, c: float
) -> Classifier | None:
    """A correcting machine on as many columns as `scale` has. None if `base` is right already."""
    pairs = class_pairs(base.n_classes)
    signs = np.array([(classes == second) * 1.0 - (classes == first) for first, second in pairs]).T
    shortfalls = np.abs(signs) * _MARGIN - signs * base.decisions(features)
    if not (shortfalls > 0).any():
        return None
    mean = np.pad(base.mean, (0, len(scale) - len(base.mean)))
    examples = (features[:, : len(scale)] - mean) / scale
    gram = kernel(examples, examples)
    coefficients = np.column_stack(
        [_solved(gram, *own, c) for own in zip(signs.T, shortfalls.T, strict=True)]
    )
    if not (used := coefficients.any(axis=1)).any():
        return None
    return Classifier(
        kernel, c, mean, scale, examples[used], classes[used].astype(np.int64),
        np.full(used.sum(), c), coefficients[used], np.zeros_like(base.intercepts),
        base.calibration,
    )  # fmt: skip


def _solved(gram: Floats, signs: Floats, shortfalls: Floats, c: float) -> Floats:
    """The dual of the hinge loss. With no intercept its only constraints are bounds."""

    def objective(alphas: Floats) -> tuple[float, Floats]:
        gained = signs * (gram @ (signs * alphas))
        return float(alphas @ (gained / 2 - shortfalls)), gained - shortfalls

    found = optimize.minimize(
        objective, 0 * signs, jac=True, method="L-BFGS-B",
        bounds=optimize.Bounds(0, c * np.abs(signs)), options={"maxiter": 60, "gtol": 0.05},
    )  # fmt: skip
    return signs * found.x
