"""The parameter values that a search tries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from EmphysemaSVMLib.svm.kernels import PARAMETERS, Kernel

# The fine search covers the continuous parameters, except δ, which only rescales γ and C.
_REFINED = ("c", "sigma", "gamma")


@dataclass(frozen=True)
class Point:
    kernel: Kernel
    c: float

    def value(self, name: str) -> float:
        return self.c if name == "c" else getattr(self.kernel, name)


@dataclass(frozen=True)
class ParameterGrid:
    kernel: str
    values: Mapping[str, Sequence[float]]
    """The values of "c" and of each kernel parameter. A single value is not searched."""
    fine: bool = False

    def points(self) -> list[Point]:
        names = PARAMETERS[self.kernel]
        return [
            Point(Kernel(self.kernel, **dict(zip(names, chosen, strict=True))), c)  # type: ignore[arg-type]
            for *chosen, c in product(*(self.values[name] for name in (*names, "c")))
        ]

    def around(self, best: Point) -> "ParameterGrid":
        """The paper's second stage: steps of 0.25 in the exponent, up to half a doubling away."""
        values = {name: [best.value(name)] for name in ("c", *PARAMETERS[self.kernel])}
        for name in values:
            if self.fine and name in _REFINED and len(self.values[name]) > 1:
                centre = round(4 * np.log2(best.value(name))) / 4
                values[name] = powers(centre - 0.5, centre + 0.5, 0.25)
        return ParameterGrid(self.kernel, values)

    def middle(self) -> "ParameterGrid":
        """The one point to use when there is too little data to search."""
        return ParameterGrid(self.kernel, {k: [v[len(v) // 2]] for k, v in self.values.items()})


def powers(first: float, last: float, step: float) -> list[float]:
    return [2.0 ** float(exponent) for exponent in np.arange(first, last + step / 2, step)]


def paper_grid(kernel: str, c_step: float = 0.5) -> ParameterGrid:
    """41 values of C by 19 of σ. The polynomial's axes are ours: the paper fixed them."""
    values: dict[str, Sequence[float]] = {
        "c": powers(-5, 15, c_step),
        "sigma": powers(-2, 7, 0.5),
        "gamma": powers(-9, 0, 3),
        "delta": [0.0, 1.0],
        "degree": [2, 3],
    }
    return ParameterGrid(kernel, values, fine=True)


def quick_grid(kernel: str, n_features: int) -> ParameterGrid:
    """A small grid for scaled features, which lie about √n_features from their mean."""
    width = round(np.log2(n_features)) / 2
    values: dict[str, Sequence[float]] = {
        "c": powers(-5, 1, 2) if kernel == "linear" else powers(-1, 5, 2),
        "sigma": powers(width - 0.5, width + 1.5, 1),
        "gamma": powers(-2 * width - 3, -2 * width - 1, 2),
        "delta": [1.0],
        "degree": [2, 3],
    }
    return ParameterGrid(kernel, values)
