"""Registering two scans lung by lung, and carrying the first one's lobes to the second."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from EmphysemaSVMLib.anatomy.anatomy import Anatomy
from EmphysemaSVMLib.anatomy.sides import LEFT, RIGHT, SIDES
from EmphysemaSVMLib.core.arrays import Array, Mask
from EmphysemaSVMLib.core.progress import Progress, in_threads, silent
from EmphysemaSVMLib.core.scan import Scan
from EmphysemaSVMLib.pairs.lung_fit import CHANCE_MATCH, GOOD_MATCH, LungFit, LungPair
from EmphysemaSVMLib.pairs.warp import Warp, is_within, nearest, nodes_over

_LEAST_LUNG_ML = 100
_FILL_MM = 5.0
_SLICES_AT_ONCE = 8


@dataclass(frozen=True)
class Part:
    """A lobe of the first scan, or a lung if it has no lobes."""

    label: int
    side: int
    match: float | None
    """The correlation of its vessels in the two scans. None if the second does not show it."""
    gone: bool = False

    @property
    def fits(self) -> bool:
        return self.match is not None and self.match >= GOOD_MATCH


@dataclass(frozen=True, eq=False)
class Registration:
    warp: Warp
    parts: dict[str, Part]
    labels: Array
    """The first scan's voxels, numbered by part."""

    @property
    def by_chance(self) -> bool:
        """Whether the scans match no better than those of two patients would."""
        return all((part.match or 0) < CHANCE_MATCH for part in self.parts.values())

    def labels_of(self, lung: str) -> list[int]:
        """The parts of the right lung, of the left or of both."""
        return [own.label for own in self.parts.values() if lung in ("both", SIDES[own.side - 1])]

    @property
    def fitting(self) -> Mask:
        """Whether each part fits, indexed by its label."""
        return np.isin(np.arange(256), [own.label for own in self.parts.values() if own.fits])

    def carried(self, first: Anatomy, second: Anatomy) -> tuple[Array, Mask]:
        """The second scan's lungs numbered by part, and what of them the first has in view."""
        back, labels = self.warp.inverse(second), np.zeros_like(second.sides)
        seen, nodes = np.zeros(labels.shape, bool), nodes_over(first, _FILL_MM)
        cells = nearest(self.labels, first.grid.spacing_mm, nodes.axes_mm)
        side_of, filled = np.zeros(256, np.uint8), np.zeros((3, *cells.shape), np.uint8)
        for part in self.parts.values():
            side_of[part.label] = part.side * (not part.gone)
        for side in np.unique(side_of[cells][side_of[cells] > 0]).tolist():
            filled[side] = cells[
                *ndimage.distance_transform_edt(side_of[cells] != side, None, False, True)
            ]

        def carry(box: tuple[slice, ...]) -> None:
            inside = second.sides[box] > 0
            at = (
                back.indices_at(axes_of(box, second))
                .reshape(3, -1)
                .compress(inside.ravel(), axis=1)
            )
            found, sides = self.labels[*clipped(at, self.labels.shape)], second.sides[box][inside]
            # The second scan's own lungs count, so what falls beside the first's joins a lobe.
            beside = np.flatnonzero(side_of[found] != sides)
            places_mm = at[:, beside] * np.array(first.grid.spacing_mm, np.float32)[:, None]
            found[beside] = filled[sides[beside], *clipped(nodes.index_of(places_mm), cells.shape)]
            labels[box][inside], seen[box][inside] = found, is_within(at, self.labels.shape)

        in_threads(carry, slabs_of(second))
        return labels, seen


def why_not(first: Anatomy, second: Anatomy) -> str:
    """Why the two scans cannot be registered, or empty if they can."""
    if not all(own.grid.contiguous and len(own.sides) > 2 for own in (first, second)):
        return "the slices of one are too few, or too far apart"
    if first.contradiction or second.contradiction:
        return "the orientation of one is wrong"
    return "" if _sides(first) & _sides(second) else "they do not show the same lung"


def register(
    scans: tuple[Scan, Scan], anatomies: tuple[Anatomy, Anatomy], progress: Progress = silent
) -> Registration:
    first, second = anatomies
    labels, names = (first.sides, SIDES) if first.lobes is None else (first.lobes, first.lobe_names)
    sides, step = sorted(_sides(first) & _sides(second)), "Registering the lungs"

    def fitted(side: int) -> tuple[LungPair, LungFit]:
        return (own := LungPair(scans, anatomies, labels, side)), own.fit()

    found = in_threads(fitted, sides, progress, step)
    fits = [fit for _, fit in found]
    # Where neither of two lungs matches at all, no lost lobe can be the cause.
    if len(fits) == 1 or max(fit.mean_match(0) for fit in fits) >= CHANCE_MATCH:
        fits = in_threads(
            lambda own: own[0].without_a_lobe(own[1]), found, lambda *_: progress(1, step)
        )
    parts: dict[int, Part] = {}
    for side, fit in zip(sides, fits, strict=True):
        parts |= {k: Part(k, side, match) for k, match in fit.matches.items()}
        parts |= {fit.gone: Part(fit.gone, side, None, True)} if fit.gone else {}
    for side in _sides(first) - {*sides}:
        lost = np.unique(labels[::2, ::4, ::4][first.sides[::2, ::4, ::4] == side]).tolist()
        parts |= {
            k: Part(k, side, None, not (second.cut_sides or second.from_user)) for k in lost if k
        }
    warp = Warp.joined(
        {s: fit.alignment for s, fit in zip(sides, fits, strict=True)}, first, second.grid
    )
    return Registration(warp, {names[k - 1]: parts[k] for k in sorted(parts)}, labels)


def slabs_of(anatomy: Anatomy) -> list[tuple[slice, ...]]:
    slices, *others = anatomy.box
    starts = range(slices.start, slices.stop, _SLICES_AT_ONCE)
    return [(slice(at, min(at + _SLICES_AT_ONCE, slices.stop)), *others) for at in starts]


def axes_of(box: tuple[slice, ...], anatomy: Anatomy) -> list[Array]:
    return [
        np.arange(s.start, s.stop) * mm for s, mm in zip(box, anatomy.grid.spacing_mm, strict=True)
    ]


def clipped(indices: Array, shape: tuple[int, ...]) -> list[Array]:
    return [
        (own + 0.5).astype(np.intp).clip(0, n - 1) for own, n in zip(indices, shape, strict=True)
    ]


def _sides(anatomy: Anatomy) -> set[int]:
    sampled, cell_ml = anatomy.sides[:, ::4, ::4], 16 * anatomy.grid.voxel_ml
    return {s for s in (RIGHT, LEFT) if np.count_nonzero(sampled == s) * cell_ml > _LEAST_LUNG_ML}
