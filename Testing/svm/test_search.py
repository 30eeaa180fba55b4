from dataclasses import replace

import numpy as np
import pytest

from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.svm import fitting
from EmphysemaSVMLib.svm.fitting import Samples, TrainingPart
from EmphysemaSVMLib.svm.grids import ParameterGrid, Point, powers
from EmphysemaSVMLib.svm.kernels import Kernel
from EmphysemaSVMLib.svm.search import NO_FOLD, CrossValidation, Outcome, tune
from EmphysemaSVMLib.svm.solver import solve_path
from Testing.Benchmarks import search_speed

N = 200
FOLDS = np.arange(N) % 4
GRID = ParameterGrid("rbf", {"c": powers(-3, 7, 2), "sigma": [1.0, 2.0, 4.0]}, fine=True)


def data(separation=1.0):
    rng = np.random.default_rng(0)
    y = rng.permutation(N) % 2
    return (rng.normal(size=(N, 4)) + separation * y[:, None]) * [1, 10, 100, 0.1], y


def samples(x, y):
    return Samples(lambda rows: x, y, 2, np.ones(N))


def stall_above(limit, monkeypatch):
    def stalling(gram, positive, costs, *rest):
        path = zip(solve_path(gram, positive, costs, *rest), costs, strict=True)
        return [replace(solution, converged=cost.max() <= limit) for solution, cost in path]

    monkeypatch.setattr(fitting, "solve_path", stalling)


def test_the_surface_equals_that_of_grid_search_cv(monkeypatch):
    monkeypatch.setattr(search_speed, "thread_count", lambda: 1)
    problem = *data(), FOLDS, GRID.points()
    np.testing.assert_allclose(
        search_speed.our_surface(*problem), search_speed.their_surface(*problem), atol=1e-9
    )


def test_ties_go_to_fewer_support_vectors_then_smaller_c(monkeypatch):
    table = {1: (0.8, 5), 2: (0.9, 30), 8: (0.9, 20), 4: (0.9, 20)}
    validation = CrossValidation(samples(*data()), FOLDS)
    monkeypatch.setattr(validation, "outcome", lambda p, outer: Outcome(p, *table[p.c], True))
    assert validation.best([Point(Kernel("linear"), c) for c in table]).c == 4


def test_a_point_that_did_not_converge_is_never_chosen(monkeypatch):
    grid = ParameterGrid("rbf", {"c": [1e-3, 1.0], "sigma": [0.7]})
    assert tune(samples(*data()), FOLDS, grid, False).classifier.c == 1
    stall_above(0.5, monkeypatch)
    tuned = tune(samples(*data()), FOLDS, grid, False)
    assert tuned.classifier.c == 1e-3
    assert [outcome.converged for outcome in tuned.outcomes] == [True, False]


def test_it_is_an_error_if_nothing_converges(monkeypatch):
    stall_above(0, monkeypatch)
    with pytest.raises(EmphysemaSVMError, match="did not converge"):
        tune(samples(*data()), FOLDS, GRID, False)


@pytest.mark.filterwarnings("ignore:Solver terminated early")
def test_the_final_fit_outlasts_a_fit_of_the_search():
    whole, kernel = TrainingPart(samples(*data(0.3)), np.ones(N, bool)), Kernel("linear")
    assert not whole.fit(kernel, [2**14])[0].converged
    assert whole.classifier(kernel, 2**14, np.zeros((2, 2))).c == 2**14


@pytest.mark.parametrize("when", ["Searching SVM parameters", "Fitting the model"])
def test_raising_from_progress_cancels(when):
    def progress(fraction, step):
        if step == when:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tune(samples(*data()), FOLDS, GRID, False, progress)


def test_nested_tuning_scores_noise_near_chance():
    x, y = data(separation=0)
    predicted = tune(samples(x, y), FOLDS, GRID, True).probabilities.argmax(axis=1)
    assert (predicted == y).mean() == pytest.approx(0.5, abs=0.1)


def test_a_fold_is_predicted_without_its_labels():
    x, y = data()
    fold = FOLDS == 1
    honest, flipped = (tune(samples(x, v), FOLDS, GRID, True) for v in (y, y ^ fold))
    np.testing.assert_allclose(flipped.probabilities[fold], honest.probabilities[fold], atol=1e-9)
    assert not np.allclose(flipped.probabilities[~fold], honest.probabilities[~fold], atol=0.01)


def test_scaling_is_fitted_inside_the_training_part():
    x, y = data()
    training = FOLDS != 0
    x[~training] += 1000
    scaled = TrainingPart(samples(x, y), training).scaled[training]
    np.testing.assert_allclose(scaled.mean(axis=0), 0, atol=1e-9)
    np.testing.assert_allclose(scaled.std(axis=0), 1)
    tuned = tune(samples(x, y), np.where(training, FOLDS, NO_FOLD), GRID, False)
    np.testing.assert_allclose(tuned.classifier.mean, x[training].mean(axis=0))
