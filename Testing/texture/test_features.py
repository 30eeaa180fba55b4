from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, strategies as st

from EmphysemaSVMLib.texture import tiles
from EmphysemaSVMLib.texture.features import feature_names, features, grey_levels
from EmphysemaSVMLib.texture.texture import FEATURE_SETS, Texture
from EmphysemaSVMLib.texture.tiles import Tiles


def random_tiles(count=6, size=20):
    rng = np.random.default_rng(0)
    shape = count, size, size
    return Tiles(rng.normal(-880, 50, shape).astype(np.float32), rng.random(shape) > 0.2)


@pytest.mark.parametrize(("name", "length"), [("sgldm", 48), ("glrlm", 44), ("gldm", 96)])
def test_the_papers_sets_have_the_papers_lengths(name, length):
    texture = Texture((name,), average_directions=False)
    assert len(set(feature_names(texture))) == length
    assert features(random_tiles(), texture).shape == (6, length)


def test_names_line_up_with_values():
    stripes = np.tile(np.float32([[-1000], [-500]]), (1, 10, 20))
    texture = Texture(("glrlm", "sgldm"), grey_levels=16, average_directions=False)
    values = features(Tiles(stripes, np.ones(stripes.shape, bool)), texture)[0]
    named = dict(zip(feature_names(texture), values, strict=True))
    assert named["sgldm_contrast_d1_0deg"] == named["sgldm_contrast_d2_90deg"] == 0
    assert named["sgldm_contrast_d1_90deg"] > 100
    assert named["glrlm_long_run_emphasis_0deg"] == 400


def test_pixels_outside_the_mask_have_no_influence():
    texture, plain = Texture(FEATURE_SETS[:-1]), random_tiles()
    spoilt = replace(plain, hu=np.where(plain.mask, plain.hu, np.float32(500)))
    assert features(spoilt, texture) == pytest.approx(features(plain, texture))


def test_grey_levels_span_the_window():
    hu = np.float32([[[-1100, -1000, -901, -900, -600, 300, -800]]])
    mask = np.array([[[1, 1, 1, 1, 1, 1, 0]]], bool)
    levels = grey_levels(Tiles(hu, mask), Texture(grey_levels=4, window_hu=(-1000, -600)))
    assert levels.ravel().tolist() == [1, 1, 1, 2, 4, 4, 0]


@given(st.integers(1, 60), st.integers(1, 60), st.integers(8, 20), st.integers(1, 8))
def test_means_are_those_of_the_cut_tiles(height, width, size, stride):
    mask = np.random.default_rng(height).random((height, width)) > 0.5
    rows, columns = (tiles.starts(length, size, stride) for length in mask.shape)
    cut = tiles.cut(mask, rows[:, None], columns, size)
    assert tiles.means(mask, rows, columns, size) == pytest.approx(cut.mean(axis=(2, 3)))
    assert rows[0] + size // 2 <= 0 and rows[-1] + size // 2 >= height - 1
