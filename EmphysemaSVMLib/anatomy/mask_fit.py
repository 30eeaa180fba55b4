"""Whether a user's lungs were drawn on this CT, judged by where their border runs.

A trimmed mask cuts through lung, and one with a tumour covers dense tissue. Only a mask that does
not belong does much of both, or fits far better once it is flipped or moved.
"""

import numpy as np
from scipy import fft, ndimage

from EmphysemaSVMLib.core.arrays import Mask, Spacing
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.morphology import bounding_box

_CELL_MM = 3.0
_NEAR_MM = 3.5
# The next five thresholds are shares of the mask's border.
_NO_DOUBT_IN_WALL = 0.02
_MUCH = 0.14
_MOSTLY_IN_WALL = 0.7
_FITS = 0.7
_FITS_BETTER_BY = 0.12
_FLIPS = {
    (): "shifted",
    (0,): "flipped from head to feet",
    (1,): "flipped from front to back",
    (2,): "flipped from right to left",
    (1, 2): "turned by half a circle",
}


def misfit(cause: str) -> EmphysemaSVMError:
    return EmphysemaSVMError(
        f"The lung mask does not fit this CT: {cause}. Check that it was drawn on this image."
    )


def check_fit(mask: Mask, lungs: Mask, spacing_mm: Spacing) -> None:
    """Raise if the mask does not fit `lungs`, the aerated lung that the CT shows on its cells."""
    steps = [max(round(_CELL_MM / step), 1) for step in spacing_mm]
    spacing = np.multiply(steps, spacing_mm)
    box = bounding_box(mask | lungs, (2, 4, 4))
    mask, lungs = (
        _solid(each[box][:: steps[0], :: steps[1], :: steps[2]]) for each in (mask, lungs)
    )
    border, pleura = _border(mask), _border(lungs)
    if not border.any() or not pleura.any():
        return
    reach = np.ogrid[-1:2, -1:2, -1:2]
    ball = sum((axis * step) ** 2 for axis, step in zip(reach, spacing, strict=True))
    near = ndimage.binary_dilation(pleura, ball <= max(_NEAR_MM, 1.5 * spacing[1:].max()) ** 2)
    on, in_wall, in_lung = (where[border].mean() for where in (near, ~near & ~lungs, ~near & lungs))
    if in_wall < _NO_DOUBT_IN_WALL:
        return
    for axes, how in _FLIPS.items():
        if _best_share(np.flip(border, axes), near) > max(on + _FITS_BETTER_BY, _FITS):
            raise misfit(f"it fits far better when {how}")
    if in_wall > _MOSTLY_IN_WALL or (min(in_wall, in_lung) > _MUCH and on < _FITS):
        raise misfit(f"only {on:.0%} of its border follows the lungs' own")


def _solid(mask: Mask) -> Mask:
    """Fill the holes: a threshold leaves vessels out, and their walls are no pleura."""
    return np.array([ndimage.binary_fill_holes(plane) for plane in mask])


def _border(mask: Mask) -> Mask:
    return mask & ~ndimage.binary_erosion(mask, border_value=1)


def _best_share(border: Mask, near: Mask) -> float:
    """The most of `border` that any shift brings onto `near`."""
    shape = [fft.next_fast_len(length, real=True) for length in near.shape]
    ours, theirs = (fft.rfftn(each.astype(np.float32), shape) for each in (near, border))
    return float(fft.irfftn(ours * theirs.conj(), shape).max() / border.sum())
