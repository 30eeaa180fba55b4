"""A model's answers on the tiles and planes of a scan, and their way back onto its voxels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from EmphysemaSVMLib.core import resampling
from EmphysemaSVMLib.core.arrays import Array, Box, Floats, Ints, Mask
from EmphysemaSVMLib.scanner.harmonising import HarmonisedImage


@dataclass(frozen=True)
class TileMap:
    probability: Floats
    """The probability of emphysema, for each (plane, row, column) of the tiles."""
    box: Box
    """The part of the volume that it covers."""
    centres: tuple[Floats, Floats, Floats]
    """Along each axis, where the tiles' centres lie among the CT's voxels."""
    holes: Mask
    hole_probability: Array
    subtypes: Array
    """These three have a value for each harmonised pixel. Subtype k has label k + 2."""
    pixel_of_voxel: tuple[Ints, ...]
    """Along each axis, each CT voxel's nearest harmonised pixel."""
    harmonised: HarmonisedImage | None

    def under(self, planes: Array, box: Box) -> Array:
        """An array of harmonised pixels, on a box of voxels."""
        levels, rows, columns = (
            own[span] for own, span in zip(self.pixel_of_voxel, box, strict=True)
        )
        distinct, repeats = np.unique(levels, return_inverse=True)
        return planes[distinct].take(columns, axis=2)[:, rows][repeats]

    @cached_property
    def _weights(self) -> list[csr_array]:
        return [
            resampling.linear(centres, np.arange(span.start, span.stop, dtype=float))
            for centres, span in zip(self.centres, self.box, strict=True)
        ]

    def on_voxels(self, box: Box) -> Floats:
        """The tiles' probability, interpolated onto a box of voxels within `self.box`."""
        values = self.probability
        # The axis that grows least goes first, so that the arrays stay small for longest.
        for axis in np.argsort(
            [(s.stop - s.start) / n for s, n in zip(box, values.shape, strict=True)]
        ):
            start = self.box[axis].start
            weights = self._weights[axis][box[axis].start - start : box[axis].stop - start]
            values = resampling.along(axis, weights, values)
        return values
