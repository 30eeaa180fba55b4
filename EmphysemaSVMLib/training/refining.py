"""Refining: a model, corrected around a user's examples, and an account of what that changed."""

from dataclasses import replace
from typing import Any

import numpy as np

from EmphysemaSVMLib.core.arrays import Floats, Ints, Mask
from EmphysemaSVMLib.core.progress import Progress, in_threads
from EmphysemaSVMLib.emphysema.model import Model
from EmphysemaSVMLib.svm.correcting import USUAL_C, corrected
from EmphysemaSVMLib.svm.search import NO_FOLD
from EmphysemaSVMLib.training.plan import Plan
from EmphysemaSVMLib.training.recipe import Recipe

_MOST_LOST_POINTS = 10


def is_local(recipe: Recipe) -> bool:
    """Other kernel parameters, or a search for them, need the whole SVM to be fitted again."""
    return recipe.search == "quick" and {
        recipe.sigma,
        recipe.gamma,
        recipe.delta,
        recipe.degree,
    } == {None}


def refined(
    base: Model,
    features: Floats,
    diseased: Ints,
    subtypes: Ints,
    layout: Plan,
    recipe: Recipe,
    progress: Progress,
) -> tuple[Model, Floats | None]:
    """The model, and each tile's channels from one that never saw it, if there are folds."""
    from threadpoolctl import threadpool_limits

    def fitted(rows: Mask) -> Model:
        vectors, c = features[rows], recipe.c or USUAL_C
        subtyper = base.subtyper and corrected(base.subtyper, vectors, subtypes[rows], c)
        return replace(
            base, detector=corrected(base.detector, vectors, diseased[rows], c), subtyper=subtyper
        )

    training = layout.folds != NO_FOLD
    folds = [layout.folds == fold for fold in range(layout.n_folds)]
    # NumPy and SciPy each have a pool of BLAS threads, and here the two would fight for the cores.
    with threadpool_limits(1, "blas"):
        parts = [training, *(training & ~own for own in folds)]
        model, *others = in_threads(fitted, parts, progress, "Refining the model")
    if not folds:
        return model, None
    held_out = model.channels(features)
    for own, other in zip(folds, others, strict=True):
        held_out[own] = other.channels(features[own])
    return model, held_out


def changes(before: Model, after: Model, features: Floats, diseased: Ints) -> dict[str, Any]:
    """The percent of each set of tiles that each model calls emphysema."""
    detector = before.detector
    # A model with no reference of its own still holds the hardest of its examples.
    hardest = detector.support_vectors * detector.scale + detector.mean
    reference = before.reference or {
        name: hardest[detector.support_classes == k]
        for k, name in enumerate(("normal", "diseased"))
    }
    sets = {
        f"painted_{name}": features[diseased == k] for k, name in enumerate(("normal", "diseased"))
    }
    sets |= {f"reference_{name}": vectors for name, vectors in reference.items()}
    scans = np.unique(features[:, len(detector.mean) :], axis=0)
    for name, vectors in reference.items():
        # Of the scans that the examples came from, this is the one in which most goes wrong.
        in_scans = [np.hstack([vectors, np.tile(like, (len(vectors), 1))]) for like in scans]
        sets[f"reference_{name}_in_a_like_scan"] = max(
            in_scans,
            key=lambda own: np.sum((after.detector.log_odds(own) > 0) == (name == "normal")),
        )
    return {
        name: {
            "tiles": len(vectors),
            **{
                when: round(100 * float(np.mean(model.detector.log_odds(vectors) > 0)), 1)
                for when, model in (("before", before), ("after", after))
            },
        }
        for name, vectors in sets.items()
        if len(vectors)
    }


def loss_warning(card: dict[str, Any]) -> str:
    """Says so if refining made the model miss much of the disease that it knew. Else empty."""
    known = card.get("changes", {}).get("reference_diseased_in_a_like_scan")
    if not known or known["before"] - known["after"] <= _MOST_LOST_POINTS:
        return ""
    return (
        f"Warning: in scans like your examples, this model finds {known['after']:.0f}% of known "
        f"emphysema, down from {known['before']:.0f}%. Check that what you painted as normal is "
        "normal, or paint some emphysema too."
    )
