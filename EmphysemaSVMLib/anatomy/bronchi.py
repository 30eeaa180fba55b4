"""Naming the trachea and the main and lobar bronchi, by where each branch of the tree heads."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from EmphysemaSVMLib.core.arrays import Array, Floats, Ints

NAMES = (
    "trachea", "right_main", "left_main",
    "right_upper", "right_middle", "right_lower", "left_upper", "left_lower",
)  # fmt: skip
"""A lobar bronchus has its lobe's name, and so have all its branches."""
TRACHEA, RIGHT_MAIN, LEFT_MAIN, RIGHT_UPPER, RIGHT_MIDDLE, RIGHT_LOWER, LEFT_UPPER, LEFT_LOWER = (
    range(1, len(NAMES) + 1)
)

_LEAST_MM = 7.0  # A shorter branch is a bump in the wall.
_CARINA_WITHIN_MM = 30.0  # The carina lies at most this far from the midline.
_SHORTEST_LEFT_MAIN_MM = 22.0
# The right upper and middle bronchi branch off within these distances of the carina.
_UPPER_BEFORE_MM, _MIDDLE_BEFORE_MM = 35.0, 80.0


class Tree:
    """Rings along the airways. Each comes after its parent, and the first is atop the trachea."""

    def __init__(self, parents: Ints, places_mm: Floats, midline_mm: float) -> None:
        self.places_mm = places_mm
        """Each ring's place as (ring, axis), measured from the middle of the first voxel."""
        self._parents, self._midline_mm = parents, midline_mm
        self._children: list[list[int]] = [[] for _ in parents]
        self._reach_mm = np.zeros(len(parents))
        """The distance from each ring's parent to its furthest tip."""
        self._counts, sums = np.ones(len(parents)), places_mm.copy()
        for ring in reversed(np.flatnonzero(parents >= 0).tolist()):
            parent = parents[ring]
            self._reach_mm[ring] += np.linalg.norm(places_mm[ring] - places_mm[parent])
            self._reach_mm[parent] = max(self._reach_mm[parent], self._reach_mm[ring])
            self._counts[parent] += self._counts[ring]
            sums[parent] += sums[ring]
            if self._reach_mm[ring] > _LEAST_MM:
                self._children[parent].append(ring)
        self._middles_mm = sums / self._counts[:, None]

    @cached_property
    def names(self) -> Array:
        """For each ring, its place in `NAMES` counted from 1."""
        names = np.full(len(self._parents), TRACHEA, np.uint8)
        for ring, parent in enumerate(self._parents.tolist()):
            names[ring] = self._starts.get(ring, names[parent] if parent >= 0 else TRACHEA)
        return names

    @property
    def found(self) -> tuple[str, ...]:
        """The names of the bronchi found. Without a carina, not even the trachea is sure."""
        return tuple(NAMES[k - 1] for k in np.unique(self.names)) if self._starts else ()

    def main_lengths_mm(self) -> list[float | None]:
        """The distances from the carina to the first right and left forks, or None."""
        firsts = {name: ring for ring, name in self._starts.items()}
        forks = (self._forks(firsts[k]) if k in firsts else () for k in (RIGHT_MAIN, LEFT_MAIN))
        return [next((distance_mm for distance_mm, _ in own), None) for own in forks]

    @cached_property
    def _carina(self) -> int | None:
        """The fork near the midline that parts the two largest branches to right and left."""

        def parted(ring: int) -> float:
            weights = np.array([self._leftward(branch) for branch in self._children[ring]])
            return float(min(weights.max(initial=0), -weights.min(initial=0)))

        central = np.flatnonzero(abs(self.places_mm[:, 2] - self._midline_mm) < _CARINA_WITHIN_MM)
        best = max(central.tolist(), key=parted, default=None)
        return best if best is not None and parted(best) > 0 else None

    @cached_property
    def _starts(self) -> dict[int, int]:
        """The first ring of each named bronchus, and its name."""
        if (carina := self._carina) is None:
            return {}
        right, *_, left = sorted(self._children[carina], key=self._leftward)
        mains = {right: RIGHT_MAIN, left: LEFT_MAIN}
        return self._right(right) | dict(self._left(left)) | mains

    def _forks(self, ring: int) -> Iterator[tuple[float, list[int]]]:
        """Down the trunk: each fork's distance from the carina, and its branches, lowest first."""
        while children := sorted(self._children[ring], key=self._depth_mm, reverse=True):
            if len(children) > 1:
                yield self._from_carina_mm(ring), children
            ring = children[0]

    def _right(self, main: int) -> dict[int, int]:
        """The upper bronchus heads outward, the middle one forward, and the lower one is left."""
        found = dict.fromkeys(self._off_the_trachea(), RIGHT_UPPER)
        lower: list[int] = []
        for distance_mm, branches in self._forks(main):
            if distance_mm > _MIDDLE_BEFORE_MM:
                break
            forward = [k for k in branches if self._heading(k)[1] < -0.45]
            if not found and distance_mm < _UPPER_BEFORE_MM:
                # The trunk, which comes first, is the upper bronchus only if nothing leads down.
                upper = [
                    k
                    for k, least in zip(branches, [0] + [-0.4] * len(branches), strict=False)
                    if self._heading(k)[0] > least and self._heading(k)[2] < -0.3
                ]
                found = dict.fromkeys(upper, RIGHT_UPPER)
            elif forward:
                return found | {k: RIGHT_MIDDLE if k in forward else RIGHT_LOWER for k in branches}
            elif distance_mm > _UPPER_BEFORE_MM:
                lower = lower or branches
        return found | dict.fromkeys(lower, RIGHT_LOWER)

    def _off_the_trachea(self) -> Iterator[int]:
        """An upper bronchus may leave just above the carina, above all if its lobe has shrunk."""
        ring = self._carina
        while (
            ring is not None and ring >= 0 and self._from_carina_mm(ring) < _SHORTEST_LEFT_MAIN_MM
        ):
            for branch in self._children[ring]:
                up, _, leftward = self._heading(branch)
                if up > 0 and leftward < -0.3 and self._reach_mm[branch] > 2 * _LEAST_MM:
                    yield branch
            ring = int(self._parents[ring])

    def _left(self, main: int) -> Iterator[tuple[int, int]]:
        forks = (own for mm, own in self._forks(main) if mm > _SHORTEST_LEFT_MAIN_MM)
        for branch in (branches := next(forks, [])):
            up, back, _ = self._heading(branch)
            # Where the lower bronchus was missed, the first fork is that of the lingula.
            lingular = back < 0 and self._reach_mm[branch] < self._reach_mm[branches].max()
            yield branch, LEFT_UPPER if up - back > -0.4 or lingular else LEFT_LOWER

    def _leftward(self, ring: int) -> float:
        """How much of the tree a branch carries how far to the left."""
        aside_mm = self._middles_mm[ring, 2] - self.places_mm[self._parents[ring], 2]
        return float(aside_mm * self._counts[ring])

    def _depth_mm(self, ring: int) -> float:
        """How far down a branch leads, with more weight for a long one."""
        return float(self._reach_mm[ring] * (1 - self._heading(ring)[0]))

    def _heading(self, ring: int) -> Floats:
        """A unit vector from a branch's fork to the middle of all that follows."""
        way = self._middles_mm[ring] - self.places_mm[self._parents[ring]]
        return way / (np.linalg.norm(way) + 1e-6)

    def _from_carina_mm(self, ring: int) -> float:
        return float(np.linalg.norm(self.places_mm[ring] - self.places_mm[self._carina]))
