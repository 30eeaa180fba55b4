"""Each lung's lobes: which of them are there, and where the evidence puts their borders."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from EmphysemaSVMLib.anatomy.borders import SEEN, Border, judged
from EmphysemaSVMLib.anatomy.bronchi import LEFT_MAIN, Tree
from EmphysemaSVMLib.anatomy.coarse import Coarse
from EmphysemaSVMLib.anatomy.fissures import Landmarks, follow
from EmphysemaSVMLib.anatomy.layers import Layers, Sagittal
from EmphysemaSVMLib.anatomy.lobe_shape import (
    LABELS,
    Fissure,
    Outline,
    Shapes,
    bundled_shapes,
    chance_mirrored,
    chances_missing,
    fissures_of,
    usual_heights,
)
from EmphysemaSVMLib.anatomy.sides import LEFT, RIGHT
from EmphysemaSVMLib.anatomy.surface import Surface
from EmphysemaSVMLib.core.arrays import Array, Floats, Spacing
from EmphysemaSVMLib.core.morphology import dilate
from EmphysemaSVMLib.core.progress import in_threads

_LEAST_LUNG_ML = 200.0
SURE = 0.8
"""A gap or a mirror image is believed only if the outline gives it more than this chance."""
_THIN_MM, _MAX_BLUR_MM2, _LEAST_SHARPNESS = 1.501, 0.5, 0.72
_AERATING_RINGS = 5  # A bronchus with this many rings in aerated lung has a lobe.
# Each lobe's bronchus usually has this many rings, as a share of a lower lobe's.
_USUAL_RINGS = {1: 0.45, 2: 0.33, 3: 1, 4: 0.65, 5: 1}
_STUMP_SHARE = 0.4
_RIGHT_UPPER, _MIDDLE = 1, 2
_WELL_TRACED = 8  # Beside bronchi with fewer rings than this, a short one tells nothing.
_SHOWS_ENDS_MM = 3.001  # Slices up to this far apart can show where a bronchus ends.
_LONG_MAIN_MM = 36.0  # The left main bronchus is longer than this, and the right one shorter.
_CLEAR_OF_OBLIQUE_MM = 5
_POINT_VOUCHES_MM = 40.0


@dataclass(frozen=True)
class Lobes:
    """The lobes of one lung, given by their borders."""

    side: int
    missing: int
    """The lobe that has no aerated lung, or 0."""
    borders: tuple[Border, ...]

    @property
    def surfaces(self) -> list[Surface]:
        return [border.surface for border in self.borders]


@dataclass(frozen=True, eq=False)
class Chest:
    """All that the lobes are told from."""

    hu: Array
    spacing_mm: Spacing
    coarse: Coarse
    cells: Array
    """The side of each cell of `coarse`."""
    tree: Tree | None = None
    blur_mm2: float = 0
    has_pneumothorax: bool = False
    """Pleural gas makes a gap in the outline, just as an airless lobe does."""
    shapes: Shapes = field(default_factory=bundled_shapes)

    @cached_property
    def outlines(self) -> dict[int, Outline]:
        """The outline of each lung that is large enough to have lobes, by side."""
        lungs = {side: self.cells == side for side in LABELS}
        sides = [s for s in lungs if lungs[s].sum() * self.coarse.cell_ml > _LEAST_LUNG_ML]
        place = self.coarse.spacing_mm, self.coarse.first_mm
        found = in_threads(lambda side: Outline.of(lungs[side], *place), sides)
        return dict(zip(sides, found, strict=True))

    @cached_property
    def bronchi(self) -> dict[int, Floats]:
        """For each lobe, the rings of its bronchus that lie in aerated lung."""
        tree, coarse = self.tree, self.coarse
        if tree is None:
            return dict.fromkeys(_USUAL_RINGS, np.empty((0, 3)))
        at = np.rint((tree.places_mm - coarse.first_mm) / coarse.spacing_mm).astype(int)
        cells = tuple(at.clip(0, np.subtract(coarse.hu.shape, 1)).T)
        inside = {side: dilate(self.cells == side, 2)[cells] for side in LABELS}
        return {
            lobe: tree.places_mm[inside[side] & (tree.names == LEFT_MAIN + lobe)]
            for side, lobes in LABELS.items()
            for lobe in lobes
        }

    @property
    def is_fine(self) -> bool:
        """Whether the slices lie close together, and each is sharp."""
        return self.blur_mm2 < _MAX_BLUR_MM2 and self.spacing_mm[0] <= _THIN_MM

    def is_mirrored(self) -> bool:
        """Whether the lungs' shapes are mirrored, unless the main bronchi say otherwise."""
        if len(own := self.outlines) < len(LABELS):
            return False
        right_mm, left_mm = self.tree.main_lengths_mm() if self.tree else (None, None)
        usual = right_mm and left_mm and right_mm < _LONG_MAIN_MM < left_mm
        return not usual and chance_mirrored(own[RIGHT], own[LEFT], self.shapes) > SURE


