import numpy as np
import pytest
from scipy import ndimage

from EmphysemaSVMLib.anatomy.air_spaces import bullae_among, fades, is_air_space
from EmphysemaSVMLib.anatomy.pleura import depth_mm
from EmphysemaSVMLib.anatomy.pockets import without_room_air

RADIUS_MM = np.hypot(*(np.indices((81, 81)) - 40))[None]
LUNG = np.ones(RADIUS_MM.shape, bool)
VESSELS = (np.indices(RADIUS_MM.shape)[1:] % 7).max(axis=0) < 2


def seen(tissue):
    return ndimage.gaussian_filter(tissue.astype(float), (0, 1, 1))


@pytest.mark.parametrize(
    ("tissue", "expected"),
    [
        pytest.param(np.where(RADIUS_MM < 5, 0, 140), True, id="cyst"),
        pytest.param(np.where(RADIUS_MM < 5, 110, 260), False, id="trapped lobule"),
        pytest.param(np.minimum(RADIUS_MM * 8, 140), False, id="fading streak"),
        pytest.param(
            np.select([RADIUS_MM < 5, RADIUS_MM < 8], [0, 900], 140), False, id="bronchus"
        ),
        pytest.param(np.where(RADIUS_MM < 5, 0, 60), False, id="hole among holes"),
    ],
)
def test_only_a_cyst_is_an_air_space(tissue, expected):
    assert is_air_space(RADIUS_MM < 4, seen(tissue), LUNG, 1) == expected


@pytest.mark.parametrize(("edge_mm", "expected"), [(1, False), (10, True)])
def test_a_flare_fades_and_a_cyst_does_not(edge_mm, expected):
    tissue = np.interp(RADIUS_MM, (5 - edge_mm / 2, 5 + edge_mm / 2), (0, 200))
    assert fades(RADIUS_MM < 5, seen(tissue), LUNG, 1) == expected


def test_a_cyst_at_the_tip_of_a_lung_is_no_bronchus():
    lung = (RADIUS_MM < 9) | (np.indices(RADIUS_MM.shape)[1] > 44)
    tissue = np.select([RADIUS_MM < 9, lung], [0, 140], 1000)
    assert is_air_space(RADIUS_MM < 8, seen(tissue), lung, 1)


@pytest.mark.parametrize(
    ("radius_mm", "inside", "count"), [(25, 5, 1), (4, 5, 0), (25, 5 + 700 * VESSELS, 0)]
)
def test_a_bulla_is_over_1_cm_and_has_no_vessels(radius_mm, inside, count):
    holes = RADIUS_MM < radius_mm
    assert len([*bullae_among(holes, seen(np.where(holes, inside, 150)), LUNG, 1, True)]) == count


def test_air_that_opens_into_the_room_is_not_lung():
    lungs, room = np.zeros((2, 30, 20, 20), bool)
    lungs[:, :10] = room[:, 15:] = True
    mistaken = room & (np.arange(30) // 5 == 2)[:, None, None]
    assert np.array_equal(without_room_air(lungs | mistaken, room & ~mistaken), lungs)


def test_depth_is_from_the_outer_border_and_has_no_steps():
    radius_mm = 0.5 * np.hypot(*(np.indices((240, 240)) - 120))
    lungs = ((radius_mm < 50) & (radius_mm > 4)).astype(np.uint8)  # a vessel left out
    depth, within = depth_mm(lungs, (0.5, 0.5)), (radius_mm < 47) & (radius_mm > 4)
    assert np.abs(depth - (50 - radius_mm))[within].max() < 2
    assert np.abs(np.diff(depth)).max() <= 0.51
