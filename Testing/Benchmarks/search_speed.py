"""Wall time of the paper's coarse RBF search against GridSearchCV, on the same cores and folds.

Run with ``python -m Testing.Benchmarks.search_speed [feature set]``.
"""

import sys
import time
from dataclasses import replace

import numpy as np
import SimpleITK as sitk
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from EmphysemaSVMLib.core.progress import thread_count
from EmphysemaSVMLib.svm.fitting import Samples
from EmphysemaSVMLib.svm.grids import paper_grid
from EmphysemaSVMLib.svm.search import CrossValidation
from EmphysemaSVMLib.texture.features import features
from EmphysemaSVMLib.texture.tiles import Tiles
from EmphysemaSVMLib.training.recipe import PRESETS
from Testing.real_data import patches


def examples(feature_set, n_tiles):
    """The features, classes and folds of `n_tiles` patches spread over all classes."""
    found = patches()
    chosen = [found[index] for index in np.linspace(0, len(found) - 1, n_tiles).astype(int)]
    hu = np.array([sitk.GetArrayFromImage(patch.image) for patch in chosen], float)
    method = replace(
        PRESETS["paper"].method, feature_sets=(feature_set,), window_hu=(hu.min(), hu.max())
    )
    return (
        features(Tiles(hu, np.ones(hu.shape, bool)), method),
        np.array([patch.name != "NT" for patch in chosen], int),
        np.array([patch.block for patch in chosen]),
    )


def our_surface(x, y, folds, points):
    validation = CrossValidation(Samples(lambda rows: x, y, 2, np.ones(len(y))), folds)
    validation.run([(points, frozenset())])
    return np.array([validation.outcome(point).accuracy for point in points])


def their_surface(x, y, folds, points):
    grid = [{"svc__C": [p.c], "svc__gamma": [0.5 / p.kernel.sigma**2]} for p in points]
    pipeline, splits = make_pipeline(StandardScaler(), SVC()), PredefinedSplit(folds)
    search = GridSearchCV(pipeline, grid, cv=splits, n_jobs=thread_count(), refit=False).fit(x, y)
    scores = [search.cv_results_[f"split{fold}_test_score"] for fold in np.unique(folds)]
    return np.average(scores, axis=0, weights=np.bincount(folds))  # by tile, as ours is


def run(feature_set="glrlm", n_tiles=980):
    """Return both times, their ratio, and how far apart the two accuracy surfaces are."""
    problem = *examples(feature_set, n_tiles), paper_grid("rbf").points()
    ours, our_seconds = _timed(our_surface, problem)
    theirs, their_seconds = _timed(their_surface, problem)
    return {
        "our_seconds": our_seconds,
        "grid_search_cv_seconds": their_seconds,
        "speed_up": their_seconds / our_seconds,
        "largest_difference": float(np.abs(ours - theirs).max()),
        "mean_difference": float(np.abs(ours - theirs).mean()),
    }


def _timed(surface, problem):
    start = time.perf_counter()
    return surface(*problem), time.perf_counter() - start


if __name__ == "__main__":
    for name, value in run(*sys.argv[1:2]).items():
        print(f"{name}: {value:.4g}")
