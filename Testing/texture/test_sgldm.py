import numpy as np
import pytest
from hypothesis import given
from skimage.feature import graycomatrix, graycoprops

from EmphysemaSVMLib.texture import gldm, glrlm, sgldm
from Testing.texture import reference


@given(reference.batches())
def test_matches_the_definition(batch):
    reference.assert_matches(sgldm, reference.sgldm, *batch)


@pytest.mark.parametrize("masked", [0, 0.3])
def test_matches_scikit_image(masked):
    random = np.random.default_rng(0)
    tile = (random.integers(1, 33, (31, 40)) * (random.random((31, 40)) >= masked)).astype(np.uint8)
    # scikit-image turns clockwise and rounds its offsets: 2.4 is two steps in every direction.
    matrices = graycomatrix(tile, [1, 2.4], np.radians([0, 135, 90, 45]), 33, symmetric=True)
    names = ("ASM", "entropy", "homogeneity", "correlation", "variance", "contrast")
    expected = np.stack([graycoprops(matrices[1:, 1:], name) for name in names], axis=-1)
    expected[..., 1] /= np.log(2)
    np.testing.assert_allclose(sgldm.compute(tile[None], 32)[0], expected, atol=1e-12)


@pytest.mark.parametrize("level", [0, 1, 128])
@pytest.mark.parametrize("side", [1, 128])
@pytest.mark.parametrize("module", [sgldm, gldm])
def test_constant_and_empty_tiles(module, side, level):
    features = module.compute(np.full((1, side, side), level, np.uint8), 128)
    assert (features == [1, 0, 1, 1, 0, 0]).all()


@pytest.mark.parametrize("module", [sgldm, glrlm, gldm])
@pytest.mark.filterwarnings("error")
class TestEveryFeatureSet:
    def test_no_tiles(self, module):
        features = module.compute(np.zeros((0, 5, 7), np.uint8), 8)
        assert features.shape == (0, len(module.DISTANCES), 4, len(module.MEASURES))

    @pytest.mark.parametrize(
        ("n", "side", "n_levels"), [(700, 21, 32), (20, 128, 128), (25000, 2, 2)]
    )
    def test_a_tile_is_the_same_to_the_bit_in_any_batch(self, module, n, side, n_levels):
        tiles = np.random.default_rng(0).integers(0, n_levels + 1, (n, side, side), np.uint8)
        together = module.compute(tiles, n_levels)
        np.testing.assert_array_equal(module.compute(tiles[::-1], n_levels)[::-1], together)
        for i in (0, n // 2, n - 1):
            np.testing.assert_array_equal(module.compute(tiles[[i]], n_levels)[0], together[i])

    @pytest.mark.parametrize("shape", [(1, 128), (128, 1), (128, 5)])
    def test_longest_sides_and_highest_levels(self, module, shape):
        tiles = np.random.default_rng(0).choice(np.uint8([0, 1, 127, 128]), (2, *shape))
        tiles[1] = 128
        definition = getattr(reference, module.__name__.rpartition(".")[-1])
        reference.assert_matches(module, definition, tiles, 128)

    @pytest.mark.parametrize(
        ("tiles", "n_levels", "message"),
        [
            (np.ones((4, 4), np.uint8), 8, "must be uint8"),
            (np.ones((1, 4, 4), int), 8, "must be uint8"),
            (np.ones((1, 4, 129), np.uint8), 8, "sides"),
            (np.ones((1, 0, 4), np.uint8), 8, "sides"),
            (np.ones((1, 4, 4), np.uint8), 129, "n_levels must"),
            (np.full((1, 4, 4), 9, np.uint8), 8, "level 9"),
        ],
    )
    def test_refuses_what_it_would_miscount(self, module, tiles, n_levels, message):
        with pytest.raises(ValueError, match=message):
            module.compute(tiles, n_levels)
