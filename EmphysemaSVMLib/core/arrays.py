"""Names for the array types that the library passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

Spacing = tuple[float, float, float]
"""The distances between slices, rows and columns, in mm."""
Box = tuple[slice, ...]
