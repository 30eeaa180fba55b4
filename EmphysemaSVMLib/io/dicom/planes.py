"""Flat shapes in the patient, such as contours or the frames of a SEG, laid on a CT's slices."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import SimpleITK as sitk

from EmphysemaSVMLib.core.arrays import Array, Floats, Mask
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.grid import MAX_CONTIGUOUS_MM
from EmphysemaSVMLib.core.scan import Scan, frame_of

Painter = Callable[[list[int], list[Floats], tuple[int, ...]], Mask]
"""Paints a plane, given some shapes' numbers, their (row, column) points and the plane's size."""

_SAME_PLANE = 0.05  # This is a share of a voxel, and allows for rounded positions.
_FLAT = 0.5


@dataclass(frozen=True)
class Shapes:
    """All the flat shapes of one file."""

    points_mm: Sequence[Floats]
    """For each shape, three or more of its points in LPS."""
    paint: Painter
    frame_uid: str
    max_thickness_mm: float = MAX_CONTIGUOUS_MM
    """Planes that lie further apart were painted one by one, and do not fill the gap."""

    def drawn(self, chosen: Sequence[int], scan: Scan) -> sitk.Image:
        """Each slice of the CT takes the nearest plane of the chosen shapes, if one is near."""
        frames = {scan.acquisition.frame, frame_of(self.frame_uid)}
        if all(frames) and len(frames) > 1:
            raise EmphysemaSVMError(
                "The contours were drawn on another image: their frame of reference is not this "
                "CT's. Use the CT that they refer to."
            )
        grid = scan.grid
        ends = np.cumsum([len(own) for own in self.points_mm])[:-1]
        voxels = np.split(grid.index_at(np.concatenate(self.points_mm))[:, ::-1], ends)
        extents = np.max([np.ptp(own, axis=0) for own in voxels], axis=0)
        if extents[axis := int(extents.argmin())] > _FLAT:
            raise EmphysemaSVMError(
                "The contours lie askew to this CT's slices. Use the series that they refer to."
            )
        depths = np.array([own[:, axis].mean() for own in voxels])
        reach = self._reach(depths, (*grid.spacing, 1.0)[2 - axis])
        stored = np.zeros((*grid.size, 1)[2::-1], np.uint8)
        planes, own = np.moveaxis(stored, axis, 0), np.array(chosen, int)
        for index, plane in enumerate(planes if len(own) else ()):
            nearest = depths[own][np.abs(depths[own] - index).argmin()]
            if abs(nearest - index) <= reach:
                here = own[np.abs(depths[own] - nearest) < _SAME_PLANE].tolist()
                plane[:] = self.paint(
                    here, [np.delete(voxels[k], axis, 1) for k in here], plane.shape
                )
        _share_among_repeats(planes, np.moveaxis(grid.stored(scan.hu), axis, 0))
        return grid.place(sitk.GetImageFromArray(stored.reshape(grid.size[::-1])))

    def _reach(self, depths: Floats, slice_mm: float) -> float:
        """Half the planes' own thickness, in slices of the CT."""
        gaps = np.diff(np.sort(depths))
        step = float(gaps[gaps > _SAME_PLANE].min(initial=np.inf))
        if step * slice_mm > self.max_thickness_mm * (1 + _SAME_PLANE):
            step = 1
        return step / 2 * (1 + _SAME_PLANE)


def _share_among_repeats(planes: Array, hu: Array) -> None:
    """A slice that was repeated to fill a gap in its series keeps what was drawn on it."""
    for order in (range(len(hu)), range(len(hu))[::-1]):
        for earlier, index in pairwise(order):
            sampled = np.array_equal(hu[earlier, ::16], hu[index, ::16])
            if sampled and not planes[index].any() and np.array_equal(hu[earlier], hu[index]):
                planes[index] = planes[earlier]
