"""The three SVM kernels, in the paper's notation."""

from dataclasses import dataclass

import numpy as np

from EmphysemaSVMLib.core.arrays import Floats
from EmphysemaSVMLib.core.errors import EmphysemaSVMError, require_within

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
        if not isinstance(self.name, str) or self.name not in PARAMETERS:
            raise EmphysemaSVMError(f"Choose the SVM kernel from {', '.join(PARAMETERS)}.")
        checked = {
            "sigma": require_within("σ", self.sigma, 1e-6, 1e6),
            "gamma": require_within("γ", self.gamma, 1e-6, 1e3),
            "delta": require_within("δ", self.delta, 0, 1e3),
            "degree": require_within("The degree", self.degree, 1, 8, whole=True),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @property
    def parameters(self) -> dict[str, float]:
        """The parameters that this kernel uses."""
        return {name: getattr(self, name) for name in PARAMETERS[self.name]}

    def __call__(self, x: Floats, y: Floats) -> Floats:
        """The kernel between each row of `x` and each row of `y`."""
        return self.of_products(self.left(x) @ self.right(y).T)

    # Each kernel is a function of one dot product, once a column or two is added to each side.

    def left(self, x: Floats) -> Floats:
        if self.name == "rbf":
            return np.column_stack([x, np.ones(len(x)), -0.5 * np.vecdot(x, x)]) / self.sigma**2
        if self.name == "polynomial":
            return np.column_stack([self.gamma * x, np.full(len(x), self.delta)])
        return x

    def right(self, y: Floats) -> Floats:
        if self.name == "rbf":
            return np.column_stack([y, -0.5 * np.vecdot(y, y), np.ones(len(y))])
        return np.column_stack([y, np.ones(len(y))]) if self.name == "polynomial" else y

    def of_products(self, products: Floats) -> Floats:
        """The kernel's values from the products of `left` and `right`, which it may overwrite."""
        if self.name == "rbf":
            return np.exp(products, out=products)
        result = products
        # Repeated multiplication is quicker than a power.
        for _ in range(self.degree - 1 if self.name == "polynomial" else 0):
            result = result * products
        return result