class Lung:
    def __init__(self, chest: Chest, side: int) -> None:
        self._chest, self._side, self._outline = chest, side, chest.outlines[side]
        self._cells = chest.cells == side
        self._layers: dict[Fissure, Layers] = {}

    def usual(self, fissure: Fissure, gap: int = 0) -> Surface:
        heights = usual_heights(fissure, self._outline, gap, self._chest.shapes)
        return Surface.usual(fissure, self._outline, heights)

    def lobes(self, points: Mapping[str, Floats]) -> Lobes:
        """Find the lung's lobes. An airless lobe leaves a gap in the outline.

        Once its neighbours have filled that, all that tells of it is a bronchus that leads nowhere
        and a border with no evidence. A user's points on a fissure say that its lobes are there.
        """

        def possible(missing: int) -> bool:
            return points.keys() <= {each.name for each in fissures_of(self._side, missing)}

        if self.gap and possible(self.gap):
            return self._without(self.gap, self.gap, points)
        whole, lost = self._without(0, 0, points), self._stump()
        if not (lost and possible(lost)):
            return whole
        # The last border that the lobe has is the one that would go with it.
        own = [border for border in whole.borders if lost in border.lobes]
        if not own or own[-1].guessed:
            return self._without(lost, 0, points)
        # Beside a stump, a band without vessels may as well lie within one lobe.
        borders = (
            b if b.mostly_seen or b.surface.fissure.name in points
            else replace(b, supported=b.states == SEEN)
            for b in whole.borders
        )  # fmt: skip
        return replace(whole, borders=tuple(borders))

    @cached_property
    def gap(self) -> int:
        """The lobe that the outline lacks, or 0. No lobe is lacking if each has its bronchus."""
        labels, chest = LABELS[self._side], self._chest
        other = chest.outlines.get(RIGHT + LEFT - self._side)
        chances = chances_missing(self._side, self._outline, other, chest.shapes)[1:]
        lacking = chances.max() > SURE and len(self._aerated) < len(labels)
        return labels[chances.argmax()] if lacking and not chest.has_pneumothorax else 0

    def _stump(self) -> int:
        """The lobe whose bronchus ends far sooner than those of the other four lobes, or 0."""
        chest = self._chest
        sizes = {k: (len(rings) + 1) / _USUAL_RINGS[k] for k, rings in chest.bronchi.items()}
        lost = min(filter(self._shows_end, LABELS[self._side]), key=sizes.__getitem__, default=0)
        usual = np.median([size for lobe, size in sizes.items() if lobe != lost])
        return lost if lost and usual >= _WELL_TRACED and sizes[lost] < _STUMP_SHARE * usual else 0

    def _shows_end(self, lobe: int) -> bool:
        """Whether this lobe's bronchus, if it is short, is so in the patient too."""
        chest = self._chest
        if chest.tree is None or chest.spacing_mm[0] > _SHOWS_ENDS_MM:
            return False
        if lobe == _MIDDLE or chest.is_fine:
            return lobe != _MIDDLE or self.sharp
        # Thicker slices lose whole bronchi, so there its start must be seen. They often hide the
        # horizontal fissure too, so the right upper bronchus must end before it reaches any lung.
        blind = lobe != _RIGHT_UPPER or not len(chest.bronchi[lobe])
        return blind and LEFT_MAIN + lobe in chest.tree.names

    @property
    def _aerated(self) -> list[int]:
        return [lobe for lobe, rings in self._bronchi.items() if len(rings) >= _AERATING_RINGS]

    def _without(self, missing: int, gap: int, points: Mapping[str, Floats]) -> Lobes:
        surfaces: list[Surface] = []
        for fissure in fissures_of(self._side, missing):
            usual = self.usual(fissure, gap)
            layers = self.layers(usual)
            if surfaces:  # The horizontal fissure ends at the oblique one.
                layers = layers.above(usual, surfaces[0], _CLEAR_OF_OBLIQUE_MM)
            marks = self._landmarks(fissure, missing)
            marks = replace(marks, on=points.get(fissure.name, marks.on))
            surfaces.append(follow(usual, layers, marks, bool(gap)))
        borders = []
        for surface in surfaces:
            above = self._lobe_above(surface, surfaces, missing)
            border = self.judged(surface, above, (above > 0) * np.uint8(surface.fissure.below))
            if (own := points.get(surface.fissure.name)) is not None:
                apart_mm = np.linalg.norm(surface.points()[..., None, :] - own, axis=-1)
                vouched = apart_mm.min(axis=-1) < _POINT_VOUCHES_MM
                border = replace(border, supported=border.supported | vouched)
            borders.append(border)
        return Lobes(self._side, missing, tuple(borders))

    def _lobe_above(self, surface: Surface, surfaces: list[Surface], missing: int) -> Array:
        """The lobe above each node, or 0 where the other fissure has cut this one off."""
        lobes = [lobe for lobe in surface.fissure.above if lobe != missing]
        shape, others = surface.heights_mm.shape, [s for s in surfaces if s is not surface]
        if not others:
            return np.full(shape, lobes[0], np.uint8)
        over = others[0].locate(surface.points().reshape(-1, 3))[1].reshape(shape) > 0
        return np.where(over, lobes[0], [*lobes, 0][1]).astype(np.uint8)

    def judged(self, surface: Surface, above: Array, below: Array) -> Border:
        return judged(surface, self.layers(surface), above, below, self.sharp)

    def layers(self, surface: Surface) -> Layers:
        if surface.fissure not in self._layers:
            self._layers[surface.fissure] = self._image.layers(surface)
        return self._layers[surface.fissure]

    @cached_property
    def sharp(self) -> bool:
        """Whether the image, whatever its header says, would show every fissure."""
        return self._chest.is_fine and self._image.sharpness_across_slices() > _LEAST_SHARPNESS

    @cached_property
    def _image(self) -> Sagittal:
        chest, across_mm = self._chest, self.usual(fissures_of(self._side)[0]).across_mm
        return Sagittal(chest.hu, chest.spacing_mm, self._cells, chest.coarse, across_mm)

    @property
    def _bronchi(self) -> dict[int, Floats]:
        return {lobe: self._chest.bronchi[lobe] for lobe in LABELS[self._side]}

    def _landmarks(self, fissure: Fissure, missing: int) -> Landmarks:
        """The bronchi on either side. Empty unless all were followed, as names are unsure."""
        own = {lobe: rings for lobe, rings in self._bronchi.items() if lobe != missing}
        if min(map(len, own.values())) < _AERATING_RINGS:
            return Landmarks()
        above = np.concatenate([own[lobe] for lobe in fissure.above if lobe in own])
        return Landmarks(above, own[fissure.below])
