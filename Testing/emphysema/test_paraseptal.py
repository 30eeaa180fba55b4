import numpy as np
import pytest

from EmphysemaSVMLib.anatomy.pleura import depth_mm
from EmphysemaSVMLib.emphysema.method import Rim
from EmphysemaSVMLib.emphysema.paraseptal import plausibility
from EmphysemaSVMLib.emphysema.planes import Plane


@pytest.mark.parametrize(
    ("rim_hu", "deeper_hu", "plausible"),
    [(-980, -860, True), (-970, -970, True), (-860, -970, False)],
)
def test_holes_must_reach_the_pleura(rim_hu, deeper_hu, plausible):
    depth = np.tile(np.arange(20.0), (20, 1))
    plane = Plane(np.where(depth < 7, rim_hu, deeper_hu), depth > 0, depth > 1, None, 1)
    found = plausibility(plane, depth, np.mean, Rim())
    assert found > 0.95 if plausible else found < 0.05


def test_depth_is_from_the_outer_border_and_has_no_steps():
    radius_mm = 0.5 * np.hypot(*(np.indices((240, 240)) - 120))
    lungs = ((radius_mm < 50) & (radius_mm > 4)).astype(np.uint8)  # a vessel left out
    depth, within = depth_mm(lungs, (0.5, 0.5)), (radius_mm < 47) & (radius_mm > 4)
    assert np.abs(depth - (50 - radius_mm))[within].max() < 2
    assert np.abs(np.diff(depth)).max() <= 0.51
