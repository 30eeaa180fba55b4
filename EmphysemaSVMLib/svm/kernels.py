"""The three SVM kernels, in the paper's notation."""

from dataclasses import dataclass

import numpy as np

from EmphysemaSVMLib.arrays import Floats
from EmphysemaSVMLib.errors import EmphysemaSVMError, require_within

PARAMETERS = {"linear": (), "rbf": ("sigma",), "polynomial": ("gamma", "delta", "degree")}


@dataclass(frozen=True)
class Kernel:
    """Linear x·y, RBF exp(-|x-y|² / 2σ²) or polynomial (γ x·y + δ)^degree."""

    name: str
    sigma: float = 1.0
    gamma: float = 1.0
    delta: float = 1.0
    degree: int = 3

    def __post_init__(self) -> None:
        if self.name not in PARAMETERS:
            raise EmphysemaSVMError(f"Choose the SVM kernel from {', '.join(PARAMETERS)}.")
        require_within("σ", self.sigma, 1e-6, 1e6)
        require_within("γ", self.gamma, 1e-6, 1e3)
        require_within("δ", self.delta, 0, 1e3)
        require_within("The degree", self.degree, 1, 8, whole=True)

    @property
    def parameters(self) -> dict[str, float]:
        """Only those that this kernel uses."""
        return {name: getattr(self, name) for name in PARAMETERS[self.name]}

    def __call__(self, x: Floats, y: Floats) -> Floats:
        """The kernel between each row of `x` and each row of `y`."""
        if self.name == "rbf":
            # Two more columns make the whole exponent one matrix product.
            x, y = x / self.sigma, y / self.sigma
            left = np.column_stack([x, -0.5 * (x * x).sum(axis=1), np.ones(len(x))])
            right = np.column_stack([y, np.ones(len(y)), -0.5 * (y * y).sum(axis=1)])
            exponent = left @ right.T
            return np.exp(exponent, out=exponent)
        products = x @ y.T
        if self.name == "linear":
            return products
        base = self.gamma * products + self.delta
        result = base.copy()
        for _ in range(self.degree - 1):  # many times quicker than pow
            result *= base
        return result
