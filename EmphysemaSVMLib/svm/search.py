"""Choosing SVM parameters by cross-validation, and scoring that choice honestly."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from EmphysemaSVMLib.core.arrays import Floats, Ints, Mask
from EmphysemaSVMLib.core.progress import Progress, in_threads, part, silent
from EmphysemaSVMLib.svm.classifier import Classifier, calibrated, vote
from EmphysemaSVMLib.svm.fitting import Samples, TrainingPart, calibrate, not_converged
from EmphysemaSVMLib.svm.grids import ParameterGrid, Point
from EmphysemaSVMLib.svm.kernels import Kernel

NO_FOLD = -1
"""Marks the rows of a test set, which the search never sees."""

Folds = frozenset[int]


@dataclass(frozen=True)
class Outcome:
    """The result of cross-validating one point of the grid."""

    point: Point
    accuracy: float
    support_vectors: float
    converged: bool


@dataclass(frozen=True)
class Tuned:
    classifier: Classifier
    outcomes: list[Outcome]
    """The outcome at each point of the coarse grid."""
    probabilities: Floats
    """(row, class), each from an SVM that did not learn from that row's fold."""


@dataclass(frozen=True)
class _Fit:
    decisions: Floats
    """The decisions for the rows in the folds that were left out."""
    support_vectors: int
    converged: bool


def tune(
    samples: Samples, folds: Ints, grid: ParameterGrid, nested: bool, progress: Progress = silent
) -> Tuned:
    """Search, refit on all folds, and calibrate on the held-out decisions.

    If `nested`, each fold is predicted with parameters and a calibration chosen without it.
    """
    validation, everything = CrossValidation(samples, folds), Folds()
    outers = [everything, *(Folds([fold]) for fold in validation.folds if nested)]
    coarse = grid.points()
    validation.run([(coarse, outer) for outer in outers], part(progress, 0, 0.85))
    fine = {outer: grid.around(validation.best(coarse, outer)).points() for outer in outers}
    # Every fold has a say in these points, and a fit depends slightly on the Cs before it.
    validation.run([(fine[o], o) for o in outers], part(progress, 0.85, 0.93), singly=True)
    chosen = {outer: validation.best([*coarse, *fine[outer]], outer) for outer in outers}
    validation.run([(list(chosen.values()), everything)], part(progress, 0.93, 0.97), singly=True)

    calibrations = {outer: validation.calibration(chosen[outer], outer) for outer in outers}
    probabilities = np.zeros((len(folds), samples.n_classes))
    for fold in validation.folds:
        outer, rows = Folds([fold]) if nested else everything, folds == fold
        decisions = validation.decisions(chosen[outer], everything)[rows]
        probabilities[rows] = calibrated(decisions, calibrations[outer])

    fitting = partial(progress, 0.97, "Fitting the model")
    fitting()
    best, training = chosen[everything], folds != NO_FOLD
    whole = TrainingPart(samples, training)
    classifier = whole.classifier(best.kernel, best.c, calibrations[everything], fitting)
    probabilities[~training] = classifier.probabilities(samples.features(training)[~training])
    return Tuned(classifier, [validation.outcome(point) for point in coarse], probabilities)


class CrossValidation:
    """Keeps every fit: leaving out folds j and k serves the inner search of both j and k."""

    def __init__(self, samples: Samples, fold_of_row: Ints) -> None:
        self._samples, self._fold_of_row = samples, fold_of_row
        self.folds: list[int] = np.unique(fold_of_row[fold_of_row != NO_FOLD]).tolist()
        self._fits: dict[tuple[Folds, Point], _Fit] = {}
        self._rows = lru_cache(None)(lambda folds: np.isin(fold_of_row, list(folds)))

    def _training_rows(self, without: Folds) -> Mask:
        return ~self._rows(without | {NO_FOLD})

    def _inner(self, outer: Folds) -> list[int]:
        return [fold for fold in self.folds if fold not in outer]

    def run(
        self,
        wanted: Iterable[tuple[Sequence[Point], Folds]],
        progress: Progress = silent,
        singly: bool = False,
    ) -> None:
        """Make the fits that cross-validate some points without some outer folds.

        The Cs of a kernel are solved as one path, unless `singly`.
        """
        paths: dict[tuple[Folds, Kernel, float], set[float]] = defaultdict(set)
        for points, outer in wanted:
            for left_out in (outer | {fold} for fold in self._inner(outer)):
                for point in points:
                    if (left_out, point) not in self._fits:
                        paths[left_out, point.kernel, point.c if singly else 0].add(point.c)
        parts = lru_cache(4)(lambda out: TrainingPart(self._samples, self._training_rows(out)))
        cancelled = threading.Event()

        def checkpoint() -> None:
            if cancelled.is_set():
                raise InterruptedError

        def fit(job: tuple[Folds, Kernel, float]) -> None:
            (left_out, kernel, _), cs = job, sorted(paths[job])
            training = parts(left_out)
            across = kernel(training.scaled[self._rows(left_out)], training.vectors)
            for c, machines in zip(cs, training.fit(kernel, cs, checkpoint), strict=True):
                self._fits[left_out, Point(kernel, c)] = _Fit(
                    across @ machines.coefficients + machines.intercepts,
                    int(machines.support.sum()),
                    machines.converged,
                )

        from threadpoolctl import threadpool_limits

        with threadpool_limits(1):  # The cores are already busy with one fit each.
            in_threads(fit, list(paths), progress, "Searching SVM parameters", cancelled)

    def decisions(self, point: Point, outer: Folds) -> Floats:
        """Held-out decisions for the rows outside `outer`."""
        pairs = self._samples.n_classes * (self._samples.n_classes - 1) // 2
        decisions = np.zeros((len(self._fold_of_row), pairs))
        for fold in self._inner(outer):
            decisions[self._rows(outer | {fold})] = self._fits[outer | {fold}, point].decisions
        return decisions

    def outcome(self, point: Point, outer: Folds = frozenset()) -> Outcome:
        samples = self._samples
        rows = self._training_rows(outer) & (samples.classes >= 0)
        right = vote(self.decisions(point, outer)[rows], samples.n_classes) == samples.classes[rows]
        fits = [self._fits[outer | {fold}, point] for fold in self._inner(outer)]
        return Outcome(
            point,
            round(float(right @ samples.balanced(rows) / max(len(right), 1)), 12),
            sum(fit.support_vectors for fit in fits) / len(fits),
            all(fit.converged for fit in fits),
        )

    def best(self, points: Sequence[Point], outer: Folds = frozenset()) -> Point:
        """The most accurate that converged; ties go to fewer support vectors, then smaller C."""
        outcomes = [o for point in points if (o := self.outcome(point, outer)).converged]
        if not outcomes:
            raise not_converged()
        return min(outcomes, key=lambda o: (-o.accuracy, o.support_vectors, o.point.c)).point

    def calibration(self, point: Point, outer: Folds) -> Floats:
        return calibrate(self._samples, self.decisions(point, outer), self._training_rows(outer))
