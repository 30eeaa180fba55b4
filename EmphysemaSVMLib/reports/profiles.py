"""The curves that the panel and the report plot."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from EmphysemaSVMLib.anatomy.sides import SIDES
from EmphysemaSVMLib.core.arrays import Floats
from EmphysemaSVMLib.detection import Detection
from EmphysemaSVMLib.measures.densitometry import HU

Curves = tuple[Floats, dict[str, Floats]]
"""The x values, and the y values of each lung."""

_BIN_HU = 10
_SHOWN = (HU >= -1050) & (HU < -400)


def hu_histogram(detection: Detection) -> Curves:
    """Percent of each lung in bins of 10 HU."""
    counts = {side: detection.findings.by_side.histograms[side] for side in SIDES}
    return HU[_SHOWN].reshape(-1, _BIN_HU).mean(axis=1), {
        side: 100 * own[_SHOWN].reshape(-1, _BIN_HU).sum(axis=1) / max(own.sum(), 1)
        for side, own in counts.items()
    }


def apex_to_base(detection: Detection) -> Curves:
    """Percent of each lung's slice that is emphysema, by millimetres below the top of the lungs."""
    slices = detection.anatomy.box[0]
    found, voxels = (
        detection.findings.emphysema_voxels.sum(axis=(2, 3))[slices],
        detection.findings.by_side.voxels[slices],
    )
    shares = (100 * found / np.maximum(voxels, 1))[::-1]
    depths = np.arange(len(shares)) * detection.scan.grid.spacing_mm[0]
    return depths, dict(zip(SIDES, shares.T, strict=True))


@dataclass(frozen=True)
class Plot:
    title: str
    x_title: str
    y_title: str
    curves: Callable[[Detection], Curves]


PLOTS = {
    "histogram": Plot("Lung density", "HU", "Share of the lung (%)", hu_histogram),
    "profile": Plot(
        "Emphysema from apex to base", "Below the apex (mm)", "Emphysema (%)", apex_to_base
    ),
}
SIDE_COLOURS = {"right": (0, 114, 178), "left": (213, 94, 0)}
