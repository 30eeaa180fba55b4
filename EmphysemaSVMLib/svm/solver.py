"""Two-class SVMs for a rising series of C, by scikit-learn's solver.

From one C to the next, only samples near the margin change their role. SVC works on those, and
the optimality (KKT) conditions are checked on the rest, so the optimum is the whole problem's.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from EmphysemaSVMLib.core.arrays import Floats, Mask

MAX_ITERATIONS = 300_000
_TOLERANCE = 1e-3  # This is SVC's own tolerance.
_MANY_ROWS = 1000
_EASY_COST = 32  # Up to this cost, in units of the kernel's diagonal, a cold start is quick.
_MAX_KERNEL_VALUE = 1e36  # SVC keeps the kernel in single precision.


@dataclass(frozen=True)
class Solution:
    """The decision is `kernel @ coefficients + intercept`, positive for the positive class."""

    coefficients: Floats
    """One coefficient per sample, which is zero unless it is a support vector."""
    intercept: float
    converged: bool


@cache
def _svc() -> Any:
    """It is imported on first use, since detecting needs no scikit-learn."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import SVC

    # Solution.converged carries this instead. catch_warnings() is not safe across threads.
    warnings.filterwarnings("ignore", "Solver terminated early", ConvergenceWarning)
    return SVC


def solve_path(
    gram: Floats,
    positive: Mask,
    costs: Sequence[Floats],
    checkpoint: Callable[[], None] = lambda: None,
    max_iterations: int = MAX_ITERATIONS,
) -> list[Solution]:
    """One solution for each vector of per-sample costs, none of which may fall along the series.

    `checkpoint` is called between fits, and may raise to cancel.
    """
    if gram.diagonal().max() > _MAX_KERNEL_VALUE:
        return [Solution(np.zeros(len(gram)), 0.0, False)] * len(costs)
    series, signs = list(costs), np.where(positive, 1.0, -1.0)
    # A fit cannot be cancelled, so a large problem reaches a high C in short steps.
    while len(gram) > _MANY_ROWS and np.median(series[0] * gram.diagonal()) > _EASY_COST:
        series.insert(0, series[0] / 2)

    solutions: list[Solution] = []
    working, bound = np.ones(len(gram), bool), np.zeros(len(gram), bool)
    previous: Floats | None = None
    for cost in series:
        while True:
            checkpoint()
            solution = _solve(gram, signs, cost, working, bound & ~working, max_iterations)
            alphas = np.abs(solution.coefficients)
            bound = alphas > cost * (1 - 1e-9)
            # A sample's gap is how far it lies beyond the margin.
            gaps = signs * (gram @ solution.coefficients + solution.intercept) - 1
            wrong = ~working & np.where(gaps < 0, ~bound, alphas > 0) & (np.abs(gaps) > _TOLERANCE)
            if not (solution.converged and wrong.any()):
                break
            working |= wrong | (np.abs(gaps) < 0.05)
        solutions.append(solution)
        # With no multiplier at its bound a larger C changes nothing; past a stall it only stalls.
        if not (solution.converged and bound.any()):
            break
        if previous is not None:
            working = ((alphas > 0) & ~bound) | _may_cross(gaps, gaps - previous)
            # Copying most of the kernel would not pay, so all samples are then used.
            working |= working.mean() > 0.7
        previous = gaps
    solutions += solutions[-1:] * (len(series) - len(solutions))
    return solutions[-len(costs) :]


def _may_cross(gaps: Floats, moves: Floats) -> Mask:
    """The samples that may reach the margin next. A miss only costs another fit."""
    usual = np.abs(moves[np.abs(gaps) <= np.maximum(0.5, np.abs(gaps).min())]).mean()
    return np.abs(gaps + moves / 2) < np.abs(moves) + 4 * usual


def _solve(
    gram: Floats, signs: Floats, cost: Floats, working: Mask, merged: Mask, max_iterations: int
) -> Solution:
    """Optimise the `working` samples. The `merged` ones of a class act as one, at their mean."""
    from sklearn import config_context

    rows, sides = np.flatnonzero(working), np.unique(signs[merged])
    shares = cost * (merged & (signs == sides[:, None]))
    totals = shares.sum(axis=1)
    shares /= totals[:, None]
    small = gram if working.all() else gram.take(rows, 0).take(rows, 1)
    centre: Floats = np.zeros(len(rows))
    if merged.any():
        means = np.array([gram @ share for share in shares])
        small = np.block([[small, means[:, rows].T], [means[:, rows], means @ shares.T]])
        # The means' large costs magnify SVC's rounding, unless they lie close to the origin.
        centre = small[len(rows) :].mean(axis=0)
        centre -= centre[len(rows) :].mean() / 2
        small -= centre + centre[:, None]
    svm = _svc()(
        kernel=lambda matrix, _: matrix,  # This acts like "precomputed", without its checks.
        max_iter=max_iterations,
        # A small working set gains nothing from shrinking.
        shrinking=small is gram or len(rows) > _MANY_ROWS,
    )
    with config_context(skip_parameter_validation=True):
        svm.fit(small, np.append(signs[rows], sides) > 0, np.append(cost[rows], totals))
    found = np.zeros(len(small))
    found[svm.support_] = svm.dual_coef_[0]
    coefficients = found[len(rows) :] @ shares
    coefficients[rows] = found[: len(rows)]
    return Solution(coefficients, float(svm.intercept_[0] - centre @ found), svm.fit_status_ == 0)
