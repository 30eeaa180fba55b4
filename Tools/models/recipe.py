"""How a bundled model is fitted. The validation run uses the same steps on each fold."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from threadpoolctl import threadpool_limits

from EmphysemaSVMLib.core.arrays import Array, Floats, Ints, Mask
from EmphysemaSVMLib.core.classes import CENTRILOBULAR, NORMAL, PANLOBULAR, PARASEPTAL
from EmphysemaSVMLib.core.progress import in_threads
from EmphysemaSVMLib.emphysema.model import Model
from EmphysemaSVMLib.svm.classifier import Classifier
from EmphysemaSVMLib.svm.fitting import Samples, TrainingPart
from EmphysemaSVMLib.svm.folds import assign_folds
from EmphysemaSVMLib.svm.kernels import Kernel
from EmphysemaSVMLib.svm.search import tune
from EmphysemaSVMLib.texture.features import features
from EmphysemaSVMLib.texture.tiles import Tiles
from EmphysemaSVMLib.training.recipe import Recipe
from Tools.models.examples import (
    CLEAN,
    CLUSTERED,
    DARKER,
    DISEASED,
    EVEN,
    METHOD,
    PATCH,
    PLEURAL,
    ROWS,
    SINGLE,
    Example,
)

SEED = 0
SUBTYPES = {
    "NT": NORMAL,
    **dict.fromkeys(("CL", "CL1", "CL2", "CL3"), CENTRILOBULAR),
    "PL": PANLOBULAR,
    "PS": PARASEPTAL,
}
CLASSES = tuple(dict.fromkeys(SUBTYPES.values()))


@dataclass(frozen=True)
class Stage:
    """How many rows of each source an SVM learns from, and how it is fitted."""

    rows: Mapping[str, int]
    hard: int
    """Further clean rows, among those that a first fit did not get clearly right."""
    c: float
    width: float
    """σ over the root of the number of features."""
    log_prior: float
    """Added to the log odds: emphysema is far rarer in a lung than among these rows."""


SPOTTER = Stage(
    {PATCH: 1400, CLEAN: 1200, SINGLE: 2000, CLUSTERED: 700, DISEASED: 300, DARKER: 700, ROWS: 500},
    2800,
    2,
    1.0,
    -1.5,
)
DETECTOR = Stage(
    {
        PATCH: 1600,
        CLEAN: 1500,
        SINGLE: 1200,
        CLUSTERED: 800,
        DISEASED: 600,
        DARKER: 4400,
        EVEN: 800,
        PLEURAL: 1600,
        ROWS: 400,
    },
    3400,
    3,
    1.1,
    -0.35,
)
SUBTYPER = Stage({PATCH: 1500, DISEASED: 800, DARKER: 200, EVEN: 500}, 0, 2, 1.2, 0)
_POOL_PER_PLANE = 60
_HARD_ABOVE = -1.0  # This is the margin: a clean row beyond it would not change the SVM.
_MILD_WEIGHT = 2.0


@dataclass(frozen=True)
class Rows:
    features: Floats
    sources: Array
    subjects: Array
    names: Array

    @classmethod
    def of(cls, examples: Sequence[Example], parts: Sequence[Floats]) -> "Rows":
        counts = [len(part) for part in parts]
        columns = zip(*((e.source, e.subject, e.name) for e in examples), strict=True)
        return cls(np.concatenate(parts), *(np.repeat(column, counts) for column in columns))


def fit(examples: Sequence[Example], kernels: Sequence[str]) -> list[Model]:
    """The SVM for spots is always RBF: it only supplies features to the one that the user chose."""
    rng = np.random.default_rng(SEED)
    spots = Rows.of(examples, [e.plane.spots.features[e.spots] for e in examples])
    spotter = _two_classes(spots, SPOTTER, "rbf")
    tiles = tile_rows([_thinned(example, rng) for example in examples], spotter)
    subtypes = np.array([CLASSES.index(SUBTYPES.get(name, NORMAL)) - 1 for name in tiles.names])
    typed = np.concatenate(
        [
            _drawn(tiles, (tiles.sources == source) & (subtypes >= 0), count, rng)
            for source, count in SUBTYPER.rows.items()
        ]
    )
    return [
        Model(
            f"Bundled {kernel} model", METHOD, CLASSES, _two_classes(tiles, DETECTOR, kernel),
            _tuned(tiles, typed, subtypes, SUBTYPER, kernel), {}, spotter,
        )
        for kernel in kernels
    ]  # fmt: skip


def fit_each(
    examples: Sequence[Example], left_out: Sequence[Sequence[str]], kernels: Sequence[str]
) -> list[list[Model]]:
    """Fit without each list of subjects. One fit mostly uses one core, so two run at once."""

    def fit_without(subjects: Sequence[str]) -> list[Model]:
        return fit([each for each in examples if each.subject not in subjects], kernels)

    with threadpool_limits(1), ThreadPoolExecutor(2) as pool:
        return list(pool.map(fit_without, left_out))


def _thinned(example: Example, rng: Generator) -> Example:
    kept = rng.permutation(len(example.starts[0]))[:_POOL_PER_PLANE]
    return replace(example, starts=(example.starts[0][kept], example.starts[1][kept]))


def tile_rows(examples: Sequence[Example], spotter: Classifier | None) -> Rows:
    parts = in_threads(lambda e: e.plane.judged(spotter).tiles(*e.starts, METHOD), examples)
    vectors = features(Tiles.join(parts), METHOD)
    return Rows.of(examples, np.split(vectors, np.cumsum([len(part) for part in parts])[:-1]))


def _two_classes(rows: Rows, stage: Stage, kernel: str) -> Classifier:
    """Learn from random clean rows, then again with those that this first fit finds hard."""
    classes, rng = (rows.names != "NT").astype(int), np.random.default_rng(SEED)
    chosen = np.concatenate(
        [_drawn(rows, rows.sources == s, n, rng) for s, n in stage.rows.items()]
    )
    half = chosen[::2]
    part = TrainingPart(_samples(rows, half, classes), np.ones(len(half), bool))
    first = part.classifier(
        _kernel(kernel, rows, stage), _cost(kernel, rows, stage), np.zeros((2, 2))
    )
    hard = rows.sources == CLEAN
    hard[chosen] = False
    hard[hard] = first.decisions(rows.features[hard])[:, 0] > _HARD_ABOVE
    chosen = np.concatenate([chosen, _drawn(rows, hard, stage.hard, rng)])
    fitted = _tuned(rows, chosen, classes, stage, kernel)
    return replace(
        fitted, calibration=fitted.calibration + np.array([[0, 0], [0, stage.log_prior]])
    )


def _drawn(rows: Rows, among: Mask, count: int, rng: Generator) -> Ints:
    """Draw up to `count` rows, as evenly from each subject as their rows allow."""
    found = rng.permutation(np.flatnonzero(among))
    ranks = np.empty(len(found))
    for subject in np.unique(rows.subjects[found]):
        own = rows.subjects[found] == subject
        ranks[own] = np.arange(own.sum())
    return found[np.argsort(ranks, kind="stable")[:count]]


def _samples(rows: Rows, chosen: Ints, classes: Ints) -> Samples:
    vectors, count = rows.features[chosen], classes[chosen].max() + 1
    weights = np.where(rows.names[chosen] == "CL1", _MILD_WEIGHT, 1.0)
    return Samples(lambda _: vectors, classes[chosen], count, weights, (1.0,) * count)


def _kernel(name: str, rows: Rows, stage: Stage) -> Kernel:
    count = rows.features.shape[1]
    return Kernel(name, sigma=stage.width * count**0.5, gamma=0.25 / count, delta=1, degree=3)


def _cost(name: str, rows: Rows, stage: Stage) -> float:
    return stage.c / rows.features.shape[1] if name == "linear" else stage.c


def _tuned(rows: Rows, chosen: Ints, classes: Ints, stage: Stage, kernel: str) -> Classifier:
    """Its probabilities are calibrated on folds that keep each subject whole."""
    groups = np.unique(rows.subjects[chosen], return_inverse=True)[1]
    folds = assign_folds(groups, classes[chosen], 3, SEED)
    how = Recipe(kernel=kernel, c=_cost(kernel, rows, stage)).changed(
        **_kernel(kernel, rows, stage).parameters
    )
    return tune(_samples(rows, chosen, classes), folds, how.grid(), False).classifier


def patch_channels(examples: Sequence[Example], model: Model, block: int) -> tuple[Array, Floats]:
    """The labels of one block's unchanged patches, and the model's answers."""
    own = [each for each in examples if each.original and each.subject == str(block)]
    rows = tile_rows(own, model.spotter)
    return rows.names, model.channels(rows.features)
