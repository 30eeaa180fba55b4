"""Two-class SVMs for a rising series of C, by scikit-learn's solver."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from EmphysemaSVMLib.arrays import Floats, Mask

MAX_ITERATIONS = 300_000

# Solution.converged carries this instead. catch_warnings() is not safe across threads.
warnings.filterwarnings("ignore", "Solver terminated early", ConvergenceWarning)


@dataclass(frozen=True)
class Solution:
    """The decision is `kernel @ coefficients + intercept`, positive for the positive class."""

    coefficients: Floats
    """One per sample; zero unless it is a support vector."""
    intercept: float
    converged: bool


def solve_path(
    gram: Floats,
    positive: Mask,
    costs: Sequence[Floats],
    checkpoint: Callable[[], None] = lambda: None,
) -> list[Solution]:
    """One solution for each vector of per-sample costs, none of which may fall along the series.

    `checkpoint` is called between fits, and may raise to cancel.
    """
    solutions: list[Solution] = []
    for previous, cost in zip([costs[0], *costs], costs, strict=False):
        checkpoint()
        if solutions and _is_final(solutions[-1], previous):
            solutions.append(solutions[-1])
            continue
        with config_context(assume_finite=True, skip_parameter_validation=True):
            svm = SVC(kernel="precomputed", max_iter=MAX_ITERATIONS).fit(gram, positive, cost)
        coefficients = np.zeros(len(gram))
        coefficients[svm.support_] = svm.dual_coef_[0]
        solutions.append(Solution(coefficients, float(svm.intercept_[0]), svm.fit_status_ == 0))
    return solutions


def _is_final(solution: Solution, cost: Floats) -> bool:
    """With no multiplier at its bound a larger C changes nothing; past a stall it only stalls."""
    return not solution.converged or bool((np.abs(solution.coefficients) < cost).all())
