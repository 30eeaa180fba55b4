"""A single slice has no neighbours to tell what its pockets of air are."""

import numpy as np
import pytest

from EmphysemaSVMLib.anatomy.finding import anatomy_of
from EmphysemaSVMLib.anatomy.sides import LEFT, RIGHT
from EmphysemaSVMLib.scanner.air import BODY, measure_air
from Testing.images import scan_of

ROWS, COLUMNS = np.indices((300, 380))


def oval(row, column, height, width):
    return np.hypot((ROWS - row) / height, (COLUMNS - column) / width) < 1


@pytest.fixture
def hu():
    """A fat body with ribs round two lungs, in pixels of 1 mm."""
    lungs = oval(160, 115, 80, 52) | oval(160, 265, 80, 52)
    vessels = (ROWS % 12 < 3) & (COLUMNS % 12 < 3)
    ribs = (oval(160, 115, 88, 60) | oval(160, 265, 88, 60)) & (ROWS % 30 < 12)
    parts = [lungs & vessels, lungs, ribs, oval(150, 190, 135, 175)]
    hu = np.select(parts, [-450, -870, 600, -115], -1000)
    return hu + np.random.default_rng(0).normal(0, 5, hu.shape)


def found(hu):
    return anatomy_of(scan_of(hu[None].astype(np.int16), (1, 1, 1)))


@pytest.mark.parametrize("leaked", [False, True])
def test_gas_in_front_of_a_lung_is_pleural_if_more_has_leaked_into_the_wall(hu, leaked):
    pocket = oval(160, 115, 80, 52) & (ROWS < 115)
    hu[oval(160, 115, 80, 52) & (ROWS < 117)] = -400
    hu[pocket] = -1000
    if leaked:
        hu[oval(150, 190, 125, 165) & (ROWS < 68) & (ROWS % 12 < 6) & (COLUMNS % 12 < 6)] = -1000
    anatomy = found(hu)
    assert (anatomy.sides[0][pocket] > 0).mean() == pytest.approx(1 - leaked, abs=0.05)
    assert bool(anatomy.pleural_gas_ml) == leaked


@pytest.mark.parametrize(("inside_hu", "is_airway"), [(-990, True), (-915, False)])
def test_a_wide_pocket_beside_the_heart_is_a_bronchus_only_if_it_is_gas(hu, inside_hu, is_airway):
    hu[oval(160, 150, 17, 15)] = 30
    hu[pocket := oval(160, 150, 11, 9)] = inside_hu
    assert (found(hu).airways[0][pocket].mean() > 0.5) == is_airway


def test_a_lumen_as_dense_as_lung_does_not_overrule_the_fat(hu):
    planes, lungs = hu[None, 60:260, 60:320], hu[60:260, 60:320] < -400
    air = measure_air(planes, (1, 1), np.array([lungs.sum()]), lambda _: lungs, lambda: -865)
    assert air.source == BODY and air.hu == pytest.approx(-990, abs=10)


def test_a_recess_in_front_of_the_liver_is_lung(hu):
    ring = oval(160, 115, 80, 52)
    hu[(ROWS < 185) & oval(160, 115, 90, 62) & (hu < -400)] = 50
    hu[(ROWS < 185) & (COLUMNS > 190) & (hu < -400) & oval(160, 265, 82, 54)] = 50
    hu[ring & ~oval(160, 121, 80, 52) & (ROWS < 186)] = -350
    hu[recess := ring & (ROWS < 100)] = -850
    assert (found(hu).sides[0][recess] > 0).mean() > 0.9


def test_lung_in_front_of_a_mass_is_lung_with_no_thread_to_it(hu):
    lungs = oval(160, 115, 80, 52) | oval(160, 265, 80, 52)
    hu[lungs & (ROWS < 185) & ~(front := oval(160, 115, 80, 52) & (ROWS < 112))] = 40
    assert (found(hu).sides[0][front] > 0).mean() > 0.9


def test_a_lung_that_ends_far_short_of_the_back_has_solid_behind_it(hu):
    assert found(hu).solid.sides == ()
    hu[oval(160, 265, 80, 52) & (ROWS > 185)] = 15
    assert found(hu).solid.sides == (LEFT,)


@pytest.mark.parametrize(("wall_mm", "sides"), [(0, (RIGHT,)), (6, ())])
def test_a_dense_haze_is_solid_lung_unless_a_wall_parts_it_from_the_lung(hu, wall_mm, sides):
    lung = oval(160, 115, 80, 52)
    hu[lung & (ROWS < 150 + wall_mm)] = 40
    hu[lung & (ROWS < 150)] = -225
    assert found(hu).solid.sides == sides
