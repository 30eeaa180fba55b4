"""The four directions of an axial slice, and the pixel pairs along them."""

import numpy as np
from numpy.typing import NDArray

ANGLES = (0, 45, 90, 135)
"""Degrees anticlockwise from a row, with the first row displayed on top."""

STEPS = {0: (0, 1), 45: (-1, 1), 90: (-1, 0), 135: (-1, -1)}
"""One step along each angle, in rows and columns."""


def pairs[Scalar: np.generic](
    pixels: NDArray[Scalar], distance: int, angle: int
) -> tuple[NDArray[Scalar], NDArray[Scalar]]:
    """Line up each pixel with its neighbour at one offset.

    Parameters
    ----------
    pixels : (height, width, ...) ndarray
    distance : int
        Steps to the neighbour. A diagonal step moves one row and one column.
    angle : int
        One of `ANGLES`.

    Returns
    -------
    first, second : (rows, columns, ...) ndarray
        Views of the two ends of every pair; empty if the offset does not fit in the image.
    """
    rows, columns = (distance * step for step in STEPS[angle])
    return pixels[_kept(rows), _kept(columns)], pixels[_kept(-rows), _kept(-columns)]


def _kept(shift: int) -> slice:
    """The positions along an axis that stay on it when shifted."""
    return slice(None, -shift) if shift > 0 else slice(-shift, None)
