"""What is kept of each plane once its tiles are classified."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from EmphysemaSVMLib.core.arrays import Array, Floats, Mask


@dataclass(frozen=True)
class Stack:
    """The results of one plane or, with a first axis for the planes, of all of them."""

    hu: Array
    lungs: Mask
    holes: Mask
    hole_probability: Array
    """These four have a value for each pixel."""
    lung_shares: Floats
    """The share of each tile that is lung, as (row, column)."""
    channels: Floats
    """(row, column, channel): P(emphysema), then P(class | emphysema) of each class."""

    @classmethod
    def of(cls, planes: Sequence["Stack"]) -> "Stack":
        return cls(*(np.stack([getattr(p, field.name) for p in planes]) for field in fields(cls)))
