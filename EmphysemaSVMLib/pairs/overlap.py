"""Both harmonised images on the planes of the first, so that they compare pixel by pixel."""

from dataclasses import dataclass

import numpy as np

from EmphysemaSVMLib.core.arrays import Array, Floats, Mask
from EmphysemaSVMLib.detection import Detection
from EmphysemaSVMLib.emphysema.model import bundled_model
from EmphysemaSVMLib.emphysema.tile_map import TileMap
from EmphysemaSVMLib.pairs.lattice import mapped, trilinear
from EmphysemaSVMLib.pairs.registration import Registration, clipped
from EmphysemaSVMLib.pairs.warp import is_within


@dataclass(frozen=True, eq=False)
class Overlap:
    """Each array has a value for each harmonised pixel of the first scan."""

    tiles: TileMap
    parts: Array
    """0 outside the lungs, where the fit is poor, and where the second scan shows nothing."""
    first_hu: Floats
    second_hu: Floats
    second_blur: Floats
    """The variance, in planes², that interpolating between its planes has added to the second."""
    growth: Floats
    on_lung: Mask
    """Whether it lands on the second scan's lungs."""
    steps_mm: Floats

    @classmethod
    def of(cls, first: Detection, second: Detection, registration: Registration) -> "Overlap":
        tiles, theirs = _harmonised(first), _harmonised(second).harmonised
        own, warp = tiles.harmonised, registration.warp
        assert own is not None and theirs is not None
        steps, starts = _spread(own.voxels)
        lengths = zip(starts, steps, own.hu.shape, first.scan.grid.spacing_mm, strict=True)
        axes_mm = [(start + step * np.arange(n)) * mm for start, step, n, mm in lengths]
        parts = registration.labels[np.ix_(*own.voxels)]
        inside = registration.fitting[parts]
        voxels = warp.indices_at(axes_mm).reshape(3, -1).compress(inside.ravel(), axis=1)
        their_steps, their_starts = _spread(theirs.voxels)
        at = ((voxels.T - their_starts) / their_steps).T.astype(np.float32, order="C")
        steps_mm = steps * first.scan.grid.spacing_mm
        their_plane = their_steps[0] * second.scan.grid.spacing_mm[0] / steps_mm[0]

        def spread(values: Array) -> Array:
            whole = np.zeros(parts.shape, values.dtype)
            whole[inside] = values
            return whole

        return cls(
            tiles,
            parts * spread(is_within(voxels, second.scan.hu.shape)),
            own.hu.astype(np.float32),
            spread(trilinear(theirs.hu, at)),
            spread((at[0] % 1) * (1 - at[0] % 1) * np.float32(their_plane**2)),
            mapped(warp.growth, warp.nodes.linear_to(axes_mm)),
            spread(second.anatomy.sides[*clipped(voxels, second.scan.hu.shape)] > 0),
            steps_mm,
        )

    def counts(self, where: Mask | bool = True) -> Array:
        """The number of pixels of each part within `where`, indexed by the part's label."""
        return np.bincount(self.parts[(self.parts > 0) & where], minlength=256)


def _harmonised(found: Detection) -> TileMap:
    """A model that does not harmonise leaves no such image, so the bundled one makes it."""
    own = found if found.emphysema.tiles.harmonised else found.with_model(bundled_model())
    return own.emphysema.tiles


def _spread(voxels: tuple[Array, ...]) -> Floats:
    """Along each axis, the step and start in voxels that these rounded places came from."""
    return np.transpose([np.polyfit(np.arange(len(own)), own, 1) for own in voxels])
