"""Fitting an SVM to one part of the samples. Nothing outside that part has any influence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from EmphysemaSVMLib.core.arrays import Floats, Ints, Mask
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.svm.classifier import Classifier, class_pairs
from EmphysemaSVMLib.svm.grids import powers
from EmphysemaSVMLib.svm.kernels import Kernel
from EmphysemaSVMLib.svm.solver import MAX_ITERATIONS, Solution, solve_path

# A search can drop a slow point. The final fit cannot, and has more rows than the folds had.
_FINAL_ITERATIONS = 20 * MAX_ITERATIONS


@dataclass(frozen=True)
class Samples:
    features: Callable[[Mask], Floats]
    """The features of all rows, given the training rows on which to fit the grey levels."""
    classes: Ints
    """Each row's class, or -1 for a row that is predicted but never learnt from."""
    n_classes: int
    weights: Floats
    class_shares: tuple[float, ...] | None = None
    """How much each class counts in total. None leaves that to the number of its rows."""
    base: Classifier | None = None
    """An SVM to refine: its support vectors join every fit, at their own costs."""

    def balanced(self, rows: Mask) -> Floats:
        """The weights of `rows`, with a mean of one."""
        classes, weights = self.classes[rows], self.weights[rows]
        if self.class_shares:
            totals = np.bincount(classes, weights, self.n_classes)
            weights = weights * np.array(self.class_shares)[classes] / totals[classes]
        return weights / weights.mean() if len(weights) else weights


@dataclass(frozen=True)
class Machines:
    """The machines of all class pairs, at one C."""

    coefficients: Floats
    intercepts: Floats
    converged: bool

    @property
    def support(self) -> Mask:
        return np.asarray(self.coefficients.any(axis=1))


class TrainingPart:
    def __init__(self, samples: Samples, rows: Mask) -> None:
        features = samples.features(rows)
        rows = rows & (samples.classes >= 0)
        base, self._n_classes = samples.base, samples.n_classes
        self._mean = base.mean if base else features[rows].mean(axis=0)
        self._scale = base.scale if base else _spread(features[rows])
        self.scaled = (features - self._mean) / self._scale
        """Every row of the samples, on this part's scale."""
        self.vectors, self._classes = self.scaled[rows], samples.classes[rows]
        self._weights, self._base_costs = samples.balanced(rows), np.empty(0)
        if base:
            self.vectors = np.concatenate([self.vectors, base.support_vectors])
            self._classes = np.concatenate([self._classes, base.support_classes])
            self._base_costs = np.asarray(base.support_costs, float)

    def _costs(self, c: float) -> Floats:
        return np.concatenate([c * self._weights, self._base_costs])

    def fit(
        self,
        kernel: Kernel,
        cs: Sequence[float],
        checkpoint: Callable[[], None] = lambda: None,
        max_iterations: int = MAX_ITERATIONS,
    ) -> list[Machines]:
        """The fitted machines for each of the ascending `cs`."""
        pairs = class_pairs(self._n_classes)
        coefficients = np.zeros((len(cs), len(self.vectors), len(pairs)))
        intercepts, converged = np.zeros((len(cs), len(pairs))), np.ones(len(cs), bool)
        for pair, (first, second) in enumerate(pairs):
            rows = np.isin(self._classes, (first, second))
            positive, vectors = self._classes[rows] == second, self.vectors[rows]
            if positive.all() or not positive.any():  # A rare class can be wholly held out.
                path = [Solution(np.zeros(len(vectors)), 2.0 * positive.any() - 1, True)] * len(cs)
            else:
                costs = [self._costs(c)[rows] for c in cs]
                gram = kernel(vectors, vectors)
                path = solve_path(gram, positive, costs, checkpoint, max_iterations)
            coefficients[:, rows, pair] = [solution.coefficients for solution in path]
            intercepts[:, pair] = [solution.intercept for solution in path]
            converged &= [solution.converged for solution in path]
        return list(map(Machines, coefficients, intercepts, converged.tolist()))

    def classifier(
        self,
        kernel: Kernel,
        c: float,
        calibration: Floats,
        checkpoint: Callable[[], None] = lambda: None,
    ) -> Classifier:
        (machines,) = self.fit(kernel, [c], checkpoint)
        if not machines.converged:  # A path of rising C can converge where a cold start cannot.
            cs = [c * factor for factor in powers(-10, 0, 0.5)]
            machines = self.fit(kernel, cs, checkpoint, _FINAL_ITERATIONS)[-1]
        if not machines.converged:
            raise not_converged()
        support = machines.support
        return Classifier(
            kernel=kernel,
            c=c,
            mean=self._mean,
            scale=self._scale,
            support_vectors=self.vectors[support],
            support_classes=self._classes[support].astype(np.int64),
            support_costs=self._costs(c)[support],
            coefficients=machines.coefficients[support],
            intercepts=machines.intercepts,
            calibration=calibration,
        )


def calibrate(samples: Samples, decisions: Floats, rows: Mask) -> Floats:
    """Fit `Classifier.calibration` to the held-out decisions of `rows`."""
    from sklearn.linear_model import LogisticRegression

    if samples.base:
        return samples.base.calibration  # A few painted regions must not shift the whole scan.
    rows = rows & (samples.classes >= 0)
    # One made-up sample per class, at its margins, covers a class that these rows lack.
    pairs, classes = np.array(class_pairs(samples.n_classes)), np.arange(samples.n_classes)
    margins = 1.0 * (classes[:, None] == pairs[:, 1]) - (classes[:, None] == pairs[:, 0])
    regression = LogisticRegression(max_iter=1000).fit(
        np.concatenate([decisions[rows], margins]),
        np.concatenate([samples.classes[rows], classes]),
        np.concatenate([samples.balanced(rows), np.ones(len(classes))]),
    )
    columns = np.vstack([regression.coef_.T, regression.intercept_])
    return np.hstack([np.zeros_like(columns), columns]) if samples.n_classes == 2 else columns


def not_converged() -> EmphysemaSVMError:
    return EmphysemaSVMError(
        "The SVM did not converge with these parameters. Lower C, γ or the degree."
    )


def _spread(features: Floats) -> Floats:
    deviation = features.std(axis=0)
    return np.where(deviation > 1e-9, deviation, 1.0)
