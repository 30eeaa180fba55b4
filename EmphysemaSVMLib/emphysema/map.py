"""Where a scan has emphysema: probabilities, and the labels that a threshold makes of them."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from EmphysemaSVMLib.anatomy.anatomy import Anatomy
from EmphysemaSVMLib.core.arrays import Array, Box, Floats, Mask
from EmphysemaSVMLib.core.progress import Progress, in_threads
from EmphysemaSVMLib.core.scan import Scan
from EmphysemaSVMLib.emphysema.classifying import classify
from EmphysemaSVMLib.emphysema.holes import CERTAIN
from EmphysemaSVMLib.emphysema.model import Model
from EmphysemaSVMLib.emphysema.tile_map import TileMap
from EmphysemaSVMLib.scanner.harmonising import Adjustments, Measured
from EmphysemaSVMLib.scanner.slabs import SLAB_MM

_VOXELS_PER_PIECE = 2**19


@dataclass(frozen=True, eq=False)
class EmphysemaMap:
    """Arrays are oriented like `Scan.hu`."""

    anatomy: Anatomy
    model: Model
    measured: Measured | None
    """What was harmonised away; None if the model does not harmonise."""
    tiles: TileMap
    sensitivity: float
    overlap: float
    edited: Array | None = None
    """A user's labels, which then stand in place of the model's."""

    @classmethod
    def of(
        cls, scan: Scan, anatomy: Anatomy, model: Model,
        sensitivity: float, overlap: float, progress: Progress,
    ) -> "EmphysemaMap":  # fmt: skip
        used = anatomy.measured if model.method.harmonise else None
        tiles = classify(scan, anatomy, anatomy.measured, model, overlap, progress)
        return cls(anatomy, model, used, tiles, sensitivity, overlap)

    @cached_property
    def labels(self) -> Array:
        """0 outside the lungs, 1 normal, 2 and up the model's emphysema classes."""
        if self.edited is not None:
            return self.edited
        labels = np.zeros(self._lungs.shape, np.uint8)
        self.fill(labels, 1 - self.sensitivity)
        return labels

    @cached_property
    def holes(self) -> Mask:
        """The destroyed lung itself, without the tissue between."""
        labels, holes = self.labels, np.zeros(self._lungs.shape, bool)

        def fill(box: Box) -> None:
            found = self.tiles.under(self.tiles.holes, box) & (labels[box] > 1)
            # Writing only the holes spares the memory of pages that have none.
            np.copyto(holes[box], True, where=found)

        in_threads(fill, _pieces(self.tiles.box))
        return holes

    @property
    def adjustments(self) -> Adjustments:
        return Adjustments.of(self.measured, self.model.method.scanner)

    def as_json(self) -> dict[str, Any]:
        method = self.model.method
        applied = {"pixel_mm": method.pixel_mm, "slab_mm": SLAB_MM}
        applied |= {key: round(value, 4) for key, value in asdict(self.adjustments).items()}
        return {
            "model": self.model.summary(),
            "settings": {
                "sensitivity": self.sensitivity,
                "overlap": self.overlap,
                "lung_mask": "user" if self.anatomy.from_user else "automatic",
                **method.choices(),
            },
            "harmonising": self.measured
            and {"measured": asdict(self.measured), "applied": applied},
            "labels": {str(label): name for label, name in enumerate(self.model.classes, 1)},
        }

    @property
    def _lungs(self) -> Array:
        return self.anatomy.sides

    def probability(self) -> Floats:
        probability = np.zeros(self._lungs.shape, np.float32)

        def fill(box: Box) -> None:
            probability[box] = self._probability(box).clip(0, 1) * (self._lungs[box] > 0)

        in_threads(fill, _pieces(self.tiles.box))
        return probability

    def fill(self, labels: Array, threshold: float, box: Box | None = None) -> None:
        """Write the labels of `box`, or of the whole lungs, into the volume `labels`."""

        def fill(piece: Box) -> None:
            labels[piece] = self._labels(piece, threshold)

        in_threads(fill, _pieces(box or self.tiles.box))

    def _probability(self, box: Box) -> Floats:
        """A hole that both SVMs are sure of is not outvoted by the tiles further around."""
        by_tiles = self.tiles.on_voxels(box)
        if self.model.spotter is None:
            return by_tiles
        by_holes = self.tiles.under(self.tiles.hole_probability, box)
        return np.maximum(by_tiles, by_holes * np.float32(1 / CERTAIN))

    def _labels(self, box: Box, threshold: float) -> Array:
        lungs = self._lungs[box] > 0
        found = (self._probability(box) > threshold) & lungs
        return lungs.view(np.uint8) + found * (1 + self.tiles.under(self.tiles.subtypes, box))


def _pieces(box: Box) -> list[Box]:
    slices, rows, columns = box
    step = max(_VOXELS_PER_PIECE // ((rows.stop - rows.start) * (columns.stop - columns.start)), 1)
    starts = range(slices.start, slices.stop, step)
    return [(slice(at, min(at + step, slices.stop)), rows, columns) for at in starts]
