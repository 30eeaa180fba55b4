"""Noticing two passes through the chest whose slices take turns in one stack."""

import numpy as np

from EmphysemaSVMLib.core.arrays import Array
from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.outline import aerated, in_body

_SAMPLES = 48  # This many samples along each side of a slice are plenty for a median.
_MIN_LUNG_SAMPLES = 30  # Fewer samples than this are the trachea or bowel gas.
_BREATH_HU = 20  # In one breath-hold, the lungs of neighbouring slices differ by less.
_MIN_TURNS, _MIN_TURN_SHARE = 4, 0.15  # The joins between table runs make fewer turns.


def zigzags(steps: Array, least: float) -> bool:
    """Whether the changes from slice to slice keep turning back, each by `least` or more."""
    signs = np.sign(steps) * (np.abs(steps) >= least)
    turns = np.count_nonzero(signs[:-1] * signs[1:] < 0)
    return bool(turns >= max(_MIN_TURNS, _MIN_TURN_SHARE * len(steps)))


def check_one_breath(planes: Array) -> None:
    """Refuse axial slices whose lungs are by turns denser and lighter."""
    rows, columns = (max(1, length // _SAMPLES) for length in planes.shape[1:])
    hu = planes[:, ::rows, ::columns].astype(np.float32)
    lung = aerated(hu) & in_body(hu)
    shared = lung[:-1] & lung[1:]
    steps = []
    for index in np.flatnonzero(shared.sum(axis=(1, 2)) >= _MIN_LUNG_SAMPLES):
        change = hu[index + 1][shared[index]] - hu[index][shared[index]]
        if change.any():  # A slice that was repeated to fill a gap is skipped.
            steps.append(np.sort(change)[len(change) // 2])
    if zigzags(np.array(steps), _BREATH_HU):
        raise EmphysemaSVMError(
            "The image holds several acquisitions, interleaved: the lungs' density alternates "
            "from slice to slice. Export one phase or acquisition."
        )
