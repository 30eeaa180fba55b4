import numpy as np
import pytest
from hypothesis import given

from EmphysemaSVMLib.texture import gldm, sgldm
from Testing.texture import reference


@given(reference.batches())
def test_matches_the_definition(batch):
    reference.assert_matches(gldm, reference.gldm, *batch)


@pytest.mark.parametrize("name", ["inverse_difference_moment", "correlation", "contrast"])
def test_shares_three_measures_with_sgldm_on_the_largest_sums(name):
    tiles = np.random.default_rng(0).integers(120, 129, (2, 128, 128), np.uint8)
    np.testing.assert_allclose(
        gldm.compute(tiles, 128)[:, :2, :, gldm.MEASURES.index(name)],
        sgldm.compute(tiles, 128)[..., sgldm.MEASURES.index(name)],
    )


def test_a_ramp_has_one_difference_at_each_distance():
    ramp = np.tile(np.arange(1, 11, dtype=np.uint8), (1, 6, 1))
    along_rows = dict(zip(gldm.MEASURES, gldm.compute(ramp, 10)[0, :, 0].T, strict=True))
    assert list(along_rows["contrast"]) == [1, 4, 9, 16]
    assert not along_rows["variance"].any()
    assert not along_rows["entropy"].any()
