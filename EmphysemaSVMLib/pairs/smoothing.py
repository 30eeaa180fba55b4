"""The smoothest field that agrees with what each of its nodes has seen."""

import numpy as np
from scipy import fft

from EmphysemaSVMLib.core.arrays import Floats
from EmphysemaSVMLib.pairs.lattice import Lattice, mapped

_ROUNDS = 6


class Bending:
    """A cost for a field's curvature. Cosines are its eigenvectors, so it is quick to undo."""

    def __init__(self, nodes: Lattice, stiffness: float) -> None:
        self._to = [fft.dct(np.eye(n, dtype=np.float32), axis=0, norm="ortho") for n in nodes.shape]
        self._back = [own.T for own in self._to]
        waves = np.ix_(*(2 - 2 * np.cos(np.pi * np.arange(n) / n) for n in nodes.shape))
        self._costs = np.asarray(stiffness * (sum(waves) / nodes.step_mm**2) ** 2, np.float32)

    def step(self, field: Floats, weights: Floats, forces: Floats) -> Floats:
        """The d that minimises ½ d·weights·d − forces·d, plus the bending of field + d.

        `weights` has two axes first, and the others one. Conjugate gradients find it.
        """
        undo = 1 / (self._costs + np.float32(np.trace(weights).mean() / 3 + 1e-9))
        rest = mapped(forces, self._to) - self._costs * mapped(field, self._to)
        found, way, before = np.zeros_like(rest), np.zeros_like(rest), np.inf
        for _ in range(_ROUNDS):
            if not (size := float((rest * rest * undo).sum())):
                break
            way = rest * undo + np.float32(size / before) * way
            pushed = np.einsum("ij...,j...->i...", weights, mapped(way, self._back))
            pushed = mapped(pushed, self._to) + self._costs * way
            length = np.float32(size / (way * pushed).sum())
            found, rest, before = found + length * way, rest - length * pushed, size
        return mapped(found, self._back)
