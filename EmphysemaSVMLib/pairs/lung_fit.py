"""How well each lobe of one lung fits the second scan, and whether one of them is gone."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from EmphysemaSVMLib.anatomy.anatomy import Anatomy
from EmphysemaSVMLib.core.arrays import Array, Mask
from EmphysemaSVMLib.core.scan import Scan
from EmphysemaSVMLib.pairs.aligning import Alignment, align, compared, in_view
from EmphysemaSVMLib.pairs.lattice import determinants, jacobians, mapped
from EmphysemaSVMLib.pairs.lung_images import LungImage

GOOD_MATCH, CHANCE_MATCH = 0.4, 0.3
"""The lungs of different patients can be bent to a match of about 0.2."""
_LEAST_IN_VIEW = 0.5
_LEFT_OF_A_LOBE = 1 / 3
_AS_GOOD = 0.01


@dataclass(frozen=True)
class LungFit:
    alignment: Alignment
    matches: dict[int, float | None]
    """For each part, the correlation of the two scans' vessels. None if it is out of view."""
    shares: dict[int, float]
    """Each part's share of the lung in the first scan."""
    unexplained: float
    """The share of the second scan's lung that no part lands on."""
    gone: int = 0

    @property
    def poor(self) -> list[int]:
        return [k for k, match in self.matches.items() if match is not None and match < GOOD_MATCH]

    def mean_match(self, without: int) -> float:
        known = {
            k: match for k, match in self.matches.items() if match is not None and k != without
        }
        return (
            float(np.average([*known.values()], weights=[self.shares[k] for k in known]))
            if known
            else 0
        )


class LungPair:
    def __init__(
        self, scans: tuple[Scan, Scan], anatomies: tuple[Anatomy, Anatomy], parts: Array, side: int
    ) -> None:
        """`parts` numbers the first scan's lobes, or its lungs if it has none."""
        spacings_mm = np.max([scan.grid.spacing_mm for scan in scans], axis=0)
        self._step_mm = float(max(2, 0.4 * spacings_mm[0], 0.8 * spacings_mm[1:].max()))
        self._scan, self._thickness_mm = scans[0], spacings_mm[0]
        own, other = (each.sides[:, ::2, ::2] == side for each in anatomies)
        self._lung, self._parts = own, parts[:, ::2, ::2] * own
        self._second = LungImage(scans[1], other, self._step_mm, self._thickness_mm)

    def fit(self) -> LungFit:
        return self._fit(self._lung)

    def without_a_lobe(self, whole: LungFit) -> LungFit:
        """The fit of the other lobes alone, if they fill the second scan's lung and fit it well."""
        for lobe in sorted(whole.poor, key=lambda lobe: whole.matches[lobe] or 0):
            if len(whole.matches) == 1:
                break
            rest = self._fit(self._lung & (self._parts != lobe))
            if (
                not rest.poor
                and rest.unexplained < _LEFT_OF_A_LOBE * whole.shares[lobe]
                and rest.mean_match(lobe) > whole.mean_match(lobe) - _AS_GOOD
            ):
                return replace(rest, gone=lobe)
        return whole

    def _fit(self, lung: Mask) -> LungFit:
        first, second = LungImage(self._scan, lung, self._step_mm, self._thickness_mm), self._second
        alignment = align(first, second)
        one, other, places_mm = compared(alignment, first, second)
        steps_mm = np.multiply(self._scan.grid.spacing_mm, (1, 2, 2))
        index = [
            np.rint(at / mm).astype(int).clip(0, n - 1)
            for at, mm, n in zip(one.lattice.axes_mm, steps_mm, lung.shape, strict=True)
        ]
        parts = (self._parts * lung)[np.ix_(*index)]
        seen = in_view(second, places_mm).reshape(parts.shape)

        def total(values: Array) -> Mapping[int, float]:
            return dict(enumerate(np.bincount(parts.ravel(), (values * seen).ravel()).tolist()))

        sizes = {k: n for k, n in enumerate(np.bincount(parts.ravel()).tolist()) if k and n}
        in_sight, both = total(seen), total(one.pattern * other.pattern)
        firsts, seconds = total(one.pattern**2), total(other.pattern**2)
        matches = {
            k: round(both[k] / (firsts[k] * seconds[k] + 1e-9) ** 0.5, 3)
            if in_sight[k] > _LEAST_IN_VIEW * n
            else None
            for k, n in sizes.items()
        }
        growth = determinants(jacobians(alignment.places_mm, alignment.nodes.step_mm))
        growth = mapped(growth, alignment.nodes.linear_to(one.lattice.axes_mm))
        landed = (growth * (other.inside > 0.5) * (one.inside > 0.5)).sum()
        unexplained = 1 - landed / np.count_nonzero(second.level(self._step_mm).inside > 0.5)
        shares = {k: n / sum(sizes.values()) for k, n in sizes.items()}
        return LungFit(alignment, matches, shares, float(unexplained))
