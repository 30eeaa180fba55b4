import numpy as np
import pytest
from hypothesis import given

from EmphysemaSVMLib.texture import glrlm
from Testing.texture import reference


@given(reference.batches())
def test_matches_the_definition(batch):
    reference.assert_matches(glrlm, reference.glrlm, *batch)


def measure(tile, name):
    """One measure in the four directions."""
    return glrlm.compute(np.uint8([tile]), 128)[0, 0, :, glrlm.MEASURES.index(name)]


def test_a_masked_pixel_ends_a_run():
    assert measure([[3, 3, 0, 3, 3, 3]], "long_run_emphasis")[0] == (2**2 + 3**2) / 2


def test_45_degrees_rises_to_the_right():
    assert list(measure(np.eye(3)[::-1], "long_run_emphasis")) == [1, 9, 1, 1]


def test_the_largest_constant_tile():
    tile = np.full((128, 128), 128)
    assert measure(tile, "long_run_high_grey_level_emphasis")[0] == 128**4
    assert measure(tile, "short_run_emphasis")[0] == pytest.approx(128**-2, rel=1e-9)
    assert measure(tile, "run_percentage") * 128**2 == pytest.approx([128, 255, 128, 255])


def test_an_empty_tile_gives_zeros():
    assert not glrlm.compute(np.zeros((2, 5, 5), np.uint8), 8).any()
