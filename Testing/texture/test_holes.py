import numpy as np
import pytest

from EmphysemaSVMLib.texture import density, holes
from EmphysemaSVMLib.texture.texture import Texture
from EmphysemaSVMLib.texture.tiles import Tiles

Y, X = np.indices((20, 20)) - 9.5
MASK = np.ones((1, 20, 20), bool)


def named(dark, lung_hu=-860):
    hu = ((lung_hu + 1040) * (1 - 0.6 * dark) - 1040).astype(np.float32)[None]
    return dict(zip(holes.NAMES, holes.compute(Tiles(hu, MASK), Texture())[0], strict=True))


def test_a_hole_is_deep_and_round_and_a_streak_only_deep():
    hole, streak = named(np.hypot(Y, X) < 2.5), named(abs(Y) < 2)
    assert max(hole["small_depth_p0"], streak["small_depth_p0"]) < -0.4
    assert hole["small_roundest"] > 10 * streak["small_roundest"]


def test_a_hole_has_one_depth_at_any_inflation():
    spot = np.hypot(Y, X) < 2.5
    assert named(spot, -750)["small_depth_p0"] == pytest.approx(named(spot)["small_depth_p0"], 1e-3)


def test_a_hole_counts_most_at_the_centre():
    central, aside = named(np.hypot(Y, X) < 2.5), named(np.hypot(Y - 6, X - 6) < 2.5)
    assert central["central_depth"] < 2 * aside["central_depth"] < 0


@pytest.mark.parametrize("module", [density, holes])
def test_a_mirror_image_has_the_same_features_and_an_empty_tile_finite_ones(module):
    rng = np.random.default_rng(0)
    hu, mask = rng.normal(-880, 40, (5, 20, 20)).astype(np.float32), rng.random((5, 20, 20)) > 0.1
    mask[0] = False
    plain = module.compute(Tiles(hu, mask), Texture())
    assert np.isfinite(plain).all()
    assert module.compute(Tiles(hu[..., ::-1], mask[..., ::-1]), Texture()) == pytest.approx(
        plain, abs=1e-4
    )
