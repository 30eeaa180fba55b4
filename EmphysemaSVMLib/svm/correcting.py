"""Correcting an SVM around a few examples, and nowhere else.

A second, much narrower RBF machine is fitted with the first one's decisions as its offset. It has
no intercept, so it fades to nothing away from the examples. The first machine's support vectors
are anchors at which it should be zero, which keeps it off what that machine knew already.
"""

from dataclasses import replace

import numpy as np
from scipy import linalg, optimize

from EmphysemaSVMLib.core.arrays import Floats, Ints
from EmphysemaSVMLib.svm.classifier import Classifier, class_pairs
from EmphysemaSVMLib.svm.kernels import Kernel

USUAL_C = 10.0

_WIDTH = 0.36  # σ over the root of the number of features: about as far as a tile's nearest twin
_MARGIN = 1.6  # beyond the usual 1, since neighbouring tiles and single holes vote too
_ANCHORS = 1000
_ANCHOR_SLACK = 0.3


def corrected(base: Classifier, features: Floats, classes: Ints, c: float) -> Classifier:
    """Rows of class -1 are ignored. An earlier correction stays, and is added to."""
    features, classes = features[classes >= 0], classes[classes >= 0]
    signs = np.array(
        [(classes == b) * 1.0 - (classes == a) for a, b in class_pairs(base.n_classes)]
    ).T
    shortfalls = np.abs(signs) * _MARGIN - signs * base.decisions(features)
    if not (shortfalls > 0).any():
        return base
    kernel = Kernel("rbf", sigma=_WIDTH * len(base.mean) ** 0.5)
    examples = (features - base.mean) / base.scale
    nearness = kernel(base.support_vectors, examples[(shortfalls > 0).any(axis=1)]).max(axis=1)
    nearest = np.argsort(-nearness)[:_ANCHORS]
    anchors = base.support_vectors[nearest]
    across = kernel(anchors, examples)
    held = linalg.solve(
        kernel(anchors, anchors) + _ANCHOR_SLACK * np.eye(len(anchors)), across, assume_a="pos"
    )
    gram = kernel(examples, examples) - across.T @ held
    own = np.column_stack(
        [_solved(gram, *pair, c) for pair in zip(signs.T, shortfalls.T, strict=True)]
    )
    vectors, coefficients = np.concatenate([examples, anchors]), np.concatenate([own, -held @ own])
    if earlier := base.correction:
        vectors = np.concatenate([vectors, earlier.support_vectors])
        coefficients = np.concatenate([coefficients, earlier.coefficients])
    used = np.abs(coefficients).max(axis=1) > 1e-3
    used[np.abs(coefficients).max(axis=1).argmax()] = True
    count = np.count_nonzero(used)
    correction = Classifier(
        kernel, c, base.mean, base.scale, vectors[used], np.zeros(count, np.int64),
        np.full(count, c), coefficients[used], np.zeros_like(base.intercepts), base.calibration,
    )  # fmt: skip
    return replace(base, correction=correction)


def _solved(gram: Floats, signs: Floats, shortfalls: Floats, c: float) -> Floats:
    """The dual of the hinge loss. With no intercept its only constraints are bounds."""

    def objective(alphas: Floats) -> tuple[float, Floats]:
        gained = signs * (gram @ (signs * alphas))
        return alphas @ (gained / 2 - shortfalls), gained - shortfalls

    bounds = optimize.Bounds(0, c * np.abs(signs))
    options = {"maxiter": 150, "gtol": 0.02}
    return (
        signs
        * optimize.minimize(
            objective, 0 * signs, jac=True, method="L-BFGS-B", bounds=bounds, options=options
        ).x
    )
