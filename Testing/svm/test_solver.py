import numpy as np
import pytest
from sklearn.svm import SVC

from EmphysemaSVMLib.svm import solver
from EmphysemaSVMLib.svm.grids import powers
from EmphysemaSVMLib.svm.kernels import Kernel
from EmphysemaSVMLib.svm.solver import solve_path

N = 200
CS = powers(-5, 6, 0.5)
KERNELS = [Kernel("rbf", 0.5), Kernel("rbf", 4), Kernel("linear"), Kernel("polynomial", gamma=0.1)]


def problem(kernel):
    rng = np.random.default_rng(0)
    positive = rng.random(N) < 0.65
    x = rng.normal(size=(N, 4)) + positive[:, None]
    return kernel(x, x), positive


def assert_optimal(solution, gram, positive, cost):
    svm = SVC(kernel="precomputed", tol=1e-6).fit(gram, positive, cost)
    ours = gram @ solution.coefficients + solution.intercept
    alphas = np.where(positive, 1, -1) * solution.coefficients
    assert solution.converged
    assert (alphas >= 0).all() and (alphas <= cost * (1 + 1e-9)).all()
    assert solution.coefficients.sum() == pytest.approx(0, abs=1e-6)
    np.testing.assert_allclose(ours, svm.decision_function(gram), atol=0.01, rtol=0.01)


@pytest.mark.parametrize("kernel", KERNELS, ids=["narrow", "wide", "linear", "polynomial"])
@pytest.mark.parametrize("kind", ["equal", "unequal", "partly fixed"])
def test_agrees_with_svc_at_every_c(kernel, kind):
    gram, positive = problem(kernel)
    weights = np.ones(N) if kind == "equal" else np.random.default_rng(1).uniform(0.2, 2, N)
    fixed = np.arange(N) < (60 if kind == "partly fixed" else 0)
    costs = [np.where(fixed, weights, c * weights) for c in CS]
    for solution, cost in zip(solve_path(gram, positive, costs), costs, strict=True):
        assert_optimal(solution, gram, positive, cost)


def test_a_wrong_working_set_is_repaired(monkeypatch):
    monkeypatch.setattr(solver, "_may_cross", lambda gaps, moves: np.zeros(N, bool))
    gram, positive = problem(Kernel("rbf", 2))
    costs = [np.full(N, c) for c in CS]
    for solution, cost in zip(solve_path(gram, positive, costs), costs, strict=True):
        assert_optimal(solution, gram, positive, cost)


def test_a_large_problem_reaches_a_single_high_c(monkeypatch):
    monkeypatch.setattr(solver, "_MANY_ROWS", N // 2)
    gram, positive = problem(Kernel("rbf", 4))
    (solution,) = solve_path(gram, positive, [np.full(N, 1000.0)])
    assert_optimal(solution, gram, positive, np.full(N, 1000.0))


@pytest.mark.filterwarnings("ignore:Solver terminated early")
def test_a_stall_is_reported_from_there_on():
    costs = [np.full(N, c) for c in powers(-5, 15, 1)]
    path = solve_path(*problem(Kernel("linear")), costs, max_iterations=2000)
    converged = [solution.converged for solution in path]
    assert converged[0] and not converged[-1]
    assert converged == sorted(converged, reverse=True)


def test_a_kernel_beyond_single_precision_does_not_converge():
    gram, positive = problem(Kernel("polynomial", gamma=1000, degree=8))
    assert not solve_path(gram * 1e6, positive, [np.ones(N)])[0].converged


def test_raising_from_the_checkpoint_cancels():
    def checkpoint():
        raise InterruptedError

    with pytest.raises(InterruptedError):
        solve_path(*problem(Kernel("linear")), [np.ones(N)], checkpoint)
