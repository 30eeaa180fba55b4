"""A fitted SVM as plain arrays, evaluated with NumPy."""

from dataclasses import dataclass, fields
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from EmphysemaSVMLib.core.arrays import Array, Floats, Ints
from EmphysemaSVMLib.svm.kernels import Kernel

_TILES_PER_BLOCK = 96
# OpenBLAS uses one thread for a product of up to this many multiplications.
_SINGLE_THREADED_PRODUCT = 2**18


def class_pairs(n_classes: int) -> list[tuple[int, int]]:
    """One machine tells each pair apart; its decision is positive for the second class."""
    return list(combinations(range(n_classes), 2))


def vote(decisions: Floats, n_classes: int) -> Ints:
    """The class that wins the most pairs, as in LIBSVM."""
    votes = np.zeros((len(decisions), n_classes), np.int32)
    for decision, (first, second) in zip(decisions.T, class_pairs(n_classes), strict=True):
        votes[:, first] += decision <= 0
        votes[:, second] += decision > 0
    return votes.argmax(axis=1)


def calibrated(decisions: Floats, calibration: Floats) -> Floats:
    """Class probabilities: a softmax of the decisions. With two classes this is Platt scaling."""
    scores = decisions @ calibration[:-1] + calibration[-1]
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Classifier:
    kernel: Kernel
    c: float
    mean: Floats
    """The mean that is subtracted from each feature."""
    scale: Floats
    """The spread that each feature is divided by."""
    support_vectors: Floats
    """The scaled support vectors, as (vector, feature)."""
    support_classes: Ints
    """The class of each support vector."""
    support_costs: Floats
    """C times each support vector's weight. Refining a model needs these and the classes."""
    coefficients: Floats
    """Each support vector's weight in each class pair's decision, as (vector, pair)."""
    intercepts: Floats
    """The intercept of each class pair's decision."""
    calibration: Floats
    """Maps decisions to class scores, as (pair + 1, class). The last row holds offsets."""
    refinement: "Classifier | None" = None
    """An RBF machine around what a user painted, which is added to the decisions."""

    def __post_init__(self) -> None:
        vectors, features = self.support_vectors.shape
        pairs = self.n_classes * (self.n_classes - 1) // 2
        if not (
            vectors and pairs
            and self.mean.shape == self.scale.shape == (features,)
            and self.support_classes.shape == self.support_costs.shape == (vectors,)
            and self.coefficients.shape == (vectors, pairs)
            and self.intercepts.shape == (pairs,)
            and self.calibration.shape == (pairs + 1, self.n_classes)
            and np.isin(self.support_classes, np.arange(self.n_classes)).all()
            and self.support_classes.dtype.kind == "i"
            and np.min([self.c, self.scale.min(), self.support_costs.min()]) > 0
            and (not self.refinement or self.refinement.calibration.shape == self.calibration.shape)
            and (not self.refinement or self.refinement.kernel.name == "rbf")
        ):  # fmt: skip
            raise ValueError("the SVM's arrays do not fit together")

    @property
    def n_classes(self) -> int:
        return self.calibration.shape[1]

    def decisions(self, features: Floats) -> Floats:
        """Decisions as (tile, pair). A refinement that needs further columns is skipped."""
        wanted = len(self.mean)
        own: Floats = np.zeros((len(features), len(self.intercepts)))
        if features.shape[1] >= wanted:
            own = self._own_decisions(features[:, :wanted])
        return own + self.refinement.decisions(features) if self.refinement else own

    def _own_decisions(self, features: Floats) -> Floats:
        scaled = (features - self.mean) / self.scale
        if self.kernel.name == "linear":
            return scaled @ (self.support_vectors.T @ self.coefficients) + self.intercepts
        left, (right, coefficients) = self.kernel.left(scaled), self._stacks
        sums = [
            (self.kernel.of_products(left[at : at + _TILES_PER_BLOCK] @ right) @ coefficients).sum(
                0
            )
            for at in range(0, max(len(left), 1), _TILES_PER_BLOCK)
        ]
        return np.concatenate(sums) + self.intercepts

    @cached_property
    def _stacks(self) -> tuple[Floats, Floats]:
        """The support vectors and their coefficients, padded with zeros into equal stacks.

        Products this small keep BLAS from starting threads that would fight with our own.
        """
        right = self.kernel.right(self.support_vectors)
        size = max(_SINGLE_THREADED_PRODUCT // (_TILES_PER_BLOCK * right.shape[1]), 1)
        vectors, coefficients = (
            np.pad(array, ((0, -len(right) % size), (0, 0))).reshape(-1, size, array.shape[1])
            for array in (right, self.coefficients)
        )
        return vectors.mT.copy(), coefficients

    def probabilities(self, features: Floats) -> Floats:
        """The probability of each class, as (tile, class)."""
        return calibrated(self.decisions(features), self.calibration)

    def log_odds(self, features: Floats) -> Floats:
        """Each tile's log odds for the second of two classes."""
        first, second = (self.decisions(features) @ self.calibration[:-1] + self.calibration[-1]).T
        return second - first

    @property
    def parameters(self) -> dict[str, Any]:
        return {"kernel": self.kernel.name, "C": self.c, **self.kernel.parameters}

    @property
    def arrays(self) -> dict[str, Array]:
        return {field.name: getattr(self, field.name) for field in fields(self)[2:-1]}

    @classmethod
    def restore(cls, parameters: dict[str, Any], arrays: dict[str, Array]) -> "Classifier":
        """The inverse of `parameters` and `arrays`."""
        rest = dict(parameters)
        c, name = float(rest.pop("C")), rest.pop("kernel")
        return cls(Kernel(name, **rest), c, **arrays)  # type: ignore[arg-type]
